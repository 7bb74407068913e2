//! Admission while the API server is away. The calls go straight to the daemon, as those of another
//! API server that is still up would.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::meanwhile;
use crate::colocation::{assert_batch, cluster, colocate, pod};
use crate::support::{Daemon, LIMITED_USER, Proxy, Reply, creation, eventually, eventually_some, patched};

/// Asks for a pod that the profile matches. The only answers are the right one, and none.
fn admit(daemon: &Daemon, namespace: &str) -> Reply {
    let pod = pod(namespace, "etl");
    let reply = daemon.webhook().post("/mutate", &creation(&pod));
    if reply.status != 503 {
        assert_batch(&patched(pod, &reply.clone().ok()));
    }
    reply
}

fn is_fresh(daemon: &Daemon) -> bool {
    daemon.get("/v1/status").ok()["troubles"] == json!([])
}

fn quota() -> Value {
    json!({"apiVersion": "scheduling.sigs.k8s.io/v1alpha1", "kind": "ElasticQuota", "metadata": {"name": "q", "namespace": "jobs"}})
}

#[test]
fn under_load_a_restart_of_the_api_server_or_a_cut_gives_no_wrong_answer() {
    let mut cluster = cluster();
    colocate(cluster.api(), "jobs");
    let proxy = Proxy::to(cluster.address());
    let daemon = Daemon::builder().flag("--kubeconfig", cluster.kubeconfig_via(proxy.address())).start();
    let answered = AtomicUsize::new(0);
    let load = || {
        assert_eq!(admit(&daemon, "jobs").status, 200, "within maxStaleness the mirror answers");
        answered.fetch_add(1, Ordering::Relaxed);
        std::thread::sleep(std::time::Duration::from_millis(5));
    };
    let some_load = || {
        let before = answered.load(Ordering::Relaxed);
        eventually("more answers", || answered.load(Ordering::Relaxed) > before + 20);
    };
    meanwhile(load, || {
        cluster.stop_api_server();
        some_load();
        cluster.start_api_server();
        eventually("the watches to return", || is_fresh(&daemon));

        proxy.cut();
        colocate(cluster.api(), "unseen");
        some_load();
        assert!(
            admit(&daemon, "unseen").body["error"]
                .as_str()
                .unwrap()
                .contains("lacks the Namespace \"unseen\"")
        );
        assert_eq!(daemon.webhook().post("/validate", &creation(&quota())).status, 503);
        proxy.restore();
        eventually("an answer for the new namespace", || admit(&daemon, "unseen").is_ok());
    });
}

#[test]
fn a_warm_start_without_the_api_server_admits_until_the_copy_is_too_old() {
    let cluster = cluster();
    colocate(cluster.api(), "jobs");
    let proxy = Proxy::to(cluster.address());
    let mut daemon =
        Daemon::builder().flag("--kubeconfig", cluster.kubeconfig_via(proxy.address())).config("{}").start();
    eventually("the watches", || is_fresh(&daemon));
    proxy.cut();
    eventually("the cut to be noticed", || !is_fresh(&daemon));
    // The promise is that a change is on disk within a second, and nothing shows when it is.
    std::thread::sleep(std::time::Duration::from_secs(2));
    daemon.restart();
    assert_eq!(admit(&daemon, "jobs").status, 200);

    daemon.kill();
    std::fs::write(daemon.config_file(), "maxStaleness: 1s").unwrap();
    daemon.restart();
    let refusal = admit(&daemon, "jobs");
    assert!(
        refusal.status == 503 && refusal.body["error"].as_str().unwrap().contains("out of touch"),
        "{refusal:?}"
    );
    let unrelated = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}});
    assert_eq!(daemon.webhook().post("/mutate", &creation(&unrelated)).ok()["response"]["allowed"], true);
    let profiles = daemon.get("/v1/profiles").ok();
    assert!(profiles["items"][0]["name"] == "batch" && profiles["stale"][0].is_string(), "{profiles}");
    assert_eq!(daemon.get("/v1/lookup?namespace=jobs").ok()["fresh"], false);

    proxy.restore();
    eventually("admission to return", || admit(&daemon, "jobs").is_ok());
}

#[test]
fn a_forbidden_kind_stops_only_what_reads_it_and_the_probes_name_it() {
    let cluster = cluster();
    let api = cluster.api();
    colocate(api, "jobs");
    let groups = [
        "",
        "scheduling.k8s.io",
        "config.koordinator.sh",
        "autoscaling",
        "autoscaling.k8s.io",
        "hypershift.openshift.io",
    ];
    api.grant_limited_user(
        json!([{"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list", "watch"]}]),
    );
    let daemon = Daemon::builder().flag("--kubeconfig", cluster.kubeconfig_as(LIMITED_USER)).start();

    assert_eq!(admit(&daemon, "jobs").status, 200);
    let refusal = daemon.webhook().post("/validate", &creation(&quota()));
    assert!(
        refusal.status == 503 && refusal.body["error"].as_str().unwrap().contains("elasticquotas"),
        "{refusal:?}"
    );
    let readiness = daemon.get("/readyz").ok();
    assert!(readiness.as_str().unwrap().contains("elasticquotas have not been listed yet: "), "{readiness}");
    let status = eventually_some("the reason", || {
        daemon.get("/v1/status").ok()["kinds"]
            .as_array()?
            .iter()
            .find(|kind| kind["resource"] == "quotas")
            .cloned()
    });
    assert!(status["lastError"].as_str().unwrap().contains("forbidden"), "{status}");
}
