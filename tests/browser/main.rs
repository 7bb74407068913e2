//! The web page, in a real browser against the real daemon.

#[path = "../support/mod.rs"]
mod support;

mod driver;
mod live;
mod page;
mod safety;
mod session;
mod tree;
mod views;

use berthd_model::records::keys;
use serde_json::{Value, json};
use support::Daemon;

/// A daemon that has read these manifests.
fn serving(manifests: &str) -> Daemon {
    Daemon::builder().state(manifests).start()
}

/// A daemon on the cluster of `berthd demo`, standing still.
fn sample() -> Daemon {
    serving(include_str!("../../daemon/src/commands/demo/cluster.yaml"))
}

const BUILT_IN: [&str; 2] = [berthd_model::quota::DEFAULT, berthd_model::quota::SYSTEM];

/// A quota in the namespace `default`, with this min of cpu.
fn quota(name: &str, parent: &str, min: u32) -> Value {
    json!({
        "apiVersion": "scheduling.sigs.k8s.io/v1alpha1",
        "kind": "ElasticQuota",
        "metadata": {"name": name, "namespace": "default", "labels": {keys::PARENT: parent}},
        "spec": {"min": {"cpu": min.to_string()}, "max": {"cpu": "100"}},
    })
}

fn list(items: impl IntoIterator<Item = Value>) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(items)}).to_string()
}

/// Has the daemon decide on a new pod, which leaves a recent decision.
fn create_pod(daemon: &Daemon, name: &str, tier: &str) {
    let metadata = json!({"name": name, "namespace": "search", "labels": {"tier": tier}});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": []}});
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": "CREATE", "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "namespace": "search", "object": pod,
    }});
    daemon.webhook().post("/mutate", &review).ok();
}
