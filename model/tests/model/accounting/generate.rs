//! Random settings and events. Names are few, so that objects keep meeting each other.

use berthd_model::quota::{DEFAULT, ROOT, SYSTEM};
use berthd_model::records::keys;
use berthd_model::{Accounting, Kind, Settings};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Cluster, at, name, one_in, pick};

pub const UNIT: i128 = 1_000_000_000;

/// Every quantity in use with its billionths, so that the recount needs no parser.
pub const QUANTITIES: [(&str, i128); 16] = [
    ("0", 0),
    ("1", UNIT),
    ("2", 2 * UNIT),
    ("3", 3 * UNIT),
    ("250m", UNIT / 4),
    ("1500m", 3 * UNIT / 2),
    ("7", 7 * UNIT),
    ("13", 13 * UNIT),
    ("40", 40 * UNIT),
    ("100", 100 * UNIT),
    ("1n", 1),
    ("1Gi", UNIT << 30),
    ("1844674407370955161", 1_844_674_407_370_955_161 * UNIT),
    ("1e20", 100_000_000_000_000_000_000 * UNIT),
    ("-2", -2 * UNIT),
    ("-1500u", -1_500_000),
];
const SMALL: std::ops::Range<usize> = 0..8;
const LARGE: std::ops::Range<usize> = 5..10;

/// Each cpuset in use with its size; `None` if it is unreadable.
pub const CPUSETS: [(&str, Option<i128>); 4] =
    [("0-2,8", Some(4)), ("0-3,2-4,1", Some(5)), ("7", Some(1)), ("3-1", None)];

/// The first eight are ordinary.
pub const QUOTAS: [&str; 12] = ["a", "b", "c", "d", "e", "f", "g", "h", ROOT, SYSTEM, DEFAULT, "missing"];
pub const NAMESPACES: [&str; 5] = ["a", "b", "x", "y", ROOT];
pub const TREES: [&str; 3] = ["", "t1", "t2"];
pub const RESERVATION: &str = "node.koordinator.sh/reservation";

pub fn settings(rng: &mut Rng) -> Settings {
    let mut accounting = Accounting {
        guarantee_usage: one_in(rng, 3),
        disable_default_quota: one_in(rng, 4),
        multi_quota_tree: rng.bool(),
        ignore_pod_overhead: rng.bool(),
        ignore_terminating_pod: rng.bool(),
        immediate_ignore_terminating_pod: one_in(rng, 4),
        enable_min_quota_scale: rng.bool(),
        ..Accounting::default()
    };
    for max in [&mut accounting.default_quota_max, &mut accounting.system_quota_max] {
        if one_in(rng, 3) {
            *max = serde_json::from_value(resources(rng, LARGE)).unwrap();
        }
    }
    Settings { accounting, pools: None }
}

/// Applies one event, or moves the clock.
pub fn step(rng: &mut Rng, cluster: &mut Cluster) {
    let (kind, object) = match rng.u32(..20) {
        0..5 => (Kind::Quota, quota(rng)),
        5..8 => (Kind::Quota, edited_quota(rng, cluster)),
        8..16 => (Kind::Pod, pod(rng)),
        16..18 => (Kind::Node, node(rng)),
        18 => (Kind::Namespace, json!({"metadata": {"name": pick(rng, &NAMESPACES)}})),
        _ => return cluster.wait(rng.i64(0..8)),
    };
    cluster.churn(rng, kind, object);
}

fn resources(rng: &mut Rng, usual: std::ops::Range<usize>) -> Value {
    let mut list = json!({});
    for (resource, percent) in
        [("cpu", 85), ("memory", 70), ("hugepages-2Mi", 10), ("kubernetes.io/batch-cpu", 20)]
    {
        if rng.u32(..100) < percent {
            let choices = if one_in(rng, 10) { &QUANTITIES[..] } else { &QUANTITIES[usual.clone()] };
            list[resource] = pick(rng, choices).0.into();
        }
    }
    list
}

/// Mostly `readable` as text, and sometimes what an annotation should not hold.
fn annotation(rng: &mut Rng, readable: Value) -> Value {
    if one_in(rng, 5) {
        pick(rng, &["", "null", "{", "7", r#"{"cpu":"lots"}"#]).into()
    } else {
        readable.to_string().into()
    }
}

fn quota(rng: &mut Rng) -> Value {
    let place = if one_in(rng, 8) { rng.usize(8..11) } else { rng.usize(..8) };
    let parent = match rng.u32(..10) {
        0..2 => pick(rng, &QUOTAS),
        2..7 if place > 0 => QUOTAS[rng.usize(..place.min(4))],
        _ => pick(rng, &["", ROOT]),
    };
    let mut labels = json!({keys::PARENT: parent});
    for (key, value, odds) in [
        (keys::IS_PARENT, "true", 2),
        (keys::TREE_ID, pick(rng, &TREES), 2),
        (keys::IS_ROOT, "true", 3),
        (keys::IGNORE_DEFAULT_TREE, "true", 3),
        (keys::ALLOW_LENT_RESOURCE, pick(rng, &["false", "false", "False"]), 3),
    ] {
        if one_in(rng, odds) {
            labels[key] = value.into();
        }
    }
    let mut annotations = json!({});
    for (key, value, odds) in [
        (keys::SHARED_WEIGHT, resources(rng, SMALL), 3),
        (keys::TOTAL_RESOURCE, resources(rng, LARGE), 2),
        (keys::NAMESPACES, json!([pick(rng, &NAMESPACES), pick(rng, &NAMESPACES)]), 3),
        (keys::GUARANTEED, resources(rng, LARGE), 5),
    ] {
        if one_in(rng, odds) {
            annotations[key] = annotation(rng, value);
        }
    }
    let mut spec = json!({"min": resources(rng, SMALL), "max": resources(rng, LARGE)});
    if one_in(rng, 15) {
        spec[pick(rng, &["min", "max"])]["cpu"] = pick(rng, &[Some("lots"), None]).into();
    }
    let namespace = if one_in(rng, 3) { pick(rng, &NAMESPACES) } else { "a" };
    json!({
        "metadata": {
            "name": QUOTAS[place], "namespace": namespace, "labels": labels, "annotations": annotations,
            "creationTimestamp": at(rng.i64(-3..0)),
            "deletionTimestamp": one_in(rng, 10).then(|| at(0)),
        },
        "spec": spec,
    })
}

/// A stored quota with one part replaced, which takes other paths than a wholly new one does.
fn edited_quota(rng: &mut Rng, cluster: &Cluster) -> Value {
    let mut donor = quota(rng);
    let Some(mut quota) = cluster.any(Kind::Quota, rng) else { return donor };
    if let Some(other) = cluster.any(Kind::Quota, rng) {
        donor["metadata"]["labels"][keys::PARENT] = name(&other).into();
    }
    let (section, part) = pick(rng, &[("spec", "min"), ("spec", "max"), ("metadata", "annotations")]);
    match pick(rng, &["", "", keys::PARENT, keys::TREE_ID, keys::ALLOW_LENT_RESOURCE]) {
        "" => quota[section][part] = donor[section][part].take(),
        key => quota["metadata"]["labels"][key] = donor["metadata"]["labels"][key].take(),
    }
    quota
}

fn pod(rng: &mut Rng) -> Value {
    let containers = |rng: &mut Rng, count: usize| -> Value {
        let container = |_| {
            let resources = json!({"requests": resources(rng, SMALL), "limits": {"cpu": "100"}});
            json!({"resources": resources, "restartPolicy": rng.bool().then_some("Always")})
        };
        (0..count).map(container).collect()
    };
    let (main, init) = (rng.usize(1..3), pick(rng, &[0, 0, 1, 3]));
    let label = (!one_in(rng, 3)).then(|| pick(rng, &QUOTAS));
    json!({
        "metadata": {
            "name": format!("pod-{}", rng.u32(..4)), "namespace": pick(rng, &NAMESPACES),
            "labels": label.map(|label| json!({keys::NAME: label})),
            "deletionTimestamp": one_in(rng, 4).then(|| at(rng.i64(-3..12))),
            "deletionGracePeriodSeconds": pick(rng, &[None, Some(0), Some(5)]),
        },
        "spec": {
            "nodeName": pick(rng, &[None, Some("node-0"), Some("gone")]),
            "containers": containers(rng, main),
            "initContainers": containers(rng, init),
            "overhead": one_in(rng, 4).then(|| resources(rng, SMALL)),
            "resources": one_in(rng, 6).then(|| json!({"requests": resources(rng, SMALL)})),
        },
        "status": {"phase": pick(rng, &["", "Pending", "Running", "Running", "Running", "Succeeded", "Failed"])},
    })
}

fn node(rng: &mut Rng) -> Value {
    let reservation = json!({
        "resources": resources(rng, SMALL),
        "reservedCPUs": rng.bool().then(|| pick(rng, &CPUSETS).0),
        "applyPolicy": pick(rng, &["", "Default", "ReservedCPUsOnly"]),
    });
    json!({
        "metadata": {
            "name": format!("node-{}", rng.u32(..3)),
            "annotations": rng.bool().then(|| json!({RESERVATION: annotation(rng, reservation)})),
            "deletionTimestamp": one_in(rng, 8).then(|| at(0)),
        },
        "spec": {"unschedulable": one_in(rng, 4)},
        "status": {"allocatable": resources(rng, LARGE)},
    })
}
