//! Each node's load, and the node that CI pods avoid.

use berthd_model::{Kind, PoolSettings, Settings};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Cluster, at, for_seeds, list, name, one_in, pick, seconds, text};

const NODES: [&str; 6] = ["n0", "n1", "n2", "n3", "n4", "n5"];
const CLASSES: [&str; 2] = ["builds", "tests"];

fn settings(rng: &mut Rng) -> Settings {
    let pools = PoolSettings {
        class_label: "class".into(),
        min_age_seconds: pick(rng, &[0, 10]),
        keep_key: "keep".into(),
        require_annotations: rng.bool().then_some(("state", "done")).into_iter().collect(),
        spot: rng.bool().then(|| ("lifecycle".into(), "spot".into())),
    };
    let mut settings = Settings { pools: Some(pools), ..Settings::default() };
    // So that a pod can have two deadlines.
    settings.accounting.ignore_terminating_pod = rng.bool();
    settings
}

fn node(rng: &mut Rng) -> Value {
    let keep = |rng: &mut Rng| {
        if one_in(rng, 8) { pick(rng, &["1", "T", "true", "TRUE", "tRUE", "yes"]) } else { "" }
    };
    json!({
        "metadata": {
            "name": pick(rng, &NODES),
            "creationTimestamp": at(pick(rng, &[-100, -100, -50, -5, 0, 10, 30])),
            "labels": {
                "class": pick(rng, &["builds", "builds", "builds", "tests"]),
                "keep": keep(rng),
                "lifecycle": pick(rng, &["spot", "od", "od"]),
            },
            "annotations": {"keep": keep(rng), "state": pick(rng, &["done", "done", "Done", "DONE", "working"])},
        },
        "spec": {"unschedulable": one_in(rng, 10)},
        "status": {"conditions": [
            {"type": "DiskPressure", "status": "True"},
            {"type": "Ready", "status": if one_in(rng, 10) { "Unknown" } else { "True" }},
        ]},
    })
}

fn pod(rng: &mut Rng) -> Value {
    let status = |rng: &mut Rng| match rng.u32(..6) {
        0 => json!({"state": {"running": {}}}),
        1 => json!({"state": {"terminated": {}}}),
        _ => json!({"state": {"terminated": {"finishedAt": at(rng.i64(-5..40))}}}),
    };
    json!({
        "metadata": {
            "name": format!("pod-{}", rng.u32(..12)), "namespace": pick(rng, &["x", "y"]),
            "labels": {pick(rng, &["class", "class", "class", "app"]): pick(rng, &["builds", "tests", ""])},
            "finalizers": one_in(rng, 8).then_some(["example.com/hold"]),
            "deletionTimestamp": one_in(rng, 3).then(|| at(rng.i64(0..40))),
        },
        "spec": {"nodeName": (!one_in(rng, 8)).then(|| pick(rng, &NODES))},
        "status": {
            "phase": pick(rng, &["Pending", "Running", "Succeeded", "Failed", "Unknown", ""]),
            "containerStatuses": Vec::from_iter((0..rng.u32(..3)).map(|_| status(rng))),
            "initContainerStatuses": [status(rng)],
        },
    })
}

fn step(rng: &mut Rng, cluster: &mut Cluster) {
    let (kind, object) = match rng.u32(..10) {
        0..3 => (Kind::Node, node(rng)),
        3..8 => (Kind::Pod, pod(rng)),
        _ => return cluster.wait(rng.i64(0..6)),
    };
    cluster.churn(rng, kind, object);
}

fn pods_on(cluster: &Cluster, node: &str) -> usize {
    let runs = |status: &Value| {
        let terminated = &status["state"]["terminated"];
        terminated.is_null() || seconds(&terminated["finishedAt"]) > Some(cluster.state.now().0)
    };
    let active = |pod: &&Value| {
        ["Pending", "Running"].contains(&text(&pod["status"]["phase"]))
            || !list(&pod["metadata"]["finalizers"]).is_empty()
            || list(&pod["status"]["containerStatuses"]).iter().any(runs)
    };
    let classed = cluster.all(Kind::Pod).filter(|pod| pod["metadata"]["labels"]["class"].is_string());
    classed.filter(|pod| pod["spec"]["nodeName"] == node).filter(active).count()
}

fn node_to_avoid<'c>(cluster: &'c Cluster, class: &str) -> Option<&'c str> {
    let settings = cluster.state.settings().pools.as_ref().unwrap();
    let rank = |node: &'c Value| {
        let (labels, annotations) = (&node["metadata"]["labels"], &node["metadata"]["annotations"]);
        let created = seconds(&node["metadata"]["creationTimestamp"]).unwrap();
        let kept = |map: &Value| ["1", "t", "T", "true", "True", "TRUE"].contains(&text(&map["keep"]));
        let candidate = labels["class"] == class
            && node["spec"]["unschedulable"] != true
            && list(&node["status"]["conditions"]).contains(&json!({"type": "Ready", "status": "True"}))
            && (settings.require_annotations.iter())
                .all(|(key, value)| text(&annotations[key]).eq_ignore_ascii_case(value))
            && !(kept(labels) || kept(annotations))
            && cluster.state.now().0 - created >= settings.min_age_seconds;
        let bias = if settings.spot.is_some() && labels["lifecycle"] == "spot" { 100 } else { 0 };
        candidate.then(|| (pods_on(cluster, name(node)) + bias, created, name(node)))
    };
    let candidates: Vec<_> = cluster.all(Kind::Node).filter_map(rank).collect();
    candidates.iter().min().filter(|_| candidates.len() >= 2).map(|(.., name)| *name)
}

#[test]
fn load_and_the_node_to_avoid_equal_a_recount_after_any_events() {
    let found = std::cell::Cell::new(0);
    for_seeds(30, |rng| {
        let mut cluster = Cluster::new(settings(rng));
        for _ in 0..100 {
            step(rng, &mut cluster);
            if one_in(rng, 30) {
                cluster.state = cluster.state.reconfigured(cluster.state.settings().clone());
            }
            let pools = cluster.state.pools();
            assert_eq!(NODES.map(|node| pools.pods_on(node)), NODES.map(|node| pods_on(&cluster, node)));
            for class in CLASSES {
                let avoided = pools.node_to_avoid(class).map(|node| node.key.name.as_str());
                assert_eq!(avoided, node_to_avoid(&cluster, class), "in {class}");
                found.set(found.get() + usize::from(avoided.is_some()));
            }
        }
        cluster.assert_empties(rng);
    });
    assert!(found.get() > 500, "the events must often leave a node to avoid");
}
