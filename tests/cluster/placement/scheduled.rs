//! Where the real controller manager and scheduler put the pods.

use serde_json::{Value, json};

use super::{add_node, ci_pod, cluster, daemon, deployment, wait_for_mirror};
use crate::support::{Api, eventually_some};

/// Waits until the namespace has `count` bound pods, and returns their nodes in order of name.
fn bound_nodes(api: &Api, namespace: &str, count: usize) -> Vec<String> {
    eventually_some(&format!("{count} pods to be bound in {namespace}"), || {
        let pods = api.http().get(&format!("/api/v1/namespaces/{namespace}/pods")).ok();
        let node = |pod: &Value| pod["spec"]["nodeName"].as_str().map(str::to_owned);
        let mut nodes: Vec<_> = pods["items"].as_array()?.iter().filter_map(node).collect();
        nodes.sort();
        (nodes.len() == count).then_some(nodes)
    })
}

#[test]
fn replicas_are_bound_in_different_zones_and_ci_pods_in_their_pool_off_the_node_to_avoid() {
    let mut cluster = cluster();
    cluster.start_controller_manager("deployment,replicaset");
    cluster.start_scheduler();
    let (api, daemon) = (cluster.api(), daemon(&cluster));
    for name in ["a-1", "a-2", "a-3", "b-1", "c-1", "d-1"] {
        add_node(api, name, &name[..1], None);
    }
    for (name, pool) in [("ci-1", "tests"), ("ci-2", "tests"), ("ci-builds", "builds")] {
        add_node(api, name, "a", Some(pool));
    }
    wait_for_mirror(&daemon, "/v1/nodes/ci-builds");

    // Left to itself, the scheduler would follow this preference and put every pod in zone a.
    let mut web = deployment("available", "web", 1);
    web["metadata"]["annotations"] =
        json!({"high-availability-config.resources.gardener.cloud/replicas": "3"});
    let in_a = json!({"matchExpressions": [{"key": super::ZONE, "operator": "In", "values": ["a"]}]});
    web["spec"]["template"]["spec"]["affinity"] = json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": in_a}]}});
    api.apply(&web).ok();
    let nodes = bound_nodes(api, "available", 3);
    assert_eq!(nodes.iter().map(|node| &node[..2]).collect::<Vec<_>>(), ["a-", "b-", "c-"]);

    // And it would send the second of these to the empty node.
    for name in ["unit", "lint", "e2e"] {
        api.create(ci_pod(name)).ok();
    }
    assert_eq!(bound_nodes(api, "ci-op-1", 3), ["ci-2"; 3]);

    // A rollout starts when the template is no longer that of the ReplicaSet.
    let applied_again = api.apply(&web).ok();
    let replica_sets = api.http().get("/apis/apps/v1/namespaces/available/replicasets").ok();
    let [only] = &replica_sets["items"].as_array().unwrap()[..] else { panic!("a rollout: {replica_sets}") };
    assert_eq!(only["spec"]["template"]["spec"], applied_again["spec"]["template"]["spec"]);
}
