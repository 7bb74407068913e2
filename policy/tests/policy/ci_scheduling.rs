//! `ciScheduling`: patterns, extreme requests, the clock and what it reads.

use berthd_model::{Kind, KindSet};
use serde_json::{Value, json};

use crate::support::{Cluster, NOW};

fn pod(name: &str, cpu: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "ci-op-1"},
        "spec": {"containers": [{"name": "test", "resources": {"requests": {"cpu": cpu}}}]},
    })
}

#[test]
fn only_the_star_is_special_in_a_pattern() {
    let cluster = Cluster::new(
        "ciScheduling: {enabled: true, classes: [{name: jobs, namespaces: ['*'], names: ['a?c', '[x].*', 'e*e*']}]}",
        "",
    );
    let has_class =
        |name| cluster.create(&pod(name, "1")).object["metadata"]["labels"]["ci-workload"] == "jobs";
    assert_eq!(["a?c", "[x].", "ee", "e2e-1"].map(has_class), [true; 4]);
    assert_eq!(["abc", "x.y", "e", "E2e"].map(has_class), [false; 4]);
}

#[test]
fn shrinking_holds_for_the_largest_and_smallest_requests() {
    let cluster = Cluster::new("ciScheduling: {enabled: true, shrinkTestCpu: 0.5}", "");
    let shrunk = |cpu| {
        cluster.create(&pod("unit", cpu)).object["spec"]["containers"][0]["resources"]["requests"]["cpu"]
            .clone()
    };
    assert_eq!(shrunk("9E"), "4500000000000000000001m");
    assert_eq!(shrunk("1e999999999"), "500000000000000000000001m");
    assert_eq!(shrunk("1100u"), "1m");
    assert_eq!(shrunk("1n"), "1n");
    assert_eq!(shrunk("-2"), "-2");
}

#[test]
fn a_node_becomes_the_one_to_avoid_by_getting_older() {
    let mut cluster = Cluster::new("ciScheduling: {enabled: true, avoidNode: {requireAnnotations: {}}}", "");
    for name in ["a", "b"] {
        let labels = json!({"ci-workload": "tests", "kubernetes.io/hostname": name});
        cluster.store(&json!({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": name, "labels": labels, "creationTimestamp": NOW.to_string()},
            "status": {"conditions": [{"type": "Ready", "status": "True"}]},
        }));
    }
    let mut avoids_after = |seconds| {
        cluster.state.advance(NOW.plus(seconds));
        cluster.create(&pod("unit", "1")).object["spec"]["affinity"].to_string().contains(r#"["a"]"#)
    };
    assert_eq!([avoids_after(899), avoids_after(900)], [false, true]);
}

#[test]
fn nodes_and_pods_are_read_only_to_avoid_a_node() {
    let cluster = |settings: &str| {
        let config = format!(
            "{{colocation: {{enabled: false}}, quota: {{enabled: false}}, ciScheduling: {settings}}}"
        );
        Cluster::new(&config, "")
    };
    let (avoiding, plain) = (cluster("{enabled: true}"), cluster("{enabled: true, avoidNode: null}"));
    let (classed, mut other) = (pod("unit", "1"), pod("unit", "1"));
    other["metadata"]["namespace"] = json!("team");
    assert_eq!(avoiding.create(&classed).decision.reads, [Kind::Node, Kind::Pod].into_iter().collect());
    assert_eq!(avoiding.create(&other).decision.reads, KindSet::default());
    assert_eq!(plain.create(&classed).decision.reads, KindSet::default());
    assert!(!plain.config.kinds().contains(Kind::Pod));
    assert_eq!(cluster("{}").config.settings().pools, None);
}
