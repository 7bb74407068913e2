//! A workload that arrives before its HPA has reached the mirror.

use serde_json::json;

use super::{cluster, deployment};
use crate::support::{Daemon, LIMITED_USER};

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
            let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name});
            api.create(json!({
                "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler",
                "metadata": {"name": name, "namespace": namespace}, "spec": {"scaleTargetRef": target, "maxReplicas": 9},
            }))
            .ok();
            assert_eq!(
                api.create(deployment(namespace, &name, 7)).ok()["spec"]["replicas"],
                7,
                "{namespace}/{name}"
            );
        }
    }
}
