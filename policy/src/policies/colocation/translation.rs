//! Moves a low-priority pod from `cpu` and `memory` to the resources that koordlet reclaims.

use berthd_model::Quantity;

use super::{Class, rules};
use crate::Stop;
use crate::document::{Document, Path};
use crate::pod_spec::PodSpec;

/// The names that stand for `cpu` and `memory`.
pub const BATCH: [&str; 2] = ["kubernetes.io/batch-cpu", "kubernetes.io/batch-memory"];
pub const MID: [&str; 2] = ["kubernetes.io/mid-cpu", "kubernetes.io/mid-memory"];
pub const NATIVE: [&str; 2] = ["cpu", "memory"];

/// Which of the [`NATIVE`] resources some container has lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Taken {
    pub requests: [bool; 2],
    pub limits: [bool; 2],
}

pub fn translate(doc: &mut Document<'_>, taken: &mut Taken) -> Result<(), Stop> {
    let names = match Class::effective(doc.root()) {
        Class::Batch => BATCH,
        Class::Mid => MID,
        _ => return Ok(()),
    };
    doc.by(rules::TRANSLATION);
    for container in PodSpec::OF_POD.all_containers(doc) {
        doc.within(container.key("resources"), |doc| translate_container(doc, names, taken))?;
    }
    for (native, name) in NATIVE.into_iter().zip(names) {
        rename(doc, Path::SPEC.key("overhead"), native, name)?;
    }
    Ok(())
}

/// `doc` is a container's `resources`.
fn translate_container<'a>(
    doc: &mut Document<'a>,
    names: [&'a str; 2],
    taken: &mut Taken,
) -> Result<(), Stop> {
    for (at, (native, name)) in NATIVE.into_iter().zip(names).enumerate() {
        let requested = rename(doc, Path::ROOT.key("requests"), native, name)?;
        let limited = rename(doc, Path::ROOT.key("limits"), native, name)?;
        request_the_limit(doc, Path::ROOT, name);
        taken.requests[at] |= requested || limited;
        taken.limits[at] |= limited;
    }
    Ok(())
}

/// Tells whether `native` was there. A value under the new name wins, because a LimitRange fills its default
/// in again between two calls of the webhook.
fn rename<'a>(doc: &mut Document<'a>, map: Path<'a>, native: &'a str, name: &'a str) -> Result<bool, Stop> {
    let entries = doc.get(map);
    let value = entries.get(native);
    if !value.exists() {
        return Ok(false);
    }
    if !entries.get(name).exists() {
        let value = if native == "cpu" { millicores(value.quantity()?)?.into() } else { value.clone() };
        doc.set(map.key(name), value);
    }
    doc.remove(map.key(native));
    Ok(true)
}

fn millicores(cpu: Quantity) -> Result<Quantity, Stop> {
    match cpu.millis() {
        Some(millis) => Ok(Quantity::from_units(millis)),
        None => rules::CPU_OUT_OF_RANGE.deny(format!(
            "cpu {cpu} is more than {} millicores, the most that can be stated; lower it",
            i64::MAX
        )),
    }
}

/// Does what the API server would do to a limit that has no request.
pub fn request_the_limit<'a>(doc: &mut Document<'a>, resources: Path<'a>, name: &'a str) {
    let stated = doc.get(resources);
    let limit = stated.at(&["limits", name]);
    if limit.exists() && !stated.at(&["requests", name]).exists() {
        doc.set(resources.key("requests").key(name), limit.clone());
    }
}
