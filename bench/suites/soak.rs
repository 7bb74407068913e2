//! Memory and disk while pods come and go for a long time.

use std::time::Duration;

use super::following;
use crate::Options;
use crate::generate::LARGE;
use crate::machine::{Core, resident_mib};
use crate::replay::{EVENTS_A_SECOND, Replay};

/// Readings in each of the ten periods.
const READINGS: u32 = 60;

pub fn run(options: &Options) {
    if !options.begin("soak") {
        return;
    }
    let (size, pause) = (options.size(LARGE), Duration::from_millis(if options.quick { 10 } else { 1000 }));
    let replay = Replay::start(size);
    let daemon = Core::Server.run(|| following(&replay).start());
    println!("  {EVENTS_A_SECOND} pod events a second on {} pods; the most in each period:", size.pods);
    replay.churning(|| {
        for period in 1..=10 {
            let (mut memory, mut disk) = (0f64, 0f64);
            for _ in 0..READINGS {
                std::thread::sleep(pause);
                let bytes = daemon.get("/v1/status").ok()["store"]["bytes"].as_f64().unwrap();
                memory = memory.max(resident_mib(daemon.process().id()));
                disk = disk.max(bytes / f64::from(1 << 20));
            }
            println!("  {:>6?}: memory {memory:.0} MiB, disk {disk:.0} MiB", pause * READINGS * period);
        }
    });
    let first = daemon.get(&format!("/v1/pods/{}", size.pod_key(0)));
    assert!(!first.is_ok(), "the daemon must have followed the churn");
}
