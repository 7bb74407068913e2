use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::json::Misread;
use crate::{Body, Json, Name, Settings};

/// The workload that an autoscaler scales.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    #[schema(value_type = String)]
    pub api_version: Name,
    #[schema(value_type = String)]
    pub kind: Name,
    #[schema(value_type = String)]
    pub name: Name,
}

impl Target {
    fn read(json: &Json<'_>) -> Result<Self, Misread> {
        Ok(Self {
            api_version: json.field("apiVersion")?.name()?,
            kind: json.field("kind")?.name()?,
            name: json.field("name")?.name()?,
        })
    }
}

/// A `HorizontalPodAutoscaler`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hpa {
    pub target: Target,
    pub min_replicas: i64,
    pub max_replicas: i64,
}

impl Body for Hpa {
    fn read(object: &Json<'_>, _: &Settings) -> Result<Self, Misread> {
        let spec = object.field("spec")?;
        Ok(Self {
            target: Target::read(spec.field("scaleTargetRef")?)?,
            min_replicas: spec.field("minReplicas")?.integer()?.unwrap_or(1),
            max_replicas: spec.field("maxReplicas")?.integer()?.unwrap_or(0),
        })
    }
}

/// Gardener's `Hvpa`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hvpa {
    pub target: Target,
    /// `spec.hpa.deploy`: it scales the target horizontally.
    pub deploys_hpa: bool,
    pub max_replicas: i64,
}

impl Body for Hvpa {
    fn read(object: &Json<'_>, _: &Settings) -> Result<Self, Misread> {
        let spec = object.field("spec")?;
        Ok(Self {
            target: Target::read(spec.field("targetRef")?)?,
            deploys_hpa: spec.dig(&["hpa", "deploy"])?.flag()?,
            max_replicas: spec.dig(&["hpa", "template", "spec", "maxReplicas"])?.integer()?.unwrap_or(0),
        })
    }
}
