//! A daemon that registers itself: its entries, its certificates, and who may call it.

mod access;
mod calls;
mod certificates;
mod upkeep;

use base64::prelude::*;
use serde_json::{Value, json};

use crate::support::{Api, ControlPlane, Daemon, DaemonBuilder, eventually};

const HOME: &str = "berthd-system";
const MUTATING: &str = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: berthd}}";
const VALIDATING: &str = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: berthd}}";
const SECRET: &str =
    "{apiVersion: v1, kind: Secret, metadata: {name: berthd-certificates, namespace: berthd-system}}";
const CONFIG_MAP: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: berthd-ca, namespace: berthd-system}}";

/// Creates what the chart does.
fn install(cluster: &ControlPlane) {
    cluster.api().create_namespace(HOME, json!({}));
    for object in [MUTATING, VALIDATING, SECRET, CONFIG_MAP] {
        cluster.api().create(object).ok();
    }
}

/// A daemon that registers its own address.
fn registering(cluster: &ControlPlane) -> DaemonBuilder {
    let builder = Daemon::on(cluster);
    let url = format!("https://{}", builder.webhook_address());
    builder.flag("--register-url", url)
}

fn pod(namespace: &str, metadata: Value, resources: Value) -> Value {
    let container = json!({"name": "main", "image": "example.com/app", "resources": resources});
    let mut pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}});
    pod["metadata"]["namespace"] = json!(namespace);
    pod["metadata"]["generateName"] = json!("pod-");
    pod
}

/// A pod that `colocation` changes on any cluster.
fn gpu_pod(namespace: &str) -> Value {
    pod(namespace, json!({}), json!({"limits": {"koordinator.sh/gpu": "100"}}))
}

fn is_rewritten(gpu_pod: &Value) -> bool {
    gpu_pod["spec"]["containers"][0]["resources"]["limits"]["koordinator.sh/gpu-core"] == "100"
}

/// A pod that `colocation` denies on any cluster.
fn reserve_pod(namespace: &str) -> Value {
    pod(namespace, json!({"annotations": {"scheduling.koordinator.sh/reserve-pod": "true"}}), json!({}))
}

/// Waits until the API server calls both webhooks.
fn wait_until_called(api: &Api) {
    eventually("pods to be mutated", || is_rewritten(&api.dry_run(gpu_pod("default")).body));
    eventually("pods to be validated", || {
        api.dry_run(reserve_pod("default")).message().contains("reserve-pod-forbidden")
    });
}

fn webhooks(api: &Api, configuration: &str) -> Vec<Value> {
    api.get(configuration).ok()["webhooks"].as_array().cloned().unwrap_or_default()
}

/// The entry whose name starts with `subject`; null if there is none.
fn entry(api: &Api, configuration: &str, subject: &str) -> Value {
    let is_wanted = |webhook: &Value| webhook["name"].as_str().unwrap().starts_with(subject);
    webhooks(api, configuration).into_iter().find(is_wanted).unwrap_or_default()
}

/// The CAs that the API server trusts, in PEM.
fn bundle(api: &Api) -> String {
    let quotas = entry(api, VALIDATING, "quotas");
    String::from_utf8(
        BASE64_STANDARD.decode(quotas["clientConfig"]["caBundle"].as_str().unwrap_or_default()).unwrap(),
    )
    .unwrap()
}

fn secret_path(api: &Api) -> String {
    let quotas = entry(api, VALIDATING, "quotas");
    quotas["clientConfig"]["url"].as_str().unwrap().rsplit('/').next().unwrap().to_owned()
}

fn troubles(daemon: &Daemon) -> String {
    daemon.get("/v1/status").ok()["troubles"]
        .as_array()
        .unwrap()
        .iter()
        .map(|line| line.as_str().unwrap())
        .collect()
}
