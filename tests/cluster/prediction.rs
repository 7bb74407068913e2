//! `berthd review -o yaml` against what a real API server stores through berthd.

use std::process::Command;

use berthd_model::{Json, Key, Kind};
use serde_json::Value;

use crate::support::{ControlPlane, Daemon, eventually, stdout_of};

const CONFIG: &str = include_str!("placement/config.yaml");
const MANIFESTS: &str =
    concat!(include_str!("placement/cluster.yaml"), "---\n", include_str!("prediction.yaml"));

/// Whether `stored` has all that was predicted. It has more defaults, but no other resources.
fn agrees(predicted: &Value, stored: &Value) -> bool {
    match predicted {
        Value::Object(members) => members.iter().all(|(key, member)| match key.as_str() {
            "resources" | "overhead" => *member == stored[key],
            _ => agrees(member, &stored[key]),
        }),
        Value::Array(items) => {
            let mut stored = stored.as_array().into_iter().flatten();
            items.iter().all(|item| stored.any(|candidate| agrees(item, candidate)))
        }
        _ => predicted == stored,
    }
}

#[test]
fn a_review_predicts_what_is_stored_and_the_cluster_then_audits_clean() {
    let cluster = ControlPlane::start();
    let daemon = Daemon::on(&cluster).config(CONFIG).start();
    daemon.register(&cluster);
    let (sent, reviewed) = (cluster.folder().join("sent.yaml"), cluster.folder().join("reviewed.yaml"));
    std::fs::write(&sent, MANIFESTS).unwrap();
    let berthd = |words: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_berthd"));
        command
            .args(words)
            .arg("--kubeconfig")
            .arg(cluster.kubeconfig())
            .arg("--config")
            .arg(daemon.config_file());
        stdout_of(&mut command)
    };
    std::fs::write(&reviewed, berthd(&["review", "-o", "yaml", sent.to_str().unwrap()])).unwrap();
    // Through kubectl, whose reading of the YAML is the one that counts.
    let read = stdout_of(
        cluster
            .kubectl()
            .args(["create", "--dry-run=client", "--validate=false", "-o", "json", "-f"])
            .arg(&reviewed),
    );
    let predicted: Vec<Value> =
        serde_json::Deserializer::from_str(&read).into_iter().map(Result::unwrap).collect();
    let manifests: Vec<Value> = serde_saphyr::from_multiple(MANIFESTS).unwrap();
    assert_eq!(predicted.len(), manifests.len());

    for (manifest, predicted) in manifests.iter().zip(predicted) {
        let stored = cluster.api().create(manifest).ok();
        if !["LimitRange", "RuntimeClass"].contains(&manifest["kind"].as_str().unwrap()) {
            assert!(agrees(&predicted, &stored), "predicted {predicted}\nstored {stored}");
        }
        let json = Json::from(&stored);
        if let Some(kind) = Kind::of_manifest(json.get("apiVersion").str(), json.get("kind").str()) {
            let key = Key::read(kind, &json).unwrap();
            let path = format!(
                "/v1/{}/{}",
                kind.route(),
                if kind == Kind::Quota { key.name.to_string() } else { key.to_string() }
            );
            eventually(&format!("{path} to be mirrored"), || daemon.get(&path).is_ok());
        }
    }
    assert_eq!(berthd(&["audit"]).trim_end(), "No findings.");
}

#[test]
fn a_manifest_without_a_namespace_goes_where_kubectl_would_put_it() {
    let cluster = ControlPlane::start_without_definitions();
    let (kubeconfig, pod) = (cluster.kubeconfig(), cluster.folder().join("pod.yaml"));
    let set_context =
        ["config", "set-context", "team", "--cluster=test", "--user=test", "--namespace=kube-public"];
    stdout_of(cluster.kubectl().arg("--kubeconfig").arg(&kubeconfig).args(set_context));
    std::fs::write(&pod, "{apiVersion: v1, kind: Pod, metadata: {name: p}}").unwrap();
    let namespace = |flags: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_berthd"));
        command.args(flags).args(["review", "-o", "json"]).arg(&pod).env("KUBECONFIG", &kubeconfig);
        serde_json::from_str::<Value>(&stdout_of(&mut command)).unwrap()["objects"][0]["namespace"].take()
    };
    assert_eq!(namespace(&["--context", "test"]), "default");
    assert_eq!(namespace(&["--context", "team"]), "kube-public");
    assert_eq!(namespace(&["--context", "team", "-n", "default"]), "default");
}
