//! A workload that arrives before its HPA or HostedControlPlane has reached the mirror.

use serde_json::{Value, json};

use super::{ZONE, cluster, deployment};
use crate::support::{Daemon, LIMITED_USER};

fn hpa(namespace: &str, name: &str) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name});
    json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name, "namespace": namespace}, "spec": {"scaleTargetRef": target, "maxReplicas": 9},
    })
}

#[test]
fn a_hosted_workload_sent_right_after_its_plane_and_its_hpa_is_placed_by_both() {
    let cluster = cluster();
    let api = cluster.api();
    // Neither kind can be watched, and Hvpas, which the policy does not read, are forbidden altogether.
    api.grant_limited_user(json!([
        {"apiGroups": ["autoscaling", "hypershift.openshift.io"], "resources": ["*"], "verbs": ["list"]},
        {"apiGroups": [""], "resources": ["*"], "verbs": ["get", "list", "watch"]},
    ]));
    let daemon = Daemon::builder()
        .flag("--kubeconfig", cluster.kubeconfig_as(LIMITED_USER))
        .config("{colocation: {enabled: false}, quota: {enabled: false}}")
        .start();
    daemon.register(&cluster);

    api.create_namespace("new", json!({"berthd/hosted-control-plane": "true"}));
    let mut objects = super::manifests(include_str!("cluster.yaml")).into_iter();
    let mut plane = objects.find(|object| object["kind"] == "HostedControlPlane").unwrap();
    plane["metadata"] = json!({"name": "a", "namespace": "new"});
    api.create(plane).ok();
    api.create(hpa("new", "web")).ok();
    let spec = api.create(deployment("new", "web", 1)).ok()["spec"].take();
    let apart = &spec["template"]["spec"]["affinity"]["podAntiAffinity"];
    assert_eq!(spec["replicas"], 1);
    assert_eq!(
        apart["preferredDuringSchedulingIgnoredDuringExecution"][0]["podAffinityTerm"]["topologyKey"],
        ZONE
    );
    assert!(!apart["requiredDuringSchedulingIgnoredDuringExecution"].to_string().contains(ZONE), "{apart}");
}

#[test]
fn a_workload_sent_right_after_its_hpa_keeps_its_replicas() {
    let cluster = cluster();
    let api = cluster.api();
    // A healthy watch usually wins the race. Without the right to watch HPAs, the mirror is sure to lose it.
    api.grant_limited_user(json!([
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": ["", "autoscaling.k8s.io", "hypershift.openshift.io"], "resources": ["*"], "verbs": ["watch"]},
    ]));
    let daemon = Daemon::builder()
        .flag("--kubeconfig", cluster.kubeconfig_as(LIMITED_USER))
        .config("{colocation: {enabled: false}, quota: {enabled: false}}")
        .start();
    daemon.register(&cluster);

    for (namespace, unscaled) in [("available", 2), ("hosted", 3), ("both", 2)] {
        let lowered = api.create(deployment(namespace, "unscaled", 7));
        let warning = format!("lowered from 7 to {unscaled}");
        assert!(lowered.warnings.iter().any(|text| text.contains(&warning)), "{:?}", lowered.warnings);
        assert_eq!(lowered.ok()["spec"]["replicas"], unscaled);

        for name in (0..10).map(|pair| format!("web-{pair}")) {
            api.create(hpa(namespace, &name)).ok();
            assert_eq!(
                api.create(deployment(namespace, &name, 7)).ok()["spec"]["replicas"],
                7,
                "{namespace}/{name}"
            );
        }
    }
}
