//! Following a cluster: memory, start-up, and what it does to admission meanwhile.

use std::thread;

use super::{assert_has_last_pod, cold_and_warm_start, daemon_on_files, following};
use crate::floor::Floor;
use crate::generate::{CONFIG, LARGE, MEDIUM, Size};
use crate::load::{ALLOWED, Load, PATCHED, Sample, Target, alternate};
use crate::machine::{Core, cpu_seconds, peak_mib};
use crate::replay::{EVENTS_A_SECOND, Replay};
use crate::support::Daemon;
use crate::{Options, inputs, timed};

pub fn run(options: &Options) {
    if options.begin("mirror: start") {
        let replay = Replay::start(options.size(MEDIUM));
        Core::Server.run(|| cold_and_warm_start(options, options.size(MEDIUM), || following(&replay)));
    }
    if options.begin("mirror: large state") {
        large_state(options, options.size(LARGE));
    }
    if options.begin("mirror: files") {
        let [large, larger] = [1.0, 10.0].map(|factor| from_files(options.size(LARGE).times(factor)));
        println!(
            "  ten times the state: {:.1} times the time, {:.1} times the memory",
            larger.0 / large.0,
            larger.1 / large.1
        );
    }
}

fn large_state(options: &Options, size: Size) {
    let replay = Replay::start(size);
    let (seconds, daemon) = timed(|| Core::Server.run(|| following(&replay).start()));
    let pid = daemon.process().id();
    assert_has_last_pod(&daemon, size);
    println!("  first list of {} pods: {seconds:.1} s, peak {:.0} MiB", size.pods, peak_mib(pid));
    let (seconds, ()) = timed(|| replay.relisting(|| ()));
    println!("  relist: {seconds:.1} s, peak {:.0} MiB", peak_mib(pid));

    // Lets the store finish writing first.
    thread::sleep(options.run);
    let (idle, before) = (options.run * 7, cpu_seconds(pid));
    thread::sleep(idle);
    println!(
        "  idle for {idle:?}: {:.2}% of a core",
        (cpu_seconds(pid) - before) / idle.as_secs_f64() * 100.0
    );

    admission_under_churn(options, &replay, &daemon);
    println!("  peak after all that: {:.0} MiB", peak_mib(pid));
}

/// The floor shares its core with the daemon, which does the same background work in the runs of both.
fn admission_under_churn(options: &Options, replay: &Replay, daemon: &Daemon) {
    let floor = Core::Server.run(|| Floor::start(Some(daemon.certificate())));
    let targets = [&floor.target, &Target::webhook("berthd", daemon, &[ALLOWED, PATCHED])];
    let full = Load::new("/mutate", [inputs::read("colocation", "review.json")], options.run);
    let rate = full.run(targets[1]).per_second / 2.0;
    let half = Load { rate: Some(rate), duration: options.run * 7, ..full };
    let run = |target: &Target| {
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(options.run / 2);
                daemon.get("/v1/quotas").ok();
            });
            half.run(target)
        })
    };
    let samples =
        alternate(options.rounds(3), &targets, |target| replay.churning(|| replay.relisting(|| run(target))));
    println!(
        "  {rate:.0} reviews and {EVENTS_A_SECOND} pod events a second, a relist and a listing of quotas:"
    );
    for (Target { name, .. }, Sample { p50, p99, .. }) in targets.iter().zip(&samples) {
        println!(
            "    {name:<8}p50 {p50:.0} µs, p99 {p99:.0} µs, {:.2} times the floor's",
            p99 / samples[0].p99
        );
    }
}

/// The seconds to ready and the peak memory.
fn from_files(size: Size) -> (f64, f64) {
    let folder = size.write();
    let (seconds, daemon) = timed(|| daemon_on_files(CONFIG, &[folder.path()]));
    assert_has_last_pod(&daemon, size);
    let peak = peak_mib(daemon.process().id());
    println!("  {} pods: ready in {seconds:.2} s, peak {peak:.0} MiB", size.pods);
    (seconds, peak)
}
