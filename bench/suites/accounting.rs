//! The quota tree, in this process.

use berthd_model::{Change, Json, Kind, Settings, State, Time};

use crate::generate::{Bulk, LARGE, Size};
use crate::{Options, median, timed};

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
        let change =
            |number: &usize| read(Kind::Pod, &size.pod(*number, round % 2 == 1, "", &Bulk::default()));
        let changes = Vec::from_iter(pods[..events].iter().map(change));
        let (seconds, ()) = timed(|| {
            for change in changes {
                assert!(state.apply(change), "an event must change its pod");
                ask(&state);
            }
        });
        seconds * 1e6 / events as f64
    }))
}
