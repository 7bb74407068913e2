//! The annotation from which koordlet learns a pod's batch resources; the container runtime is not told them.

use std::collections::BTreeMap;

use berthd_model::json::Misread;
use berthd_model::{Json, Quantity};
use serde::Serialize;

use super::translation::BATCH;
use super::{rules, types};
use crate::Stop;
use crate::document::{Document, Path};

pub const ANNOTATION: &str = "node.koordinator.sh/extended-resource-spec";

#[derive(Serialize)]
struct Spec<'j> {
    containers: BTreeMap<&'j str, Container>,
}

#[derive(Serialize)]
struct Container {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    limits: BTreeMap<&'static str, Quantity>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    requests: BTreeMap<&'static str, Quantity>,
}

pub fn annotate(doc: &mut Document<'_>) -> Result<(), Stop> {
    let annotation = Path::ANNOTATIONS.key(ANNOTATION);
    let had_containers = match doc.get(annotation).as_str().map(lists_containers) {
        None => false,
        Some(Ok(listed)) => listed,
        Some(Err(cause)) => {
            return rules::EXTENDED_SPEC_INVALID.deny(format!(
                "the annotation {ANNOTATION} is unreadable ({cause}); remove it, berthd writes it"
            ));
        }
    };
    let spec = collect(doc.get(Path::SPEC.key("containers")))?;
    if !spec.containers.is_empty() {
        let text = serde_json::to_string(&spec).expect("keys are strings");
        doc.by(rules::EXTENDED_SPEC).set(annotation, text);
    } else if had_containers {
        doc.by(rules::EXTENDED_SPEC).set(annotation, "{}");
    }
    Ok(())
}

/// Whether the annotation has `containers`, or why it cannot be read.
fn lists_containers(text: &str) -> Result<bool, String> {
    let spec = Json::parse(text).map_err(|error| error.to_string())?;
    let read = || -> Result<bool, Misread> {
        let containers = spec.field("containers")?.map()?;
        for (_, container) in containers.members() {
            types::check_quantities(container.field("limits")?)?;
            types::check_quantities(container.field("requests")?)?;
        }
        Ok(containers.exists())
    };
    read().map_err(|misread| misread.within(&spec).to_string())
}

fn collect<'j>(containers: &'j Json<'_>) -> Result<Spec<'j>, Misread> {
    let batch = |map: &Json<'_>| {
        let mut quantities = BTreeMap::new();
        for name in BATCH.into_iter().filter(|name| map.get(name).exists()) {
            quantities.insert(name, map.get(name).quantity()?);
        }
        Ok(quantities)
    };
    let mut spec = Spec { containers: BTreeMap::new() };
    for container in containers.items() {
        let [requests, limits] = types::resource_maps(container)?;
        let (requests, limits) = (batch(requests)?, batch(limits)?);
        if !requests.is_empty() || !limits.is_empty() {
            spec.containers.insert(container.get("name").str(), Container { limits, requests });
        }
    }
    Ok(spec)
}
