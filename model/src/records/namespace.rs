use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::json::Misread;
use crate::{Body, Json, Key, Settings, StringMap};

/// A `Namespace`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Namespace {
    pub annotations: StringMap,
    /// It is being deleted.
    pub terminating: bool,
}

impl Body for Namespace {
    fn read(object: &Json<'_>, _: &Settings) -> Result<Self, Misread> {
        let metadata = object.field("metadata")?;
        Ok(Self {
            annotations: metadata.field("annotations")?.string_map()?,
            terminating: metadata.field("deletionTimestamp")?.exists()
                || object.dig(&["status", "phase"])?.text()? == "Terminating",
        })
    }

    fn labels(key: &Key, written: StringMap) -> StringMap {
        written.iter().chain([("kubernetes.io/metadata.name", key.name.as_str())]).collect()
    }
}
