use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::json::Misread;
use crate::{Body, Embedded, Json, Name, Settings, StringMap};

/// HyperShift's `HostedControlPlane`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostedControlPlane {
    /// Those under `hypershift.openshift.io` and its subdomains.
    pub annotations: StringMap,
    pub highly_available: bool,
    /// `spec.controlPlaneReleaseImage` if it is present, else `spec.releaseImage`.
    pub release_image: String,
    #[schema(value_type = String)]
    pub platform: Name,
    pub node_selector: StringMap,
    pub tolerations: Vec<Embedded>,
    /// `spec.labels`
    pub pod_labels: StringMap,
}

impl Body for HostedControlPlane {
    fn read(object: &Json<'_>, _: &Settings) -> Result<Self, Misread> {
        let spec = object.field("spec")?.map()?;
        let own_image = spec.get("controlPlaneReleaseImage");
        let tolerations =
            spec.get("tolerations").list()?.iter().map(|item| Ok(Embedded(item.map()?.to_value())));
        Ok(Self {
            annotations: object
                .dig(&["metadata", "annotations"])?
                .string_map_of(|key| key.contains("hypershift.openshift.io/"))?,
            highly_available: spec.get("controllerAvailabilityPolicy").text()? == "HighlyAvailable",
            release_image: if own_image.exists() { own_image } else { spec.get("releaseImage") }
                .text()?
                .to_owned(),
            platform: spec.dig(&["platform", "type"])?.name()?,
            node_selector: spec.get("nodeSelector").string_map()?,
            tolerations: tolerations.collect::<Result<_, _>>()?,
            pod_labels: spec.get("labels").string_map()?,
        })
    }
}
