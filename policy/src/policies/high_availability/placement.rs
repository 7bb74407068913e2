//! Where a workload's pods may run, and for how long they stay on a failed node.

use berthd_model::{Json, Kind, is_true, object};

use super::{Settings, Wishes, keys, rules};
use crate::document::{Document, Path};
use crate::pod_spec::{HOSTNAME, PodSpec, ZONE, expression};
use crate::{Review, Target, workload};

const POD: PodSpec = PodSpec::OF_TEMPLATE;
const CONSTRAINTS: Path<'_> = POD.key("topologySpreadConstraints");
const REVISION: &str = "pod-template-hash";
/// A hard spread asks for at most this many hosts.
const MOST_HOSTS: i64 = 3;

pub(super) fn pin_to_zones<'a>(doc: &mut Document<'a>, wishes: &Wishes<'a>, zones: &[&'a str]) {
    if zones.is_empty() || !(wishes.tolerance.is_some() || is_true(wishes.namespace.str(keys::ZONE_PINNING)))
    {
        return;
    }
    let pin = expression(ZONE, "In", zones.iter().copied());
    POD.constrain_nodes(
        doc.by(rules::ZONE_PINNING),
        |_| true,
        |doc, expressions| {
            doc.retain(expressions, |expression| expression.get("key").str() != ZONE);
            doc.push(expressions, pin.clone());
        },
    );
}

pub(super) fn spread<'a>(review: &mut Review<'a>, wishes: &Wishes<'a>, zones: i64, replicas: i64) {
    if replicas <= 1 {
        return;
    }
    let Some(selector) = own_pods(review) else { return };
    let hard = (wishes.tolerance.is_some_and(|tolerance| !tolerance.is_empty())
        || is_true(wishes.annotation(keys::HOST_SPREAD)))
        && review.view.read(&[Kind::Node]).tables().nodes.len() > 1;
    let over_zones = zones > 1 && matches!(wishes.tolerance, None | Some("zone"));
    let hosts = hard.then(|| domains(review, replicas, MOST_HOSTS));
    let zones = over_zones.then(|| domains(review, replicas, zones));

    let constraint = |key: &'a str, min_domains: Option<i64>| {
        object! {
            "maxSkew": 1,
            "topologyKey": key,
            "whenUnsatisfiable": if min_domains.is_some() { "DoNotSchedule" } else { "ScheduleAnyway" },
            "labelSelector": selector.clone(),
            "minDomains": min_domains,
        }
    };
    let doc = review.doc.by(rules::SPREAD);
    doc.retain(CONSTRAINTS, |constraint| !matches!(constraint.get("topologyKey").str(), HOSTNAME | ZONE));
    doc.push(CONSTRAINTS, constraint(HOSTNAME, hosts));
    if zones.is_some() {
        doc.push(CONSTRAINTS, constraint(ZONE, zones));
    }
}

/// A selector for the workload's pods.
fn own_pods<'a>(review: &Review<'a>) -> Option<Json<'a>> {
    let copy = |path| Some(review.doc.get(path)).filter(|json| json.exists()).cloned();
    match review.request.target {
        Target::Deployment => {
            Some(object! { "matchLabels": copy(workload::TEMPLATE_METADATA.key("labels")) })
        }
        _ => copy(Path::SPEC.key("selector")),
    }
}

/// How many of `available` domains the workload can fill at its largest.
fn domains(review: &mut Review<'_>, replicas: i64, available: i64) -> i64 {
    if replicas >= available {
        return available;
    }
    let scaler = workload::scaler(review, workload::ALL_SCALERS, review.request.name, replicas);
    scaler.map_or(replicas, |scaler| scaler.max_replicas.clamp(replicas, available))
}

/// Makes each revision spread by itself, so that a rollout does not end lopsided.
pub(super) fn spread_per_revision(doc: &mut Document<'_>) {
    for constraint in doc.items(CONSTRAINTS) {
        let selector = doc.get(constraint.key("labelSelector"));
        // The API server refuses `matchLabelKeys` without a selector, or with a key that it has.
        if selector.exists() && workload::selector_keys(selector).all(|key| key != REVISION) {
            doc.by(rules::SPREAD_PER_REVISION).push_unless(
                constraint.key("matchLabelKeys"),
                REVISION,
                Json::eq,
            );
        }
    }
}

pub(super) fn tolerate_evictions(doc: &mut Document<'_>, settings: &Settings) {
    for (taint, seconds) in [
        ("node.kubernetes.io/not-ready", settings.default_not_ready_toleration_seconds),
        ("node.kubernetes.io/unreachable", settings.default_unreachable_toleration_seconds),
    ] {
        let Some(seconds) = seconds else { continue };
        doc.by(rules::TOLERATIONS).push_unless(
            POD.key("tolerations"),
            object! { "key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds },
            |own, _| own.get("key").str() == taint && matches!(own.get("effect").str(), "" | "NoExecute"),
        );
    }
}
