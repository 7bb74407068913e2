//! Requests that arrive before the objects they depend on have reached the mirror.

use super::*;
use crate::support::{Balancer, LIMITED_USER, eventually};

#[test]
fn pods_sent_right_after_their_namespaces_are_all_mutated_by_three_replicas() {
    let cluster = cluster();
    let daemons: Vec<Daemon> =
        (0..3).map(|_| Daemon::on(&cluster).flag("--log-level", "debug").start()).collect();
    let balancer = Balancer::before(&daemons);
    daemons[0].register_at(&cluster, balancer.url());
    std::thread::scope(|scope| {
        for (client, api) in std::iter::repeat_n(cluster.api(), 8).enumerate() {
            scope.spawn(move || {
                for namespace in (0..125).map(|pair| format!("team-{client}-{pair}")) {
                    colocate(api, &namespace);
                    assert_batch(&api.create(pod(&namespace, "etl")).ok());
                }
            });
        }
    });
    for daemon in &daemons {
        assert!(daemon.log().lines().any(|line| line.contains("Mutate") && line.contains("Pod team-")));
    }
}

/// A healthy watch usually wins the race. One that may not list new objects is sure to lose it.
#[test]
fn what_the_mirror_lacks_is_asked_for_by_pods_and_look_ups() {
    let cluster = cluster();
    let api = cluster.api();
    let grant = |verbs: &[&str]| {
        api.grant_limited_user(json!([
            {"apiGroups": ["", "scheduling.k8s.io"], "resources": ["*"], "verbs": verbs},
            {"apiGroups": ["autoscaling"], "resources": ["*"], "verbs": ["list"]},
            {"apiGroups": ["autoscaling.k8s.io", "config.koordinator.sh", "scheduling.sigs.k8s.io"], "resources": ["*"], "verbs": ["*"]},
        ]));
    };
    grant(&["get", "list"]);
    api.delete("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: koord-batch}}").ok();
    let daemon = Daemon::builder().flag("--kubeconfig", cluster.kubeconfig_as(LIMITED_USER)).start();
    daemon.register(&cluster);
    grant(&["get"]);

    colocate(api, "new");
    assert!(api.create(pod("new", "etl")).refused().contains("colocation-priority-class-missing"));
    api.create(
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: koord-batch}, value: 5500}",
    )
    .ok();
    eventually("the API server's own cache to have the class", || {
        !api.dry_run(pod("new", "etl")).message().contains("no PriorityClass with name")
    });
    assert_batch(&api.create(pod("new", "etl")).ok());

    api.create(json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web", "namespace": "new"},
        "spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 9},
    }))
    .ok();
    let answer = daemon.get("/v1/lookup?namespace=new&workload=Deployment/web").ok();
    assert_eq!(json!([answer["profiles"], answer["scaler"]["maxReplicas"]]), json!([["batch"], 9]));
    assert_eq!(daemon.get("/v1/lookup?namespace=absent").status, 404);
    assert_eq!(daemon.get("/v1/namespaces/new").status, 404, "the mirror was meant to lag");
}
