//! The annotation from which koordlet learns a pod's batch resources; the container runtime is not told them.

use std::collections::BTreeMap;

use berthd_model::json::Misread;
use berthd_model::{Json, object};

use super::translation::BATCH;
use super::{rules, types};
use crate::Stop;
use crate::document::{Document, Path};

pub const ANNOTATION: &str = "node.koordinator.sh/extended-resource-spec";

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
    let containers = collect(doc.get(Path::SPEC.key("containers")))?;
    if !containers.is_empty() {
        let mut text = String::with_capacity(256 * containers.len());
        object! { "containers": Json::object(containers) }.write(&mut text);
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

/// By name, the batch resources of each container that has any, in canonical form.
fn collect<'j>(containers: &'j Json<'_>) -> Result<BTreeMap<&'j str, Json<'j>>, Misread> {
    let batch = |map: &Json<'_>| {
        let [cpu, memory] = BATCH.map(|name| {
            let value = map.get(name);
            value.exists().then(|| value.quantity()).transpose()
        });
        let (cpu, memory) = (cpu?, memory?);
        Ok(cpu.or(memory).map(|_| object! { (BATCH[0]): cpu, (BATCH[1]): memory }))
    };
    let mut collected = BTreeMap::new();
    for container in containers.items() {
        let [requests, limits] = types::resource_maps(container)?;
        let (requests, limits) = (batch(requests)?, batch(limits)?);
        if requests.is_some() || limits.is_some() {
            collected.insert(container.get("name").str(), object! { "limits": limits, "requests": requests });
        }
    }
    Ok(collected)
}
