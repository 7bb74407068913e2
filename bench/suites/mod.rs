//! What is measured.

pub mod accounting;
pub mod admission;
pub mod cluster;
pub mod mirror;
pub mod queries;
pub mod soak;

use std::path::Path;

use crate::generate::{CONFIG, Size};
use crate::machine::Core;
use crate::replay::Replay;
use crate::support::{Daemon, DaemonBuilder};
use crate::{Options, machine, median, timed};

/// A daemon on the server's core that has loaded these files and folders.
fn daemon_on_files(config: &str, state: &[&Path]) -> Daemon {
    let builder =
        state.iter().fold(Daemon::builder().config(config), |builder, path| builder.flag("--state", path));
    Core::Server.run(|| builder.start())
}

fn following(replay: &Replay) -> DaemonBuilder {
    Daemon::builder().config(CONFIG).flag("--kubeconfig", replay.kubeconfig.path())
}

/// A daemon is also ready once a list has failed, and that would flatter every figure.
fn assert_has_last_pod(daemon: &Daemon, size: Size) {
    daemon.get(&format!("/v1/pods/{}", size.pod_key(size.pods - 1))).ok();
}

/// Prints the time to ready and the peak memory with an empty store, and with the one that it leaves.
fn cold_and_warm_start(options: &Options, size: Size, daemon: impl Fn() -> DaemonBuilder) {
    let round = |_| {
        let builder = daemon();
        let (cold, mut daemon) = timed(|| builder.start());
        assert_has_last_pod(&daemon, size);
        let cold_peak = machine::peak_mib(daemon.process().id());
        assert!(daemon.terminate().success());
        let (warm, ()) = timed(|| daemon.restart());
        assert_has_last_pod(&daemon, size);
        [cold, cold_peak, warm, machine::peak_mib(daemon.process().id())]
    };
    let rounds = Vec::from_iter((0..options.rounds(3)).map(round));
    let [cold, cold_peak, warm, warm_peak] =
        [0, 1, 2, 3].map(|at| median(rounds.iter().map(|round| round[at])));
    println!("  cold, {} pods: ready in {cold:.3} s, peak {cold_peak:.0} MiB", size.pods);
    println!("  warm: ready in {warm:.3} s, peak {warm_peak:.0} MiB, {:.2} of the cold time", warm / cold);
}
