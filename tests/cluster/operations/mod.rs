//! Running the real binary: reloads, metrics, the drain and systemd's protocol.

mod lifecycle;
mod metrics;
mod reload;

use serde_json::{Value, json};

use crate::support::{Daemon, DaemonBuilder, creation};

const STATE: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: default}}
---
apiVersion: config.koordinator.sh/v1alpha1
kind: ClusterColocationProfile
metadata: {name: all}
spec: {labels: {seen: 'yes', again: 'yes'}}
";

/// A daemon whose one profile labels every pod.
fn on_files(config: &str) -> DaemonBuilder {
    Daemon::builder().state(STATE).config(config)
}

/// The review of a new pod with these labels.
fn review(labels: Value) -> Value {
    let metadata = json!({"name": "web", "namespace": "default", "labels": labels});
    let spec = json!({"containers": [{"name": "app", "image": "app"}]});
    creation(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
}

fn changes_pods(daemon: &Daemon) -> bool {
    daemon.webhook().post("/mutate", &review(json!({}))).ok()["response"]["patch"].is_string()
}

fn scrape(daemon: &Daemon) -> String {
    daemon.get("/metrics").ok().as_str().unwrap().to_owned()
}

/// The value of a series, given as `/metrics` spells it.
fn metric(daemon: &Daemon, series: &str) -> Option<f64> {
    scrape(daemon).lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

/// Replaces the configuration file in one step.
fn write_config(daemon: &Daemon, yaml: &str) {
    let draft = daemon.config_file().with_extension("new");
    std::fs::write(&draft, yaml).unwrap();
    std::fs::rename(draft, daemon.config_file()).unwrap();
}
