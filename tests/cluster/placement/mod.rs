//! `highAvailability`, `hostedControlPlane` and `ciScheduling`, through a real API server.

mod accepted;
mod new_scaler;
mod scheduled;

use serde_json::{Value, json};

use crate::support::{Api, ControlPlane, Daemon, Manifest, eventually};

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

/// The objects of a YAML file.
fn manifests(text: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(text).unwrap()
}

/// A cluster with the namespaces, HostedControlPlanes and RuntimeClasses of `cluster.yaml`.
fn cluster() -> ControlPlane {
    let cluster = ControlPlane::start();
    for object in manifests(include_str!("cluster.yaml")) {
        cluster.api().create(object).ok();
    }
    cluster
}

/// Starts and registers a daemon with the settings of `config.yaml`.
fn daemon(cluster: &ControlPlane) -> Daemon {
    let daemon = Daemon::on(cluster).config(include_str!("config.yaml")).start();
    daemon.register(cluster);
    daemon
}

/// Adds a Node that the scheduler will use. One in a CI pool is tainted for that pool.
fn add_node(api: &Api, name: &str, zone: &str, pool: Option<&str>) -> Value {
    let mut node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {HOST: name, ZONE: zone}}});
    if let Some(pool) = pool {
        node["metadata"]["labels"]["ci-workload"] = json!(pool);
    }
    node["status"] =
        "{allocatable: {cpu: '16', memory: 64Gi, pods: '50'}, conditions: [{type: Ready, status: 'True'}]}"
            .json();
    api.create(&node).ok();
    // This also takes off the not-ready taint that every new Node gets.
    let taints = pool.map(|pool| json!([{"key": "example.com/pool", "value": pool, "effect": "NoSchedule"}]));
    api.patch(&node, json!({"spec": {"taints": taints}})).ok()
}

/// Waits until the daemon serves `path`, which is that of a mirrored object.
fn wait_for_mirror(daemon: &Daemon, path: &str) {
    eventually(&format!("{path} to be mirrored"), || daemon.get(path).is_ok());
}

/// A Deployment that asks to be highly available.
fn deployment(namespace: &str, name: &str, replicas: i64) -> Value {
    let labels = json!({"high-availability-config.resources.gardener.cloud/type": "server"});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [{"name": "main", "image": "example.com/app:1"}]},
            },
        },
    })
}

/// A pod of the class `tests`.
fn ci_pod(name: &str) -> Value {
    let container =
        json!({"name": "main", "image": "example.com/job:1", "resources": {"requests": {"cpu": "2"}}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "ci-op-1"}, "spec": {"containers": [container]}})
}
