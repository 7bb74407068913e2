//! What `GET /v1/quotas/NAME` shows as pods come and go.

use super::*;
use crate::support::eventually_eq;

/// Waits for a quota's request, used, allocated and guaranteed cpu.
#[track_caller]
fn expect(daemon: &Daemon, name: &str, figures: [&str; 4]) {
    eventually_eq(&format!("the figures of {name}"), figures, || {
        let quota = daemon.get(&format!("/v1/quotas/{name}")).body;
        ["request", "used", "allocated", "guaranteed"]
            .map(|figure| quota[figure]["cpu"].as_str().unwrap_or("none").to_owned())
    });
}

#[test]
fn figures_follow_pods_up_the_tree_and_are_the_same_after_a_restart() {
    let (cluster, mut daemon) = guarded("{}");
    let api = cluster.api();
    let capacity = json!({"status": {"allocatable": {"cpu": "32"}}});
    api.create(with(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "worker"}}), capacity))
        .ok();
    for quota in [top("org", 6), parent("team", "org", 4), leaf("web", "team", 2), leaf("idle", "team", 1)] {
        api.create(quota).ok();
    }
    expect(&daemon, "team", ["0", "0", "3", "4"]);

    let large = api.create(pod("large", "web", 9)).ok();
    expect(&daemon, "web", ["9", "0", "0", "2"]);
    expect(&daemon, "org", ["9", "0", "4", "6"]);

    let binding = json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "large"}, "target": {"name": "worker"}});
    api.http().post(&format!("{}/binding", api.path(&large)), &binding).ok();
    expect(&daemon, "web", ["9", "9", "9", "9"]);
    expect(&daemon, "team", ["9", "9", "10", "10"]);
    expect(&daemon, "org", ["9", "9", "10", "10"]);
    eventually_eq("the runtime", "9", || daemon.get("/v1/quotas/web").ok()["runtime"]["cpu"].take());

    let small = api.create(with(pod("small", "web", 3), json!({"spec": {"nodeName": "worker"}}))).ok();
    expect(&daemon, "org", ["12", "12", "13", "13"]);
    let before = daemon.get("/v1/quotas").ok()["items"].take();
    daemon.restart();
    eventually_eq("the figures after a restart", before, || daemon.get("/v1/quotas").ok()["items"].take());

    api.patch_status(&small, json!({"status": {"phase": "Succeeded"}})).ok();
    expect(&daemon, "org", ["9", "9", "10", "10"]);
    api.delete(&large).ok();
    expect(&daemon, "web", ["0", "0", "0", "2"]);
    expect(&daemon, "org", ["0", "0", "4", "6"]);
}
