//! `BERTHD_TEST_TRIALS` sets how many kills and damaged stores are tried.

use std::process::Command;
use std::time::Duration;

use berthd_model::records::keys;
use fastrand::Rng;
use serde_json::{Value, json};

use super::meanwhile;
use crate::support::{Api, ControlPlane, Daemon, eventually, eventually_eq, stdout_of};

fn trials() -> usize {
    std::env::var("BERTHD_TEST_TRIALS").map_or(4, |count| count.parse().unwrap())
}

/// Writes or deletes a pod, quota or node. No webhook is registered, so orphans and cycles get stored too.
fn churn(api: &Api, random: &mut Rng) {
    let (quota, other, cpu) =
        (format!("q{}", random.u8(..6)), format!("q{}", random.u8(..6)), random.u8(1..20));
    let object = match random.u8(..10) {
        0 => {
            json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": quota}, "status": {"allocatable": {"cpu": cpu}}})
        }
        1 | 2 => json!({
            "apiVersion": "scheduling.sigs.k8s.io/v1alpha1", "kind": "ElasticQuota",
            "metadata": {"name": quota, "labels": {keys::PARENT: if random.bool() { "" } else { &other }}},
            "spec": {"min": {"cpu": cpu}, "max": {"cpu": 40}},
        }),
        _ => json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("p{}", random.u8(..60)), "labels": {keys::NAME: quota}},
            "spec": {
                "nodeName": random.bool().then_some(other),
                "containers": [{"name": "main", "image": "main", "resources": {"requests": {"cpu": cpu}}}],
            },
        }),
    };
    if api.create(&object).status == 409 {
        api.delete(&object).ok();
    }
}

/// Waits until the daemon's figures and pods are those of a process that has just listed the cluster.
#[track_caller]
fn catches_up(cluster: &ControlPlane, daemon: &Daemon) {
    for resource in ["quotas", "pods"] {
        let mut fresh = Command::new(env!("CARGO_BIN_EXE_berthd"));
        fresh.args(["get", resource, "-o", "json", "--kubeconfig"]).arg(cluster.kubeconfig());
        let fresh: Value = stdout_of(&mut fresh).parse().unwrap();
        assert!(fresh["items"].as_array().unwrap().len() > 1);
        eventually_eq(resource, fresh, || daemon.get(&format!("/v1/{resource}")).ok());
    }
}

fn busy_cluster(random: &mut Rng) -> ControlPlane {
    let cluster = ControlPlane::start();
    (0..60).for_each(|_| churn(cluster.api(), random));
    cluster
}

#[test]
fn after_each_kill_under_churn_the_figures_are_a_fresh_starts() {
    let (mut random, mut moments) = (Rng::with_seed(1), Rng::with_seed(2));
    let cluster = busy_cluster(&mut random);
    let (api, mut daemon) = (cluster.api(), Daemon::on(&cluster).start());
    for _ in 0..trials() {
        meanwhile(
            || churn(api, &mut random),
            || {
                // The second kill lands while it loads, catches up or writes for the first time.
                for longest in [700, 100] {
                    std::thread::sleep(Duration::from_millis(moments.u64(..longest)));
                    daemon.respawn();
                }
            },
        );
        catches_up(&cluster, &daemon);
    }
}

#[test]
fn after_each_damage_to_the_store_the_figures_are_a_fresh_starts() {
    let mut random = Rng::with_seed(3);
    let cluster = busy_cluster(&mut random);
    let mut daemon = Daemon::on(&cluster).start();
    let mut set_aside = 0;
    for trial in 0..trials() {
        (0..10).for_each(|_| churn(cluster.api(), &mut random));
        eventually("the store", || daemon.get("/v1/status").ok()["store"]["mode"] == "durable");
        assert!(daemon.terminate().success());

        let file = daemon.data_dir().join("store-v1/db");
        let mut bytes = std::fs::read(&file).unwrap();
        let written: Vec<usize> = (0..bytes.len()).filter(|at| bytes[*at] != 0).collect();
        let at = written[random.usize(..written.len())];
        match trial % 4 {
            0 => random.fill(&mut bytes),
            1 => bytes.truncate(at),
            2 => bytes[at] ^= 1 << random.u8(..8),
            _ => bytes.iter_mut().skip(at).take(512).for_each(|byte| *byte = 0),
        }
        std::fs::write(&file, bytes).unwrap();

        daemon.restart();
        catches_up(&cluster, &daemon);
        set_aside += usize::from(!daemon.get("/v1/status").ok()["store"]["error"].is_null());
    }
    // Damage to what was superseded, or that leaves an earlier commit whole, needs no rebuilding.
    println!("{set_aside} of {} stores were set aside", trials());
}
