//! A disk that takes no writes. Mounting a small one needs privileges and root ignores permissions, so a limit
//! on the size of files stands in for a full disk, and a file in the folder's way for a read-only one.

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use serde_json::{Value, json};

use crate::colocation::{assert_batch, cluster, colocate, pod};
use crate::support::{ControlPlane, Daemon, Proxy, creation, eventually, eventually_eq, patched};

fn store(daemon: &Daemon) -> Value {
    daemon.get("/v1/status").ok()["store"].take()
}

fn limit_files(daemon: &Daemon, limit: Rlimit) {
    prlimit(Pid::from_raw(daemon.process().id() as i32), Resource::Fsize, limit).unwrap();
}

#[track_caller]
fn assert_admits(daemon: &Daemon, namespace: &str) {
    let pod = pod(namespace, "etl");
    let reply = daemon.webhook().post("/mutate", &creation(&pod));
    assert_batch(&patched(pod, &reply.ok()));
}

/// Adds a namespace, which the daemon must follow while it names `cause` as the store's trouble.
#[track_caller]
fn serves_from_memory(cluster: &ControlPlane, daemon: &Daemon, namespace: &str, cause: &str) {
    colocate(cluster.api(), namespace);
    eventually("the namespace", || daemon.get(&format!("/v1/namespaces/{namespace}")).is_ok());
    eventually("the cause", || store(daemon)["error"].as_str().is_some_and(|error| error.contains(cause)));
    assert_eq!(store(daemon)["mode"], "memory");
    assert!(daemon.get("/readyz").ok().as_str().unwrap().contains("store: cannot use"));
    assert_admits(daemon, namespace);
}

/// Only the store can tell a daemon that starts without the API server of `namespaces`.
#[track_caller]
fn recovers(proxy: &Proxy, daemon: &mut Daemon, namespaces: &[&str]) {
    eventually_eq("the store", json!(["durable", null]), || {
        let store = store(daemon);
        json!([store["mode"], store["error"]])
    });
    assert!(daemon.terminate().success());
    proxy.cut();
    daemon.restart();
    namespaces.iter().for_each(|namespace| assert_admits(daemon, namespace));
    assert_eq!(store(daemon)["error"], Value::Null);
    proxy.restore();
}

#[test]
fn on_a_disk_that_takes_no_writes_it_serves_from_memory_and_stores_everything_afterwards() {
    let cluster = cluster();
    let proxy = Proxy::to(cluster.address());
    let obstacle = cluster.folder().join("disk");
    std::fs::write(&obstacle, "").unwrap();
    let mut daemon = Daemon::builder()
        .flag("--kubeconfig", cluster.kubeconfig_via(proxy.address()))
        .data_dir(&obstacle.join("data"))
        .start();

    serves_from_memory(&cluster, &daemon, "at-start", "Not a directory");
    std::fs::remove_file(obstacle).unwrap();
    recovers(&proxy, &mut daemon, &["at-start"]);

    let usual = getrlimit(Resource::Fsize);
    limit_files(&daemon, Rlimit { current: Some(0), ..usual });
    serves_from_memory(&cluster, &daemon, "later", "File too large");
    limit_files(&daemon, usual);
    recovers(&proxy, &mut daemon, &["at-start", "later"]);
}
