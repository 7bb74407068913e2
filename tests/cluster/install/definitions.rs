use serde_json::{Value, json};

use super::berthd;
use crate::support::{ControlPlane, Manifest, stdout_of};

const PROFILE: &str = "
apiVersion: config.koordinator.sh/v1alpha1
kind: ClusterColocationProfile
metadata: {name: everything}
spec:
  namespaceSelector: {matchLabels: {a: b}}
  selector: {matchExpressions: [{key: a, operator: In, values: [b]}]}
  probability: 30%
  qosClass: BE
  priorityClassName: batch
  koordinatorPriority: 5
  schedulerName: other
  labels: {a: b}
  annotations: {a: b}
  labelKeysMapping: {a: b}
  annotationKeysMapping: {a: b}
  labelSuffixes: {a: b}
  patch: {spec: {tolerations: [{operator: Exists}]}}
";

fn quota(cpu: Value) -> Value {
    let spec = json!({"min": {"cpu": cpu}, "max": {"cpu": cpu}});
    let (version, status) = ("scheduling.sigs.k8s.io/v1alpha1", json!({"used": {"cpu": cpu}}));
    json!({"apiVersion": version, "kind": "ElasticQuota", "metadata": {"name": "a"}, "spec": spec, "status": status})
}

#[test]
fn plain_manifests_come_and_go_and_the_definitions_keep_every_field() {
    let cluster = ControlPlane::start_without_definitions();
    let kubectl = |verb: &[&str], flags: &[&str]| {
        let file = cluster.folder().join("manifests.yaml");
        std::fs::write(&file, stdout_of(berthd().arg("manifests").args(flags))).unwrap();
        stdout_of(cluster.kubectl().args(verb).arg("-f").arg(file));
    };
    kubectl(&["apply", "--warnings-as-errors"], &["--definitions"]);
    kubectl(&["apply", "--warnings-as-errors"], &[]);
    kubectl(&["apply", "--warnings-as-errors"], &["--mode=daemonset"]);
    kubectl(&["delete", "--wait=false"], &[]);

    let api = cluster.api();
    assert_eq!(api.dry_run(PROFILE).ok()["spec"], PROFILE.json()["spec"]);
    assert!(api.dry_run(PROFILE.replace("BE", "be")).refused().contains("qosClass"));
    for cpu in [json!(2), json!("500m"), json!("+1.Gi"), json!(".5"), json!("-1e-3")] {
        let (sent, stored) = (quota(cpu.clone()), api.dry_run(quota(cpu)).ok());
        assert_eq!((&stored["spec"], &stored["status"]), (&sent["spec"], &sent["status"]));
    }
    for cpu in [json!("1GB"), json!(""), json!(0.5)] {
        assert!(api.dry_run(quota(cpu)).refused().contains("spec.min.cpu"));
    }
}
