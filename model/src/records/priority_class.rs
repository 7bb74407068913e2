use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::json::Misread;
use crate::{Body, Json, Name, Settings};

/// A `PriorityClass`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PriorityClass {
    pub value: i64,
    #[schema(value_type = Option<String>)]
    pub preemption_policy: Option<Name>,
    /// Pods that name no class get this one.
    pub global_default: bool,
}

impl Body for PriorityClass {
    fn read(object: &Json<'_>, _: &Settings) -> Result<Self, Misread> {
        let policy = object.field("preemptionPolicy")?;
        Ok(Self {
            value: object.field("value")?.integer()?.unwrap_or(0),
            preemption_policy: policy.exists().then(|| policy.name()).transpose()?,
            global_default: object.field("globalDefault")?.flag()?,
        })
    }
}
