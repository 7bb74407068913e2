use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::json::Misread;
use crate::{Body, Embedded, Json, Name, Selector, Settings, StringMap};

const SKIP_UPDATE_RESOURCES: &str = "config.koordinator.sh/skip-update-resources";

/// A `ClusterColocationProfile`: which pods it selects, and what it gives them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub namespace_selector: Selector,
    pub selector: Selector,
    pub probability: Probability,
    /// Pods that it matches keep `cpu` and `memory`.
    pub skip_update_resources: bool,
    /// `spec.labels`
    pub pod_labels: StringMap,
    /// `spec.annotations`
    pub pod_annotations: StringMap,
    pub label_keys_mapping: StringMap,
    pub annotation_keys_mapping: StringMap,
    pub label_suffixes: StringMap,
    #[schema(value_type = String)]
    pub scheduler_name: Name,
    #[schema(value_type = String)]
    pub qos_class: Name,
    #[schema(value_type = String)]
    pub priority_class_name: Name,
    pub koordinator_priority: Option<i64>,
    #[schema(value_type = Embedded)]
    pub patch: Option<Embedded>,
}

/// The share of its matching pods that a profile is applied to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Probability {
    /// From 0 to 100.
    Percent(u8),
    /// The text, which is no percentage.
    Invalid(String),
}

impl Probability {
    fn read(json: &Json<'_>) -> Result<Self, Misread> {
        use std::num::IntErrorKind::{NegOverflow, PosOverflow};
        let percent = match json.as_str() {
            None => json.integer()?.unwrap_or(100),
            Some(text) => match text.strip_suffix('%').map(str::parse::<i64>) {
                Some(Ok(percent)) => percent,
                Some(Err(error)) if *error.kind() == PosOverflow => 100,
                Some(Err(error)) if *error.kind() == NegOverflow => 0,
                _ => return Ok(Self::Invalid(text.to_owned())),
            },
        };
        Ok(Self::Percent(percent.clamp(0, 100) as u8))
    }
}

impl Body for Profile {
    fn read(object: &Json<'_>, _: &Settings) -> Result<Self, Misread> {
        let spec = object.field("spec")?.map()?;
        let patch = spec.get("patch");
        Ok(Self {
            namespace_selector: Selector::read(spec.get("namespaceSelector"))?,
            selector: Selector::read(spec.get("selector"))?,
            probability: Probability::read(spec.get("probability"))?,
            skip_update_resources: !object
                .dig(&["metadata", "annotations", SKIP_UPDATE_RESOURCES])?
                .is_absent(),
            pod_labels: spec.get("labels").string_map()?,
            pod_annotations: spec.get("annotations").string_map()?,
            label_keys_mapping: spec.get("labelKeysMapping").string_map()?,
            annotation_keys_mapping: spec.get("annotationKeysMapping").string_map()?,
            label_suffixes: spec.get("labelSuffixes").string_map()?,
            scheduler_name: spec.get("schedulerName").name()?,
            qos_class: spec.get("qosClass").name()?,
            priority_class_name: spec.get("priorityClassName").name()?,
            koordinator_priority: spec.get("koordinatorPriority").integer()?,
            patch: patch.exists().then(|| Embedded(patch.to_value())),
        })
    }

    fn flaws(&self) -> Vec<String> {
        let selectors = [("namespaceSelector", &self.namespace_selector), ("selector", &self.selector)];
        let mut flaws: Vec<String> = selectors
            .iter()
            .filter_map(|(field, selector)| {
                Some(format!("spec.{field} matches nothing: {}", selector.invalid.as_ref()?))
            })
            .collect();
        if let Probability::Invalid(text) = &self.probability {
            flaws.push(format!(
                "spec.probability is {text:?}, not an integer or a percentage such as \"50%\""
            ));
        }
        flaws
    }
}
