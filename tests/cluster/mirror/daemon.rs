//! The mirror inside the real daemon.

use std::time::Duration;

use serde_json::Value;

use super::pod;
use crate::support::{ControlPlane, Daemon, eventually_eq};

#[test]
fn after_kills_at_random_moments_the_daemon_holds_what_a_fresh_one_lists() {
    let cluster = ControlPlane::start();
    let (api, mut daemon) = (cluster.api(), Daemon::on(&cluster).start());
    let pods = |daemon: &Daemon| -> Value { daemon.get("/v1/pods").ok()["items"].take() };
    let kills = std::env::var("BERTHD_TEST_TRIALS").map_or(4, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    let churn = |random: &mut fastrand::Rng| {
        for _ in 0..10 {
            let pod = pod(&format!("pod-{}", random.u8(..20)));
            if !api.create(&pod).is_ok() {
                api.delete(&pod).ok();
            }
        }
    };
    for _ in 0..kills {
        churn(&mut random);
        // Spreads the kills over the time in which changes gather and are written.
        std::thread::sleep(Duration::from_millis(random.u64(..500)));
        daemon.kill();
        churn(&mut random);
        daemon.respawn();
    }

    daemon.wait_for("/readyz");
    daemon.register(&cluster);
    api.create(pod("admitted")).ok();
    let listed = pods(&Daemon::on(&cluster).start());
    assert!(listed.as_array().unwrap().len() > 1);
    eventually_eq("the pods", listed, || pods(&daemon));
}
