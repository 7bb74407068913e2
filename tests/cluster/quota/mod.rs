//! The quota policy, as a user of the API server meets it.

mod figures;
mod lease;
mod other_tools;
mod replicas;
mod writes;

use berthd_model::quota::ROOT;
use berthd_model::records::keys;
use serde_json::{Value, json};

use crate::support::{Api, ControlPlane, Daemon, Reply};

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/berthd-system/leases/berthd-quota-writes";

/// A cluster with one daemon as its webhook.
fn guarded(config: &str) -> (ControlPlane, Daemon) {
    let cluster = ControlPlane::start();
    let daemon = Daemon::on(&cluster).config(config).start();
    daemon.register(&cluster);
    (cluster, daemon)
}

/// A quota in the namespace `default`, with this min of cpu.
fn leaf(name: &str, parent: &str, min: u32) -> Value {
    json!({
        "apiVersion": "scheduling.sigs.k8s.io/v1alpha1",
        "kind": "ElasticQuota",
        "metadata": {"name": name, "namespace": "default", "labels": {keys::PARENT: parent}},
        "spec": {"min": {"cpu": min.to_string()}, "max": {"cpu": "100"}},
    })
}

fn parent(name: &str, parent: &str, min: u32) -> Value {
    with(leaf(name, parent, min), labels(keys::IS_PARENT, "true"))
}

fn top(name: &str, min: u32) -> Value {
    parent(name, ROOT, min)
}

/// A pod in the namespace `default` whose label names `quota`.
fn pod(name: &str, quota: &str, cpu: u32) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default", "labels": {keys::NAME: quota}},
        "spec": {"containers": [{"name": "main", "image": "main", "resources": {"requests": {"cpu": cpu}}}]},
    })
}

fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn labels(key: &str, value: &str) -> Value {
    json!({"metadata": {"labels": {key: value}}})
}

fn annotations(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

fn min(cpu: u32) -> Value {
    json!({"spec": {"min": {"cpu": cpu.to_string()}}})
}

fn in_namespace(namespace: &str) -> Value {
    json!({"metadata": {"namespace": namespace}})
}

/// The message of a denial by `rule`.
#[track_caller]
fn denied(reply: Reply, rule: &str) -> String {
    let message = reply.refused();
    assert!(message.contains(&format!("denied the request: {rule}: ")), "expected {rule}, got: {message}");
    message
}

/// The stored quotas that name this parent.
fn children(api: &Api, parent: &str) -> Vec<Value> {
    let path = format!(
        "/apis/scheduling.sigs.k8s.io/v1alpha1/elasticquotas?labelSelector={}%3D{parent}",
        keys::PARENT
    );
    api.http().get(&path).ok()["items"].as_array().unwrap().clone()
}

/// The entries that the Lease has for quotas of this name.
fn entries(api: &Api, name: &str) -> Vec<Value> {
    let lease = api.http().get(LEASE).ok();
    let list: Value =
        lease["metadata"]["annotations"]["berthd.io/quota-writes"].as_str().unwrap().parse().unwrap();
    list["writes"].as_array().unwrap().iter().filter(|entry| entry["name"] == name).cloned().collect()
}
