//! The colocation policy, as a user of the API server meets it.

mod new_objects;
mod other_tools;

use serde_json::{Value, json};

use crate::support::{Api, ControlPlane, Daemon};

/// A cluster whose one profile makes batch pods in the namespaces labelled `colocated`.
pub fn cluster() -> ControlPlane {
    let cluster = ControlPlane::start();
    for object in serde_saphyr::from_multiple::<Value>(include_str!("cluster.yaml")).unwrap() {
        cluster.api().create(object).ok();
    }
    cluster
}

pub fn colocate(api: &Api, namespace: &str) {
    api.create_namespace(namespace, json!({"colocated": "true"}));
}

pub fn pod(namespace: &str, name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": {"app": "etl"}},
        "spec": {"containers": [{"name": "main", "image": "etl", "resources": {"requests": {"cpu": "1500m", "memory": "1Gi"}}}]},
    })
}

/// Asserts that this is [`pod`] as the profile leaves it.
#[track_caller]
pub fn assert_batch(pod: &Value) {
    let main =
        pod["spec"]["containers"].as_array().unwrap().iter().find(|container| container["name"] == "main");
    let requests = &main.unwrap()["resources"]["requests"];
    assert_eq!(
        *requests,
        json!({"kubernetes.io/batch-cpu": "1500", "kubernetes.io/batch-memory": "1Gi"}),
        "{pod}"
    );
    assert_eq!(pod["metadata"]["labels"], json!({"app": "etl-batch", "koordinator.sh/qosClass": "BE"}));
    assert_eq!(
        json!([pod["spec"]["schedulerName"], pod["spec"]["priority"]]),
        json!(["koord-scheduler", 5500])
    );
}

#[test]
fn pods_are_translated_where_a_profile_matches_and_contradictions_are_denied() {
    let cluster = cluster();
    let (api, daemon) = (cluster.api(), Daemon::on(&cluster).start());
    daemon.register(&cluster);
    colocate(api, "jobs");

    let stored = api.create(pod("jobs", "etl")).ok();
    assert_batch(&stored);
    let extended =
        stored["metadata"]["annotations"]["node.koordinator.sh/extended-resource-spec"].as_str().unwrap();
    assert!(extended.contains(r#""kubernetes.io/batch-cpu":"1500""#), "{extended}");
    assert_eq!(
        api.create(pod("default", "etl")).ok()["spec"]["containers"][0]["resources"]["requests"]["cpu"],
        "1500m"
    );

    let message =
        api.patch(&stored, json!({"metadata": {"labels": {"koordinator.sh/qosClass": "LS"}}})).refused();
    assert!(message.contains("colocation-qos-immutable: Pod jobs/etl"), "{message}");
}
