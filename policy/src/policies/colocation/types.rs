//! The types of the fields that this policy reads. Other type errors are the API server's to find.

use berthd_model::Json;
use berthd_model::json::Misread;

const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

/// Checks the objects and lists that edits reach through, so that no edit overwrites one of another type.
pub fn check_outline(pod: &Json<'_>) -> Result<(), Misread> {
    for map in ["labels", "annotations"] {
        pod.dig(&["metadata", map])?.map()?;
    }
    let spec = pod.field("spec")?;
    spec.field("priority")?.integer()?;
    for list in CONTAINER_LISTS {
        for container in spec.get(list).list()? {
            if !container.is_object() {
                return Err(container.expected("an object"));
            }
            resource_maps(container)?;
        }
    }
    Ok(())
}

/// Checks a patched pod down to its values, but for the parts that it shares with the `old` one.
pub fn check_changes<'a>(old: &Json<'a>, pod: &Json<'a>) -> Result<(), Misread> {
    check_outline(pod)?;
    let changed =
        |path: &[&str]| if pod.at(path).shares(old.at(path)) { Json::absent() } else { pod.at(path) };
    for map in ["labels", "annotations"] {
        changed(&["metadata", map]).members().try_for_each(|(_, value)| value.text().map(drop))?;
    }
    let containers = CONTAINER_LISTS.into_iter().flat_map(|list| changed(&["spec", list]).items());
    for holder in containers.chain([pod.get("spec")]) {
        resource_maps(holder)?.into_iter().try_for_each(check_quantities)?;
    }
    check_quantities(changed(&["spec", "overhead"]))
}

/// The `requests` and the `limits` of a container, or of a pod's spec.
pub fn resource_maps<'j, 'a>(holder: &'j Json<'a>) -> Result<[&'j Json<'a>; 2], Misread> {
    let resources = holder.field("resources")?;
    Ok([resources.field("requests")?.map()?, resources.get("limits").map()?])
}

pub fn check_quantities(map: &Json<'_>) -> Result<(), Misread> {
    map.map()?.members().try_for_each(|(_, value)| value.quantity().map(drop))
}
