//! Pods whose QoS, priority and resources contradict each other.

use berthd_model::json::Misread;
use berthd_model::records::pod_request;
use berthd_model::{Json, Resources};

use super::class::{CLASS_LABEL, PRIORITY_LABEL, QOS_LABEL, label};
use super::translation::BATCH;
use super::{Class, Qos, rules};
use crate::{Request, Stop};

pub const RESERVE_POD: &str = "scheduling.koordinator.sh/reserve-pod";
const RECREATE: &str = "restore it, or create a new pod";

/// Whether an update takes finalizers off and changes nothing that a rule reads. A pod that is older than a
/// rule it breaks may have no way to comply, and must still be able to go.
pub fn only_drops_finalizers<'a>(request: &Request<'a>, pod: &Json<'a>) -> bool {
    let read: [&[&str]; 3] = [&["metadata", "labels"], &["metadata", "annotations"], &["spec"]];
    request.drops_finalizers() && read.into_iter().all(|path| request.old_object.at(path) == pod.at(path))
}

pub fn no_reserve_pod(pod: &Json<'_>) -> Result<(), Stop> {
    if pod.at(&["metadata", "annotations", RESERVE_POD]).is_absent() {
        return Ok(());
    }
    rules::RESERVE_POD_FORBIDDEN.deny(format!(
        "the annotation {RESERVE_POD} marks the scheduler's stand-ins for Reservations; remove it"
    ))
}

pub fn qos_immutable(old: &Json<'_>, pod: &Json<'_>) -> Result<(), Stop> {
    let (old, new) = (Qos::of(old), Qos::of(pod));
    if old == new {
        return Ok(());
    }
    rules::QOS_IMMUTABLE
        .deny(format!("the QoS in label {QOS_LABEL} cannot change from {old} to {new}; {RECREATE}"))
}

pub fn priority_class_immutable(old: &Json<'_>, pod: &Json<'_>) -> Result<(), Stop> {
    let (old, new) = (Class::declared(old), Class::declared(pod));
    if old == new {
        return Ok(());
    }
    rules::PRIORITY_CLASS_IMMUTABLE.deny(format!(
        "the class given by label {CLASS_LABEL} or spec.priority cannot change from {old} to {new}; {RECREATE}"
    ))
}

pub fn priority_label_immutable(old: &Json<'_>, pod: &Json<'_>) -> Result<(), Stop> {
    let (old, new) = (label(old, PRIORITY_LABEL).str(), label(pod, PRIORITY_LABEL).str());
    if old == new {
        return Ok(());
    }
    rules::PRIORITY_LABEL_IMMUTABLE
        .deny(format!("the label {PRIORITY_LABEL} cannot change from {old:?} to {new:?}; {RECREATE}"))
}

pub fn batch_needs_be(pod: &Json<'_>) -> Result<(), Stop> {
    let qos = Qos::of(pod);
    if qos == Qos::Be {
        return Ok(());
    }
    let request = request(pod)?;
    match BATCH.into_iter().find(|name| request.of(name).nanos() != 0) {
        None => Ok(()),
        Some(name) => rules::BATCH_NEEDS_BE.deny(format!(
            "it requests {name}={} but its QoS is {qos}; set the label {QOS_LABEL}=BE, or qosClass in its profile",
            request.of(name).quantity(name)
        )),
    }
}

pub fn qos_fits_priority(pod: &Json<'_>) -> Result<(), Stop> {
    let (qos, class) = (Qos::of(pod), Class::declared(pod));
    let (rule, needed) = match (qos, class) {
        (Qos::Be, Class::None | Class::Prod) => (
            rules::BE_PRIORITY,
            "koord-mid (priority 7000-7999), koord-batch (5000-5999) or koord-free (3000-3999)",
        ),
        (Qos::Lsr, _) if class != Class::Prod => (rules::LSR_PRIORITY, "koord-prod (priority 9000-9999)"),
        _ => return Ok(()),
    };
    rule.deny(format!(
        "QoS {qos} needs the class {needed}, but the pod's is {class}; change its PriorityClass or its label \
         {CLASS_LABEL}"
    ))
}

/// LSR and LSE pods are pinned to cores.
pub fn whole_cpus(pod: &Json<'_>) -> Result<(), Stop> {
    let qos = Qos::of(pod);
    if !matches!(qos, Qos::Lsr | Qos::Lse) {
        return Ok(());
    }
    let cpu = request(pod)?.of("cpu");
    let rule = match cpu.millis() {
        0 => rules::CPU_REQUIRED,
        millis if millis % 1000 != 0 => rules::CPU_NOT_WHOLE,
        _ => return Ok(()),
    };
    rule.deny(format!(
        "QoS {qos} pins the pod to cores, but it requests cpu={} in all; request a whole number above zero",
        cpu.quantity("cpu")
    ))
}

fn request(pod: &Json<'_>) -> Result<Resources, Misread> {
    let spec = pod.get("spec");
    let mut request = pod_request(spec)?;
    request.add_all(&spec.get("overhead").resource_list()?.amounts());
    Ok(request)
}
