//! The quota tree, in this process.

use berthd_model::{Change, Json, Kind, Settings, State, Time};

use crate::generate::{Bulk, LARGE, Size, Stage};
use crate::{Options, median, timed};

/// As in the daemon, this many events are read and then applied.
const BATCH: usize = 32;

pub fn run(options: &Options) {
    if options.begin("accounting: pod event") {
        for quotas in [500, 5_000, 50_000] {
            let size = options.size(Size { quotas, ..LARGE });
            let micros = per_event(options, size, size.pods / 5, |_| {});
            println!("  {:>6} quotas, {} pods: {micros:.2} µs", size.quotas, size.pods);
        }
    }
    if options.begin("accounting: runtime") {
        let size = options.size(LARGE);
        let micros =
            per_event(options, size, 200, |state| assert!(!state.quota_tree().runtime("group-0").is_empty()));
        println!(
            "  a pod event, then one quota's runtime among {} siblings: {micros:.1} µs",
            size.quotas / 5
        );
    }
}

fn read(kind: Kind, text: &str) -> Change {
    Change::read(kind, &Json::parse(text).unwrap(), &Settings::default()).unwrap()
}

/// The microseconds that it takes to bind or unbind a random pod and then `ask`. Parsing is not counted.
fn per_event(options: &Options, size: Size, events: usize, ask: impl Fn(&State)) -> f64 {
    let mut state = State::new(Settings::default(), Time(0));
    for kind in Kind::ALL {
        size.objects(kind).for_each(|text| assert!(state.apply(read(kind, &text))));
    }
    let mut pods = Vec::from_iter(0..size.pods);
    fastrand::Rng::with_seed(0).shuffle(&mut pods);
    median((0..options.rounds(7)).map(|round| {
        let stage = Stage { pending: round % 2 == 0, ..Stage::default() };
        let change = |number: &usize| read(Kind::Pod, &size.pod(*number, stage, "", &Bulk::default()));
        let seconds = pods[..events].chunks(BATCH).map(|batch| {
            let changes = Vec::from_iter(batch.iter().map(change));
            let apply = |change| {
                assert!(state.apply(change), "an event must change its pod");
                ask(&state);
            };
            timed(|| changes.into_iter().for_each(apply)).0
        });
        seconds.sum::<f64>() * 1e6 / events as f64
    }))
}
