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
            let [whole, record] = per_event(options, size, size.pods / 5, |_| {});
            let (quotas, accounting) = (size.quotas, whole - record);
            println!(
                "  {quotas:>6} quotas: {whole:.2} µs, {accounting:.2} of them on top of replacing its record"
            );
        }
    }
    if options.begin("accounting: runtime") {
        let size = options.size(LARGE);
        let [micros, _] =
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

/// The microseconds that it takes to bind or unbind a random pod and then `ask`, and those of an event that changes
/// nothing. Parsing is not counted.
fn per_event(options: &Options, size: Size, events: usize, ask: impl Fn(&State)) -> [f64; 2] {
    let mut state = State::new(Settings::default(), Time(0));
    for kind in Kind::ALL {
        size.objects(kind).for_each(|text| assert!(state.apply(read(kind, &text))));
    }
    let mut pods = Vec::from_iter(0..size.pods);
    fastrand::Rng::with_seed(0).shuffle(&mut pods);
    let mut run = |pods: &[usize], pending: bool, changes_it: bool| {
        let stage = Stage { pending, ..Stage::default() };
        let change = |number: &usize| read(Kind::Pod, &size.pod(*number, stage, "", &Bulk::default()));
        let seconds = pods.chunks(BATCH).map(|batch| {
            let changes = Vec::from_iter(batch.iter().map(change));
            let apply = |change| {
                assert_eq!(state.apply(change), changes_it);
                ask(&state);
            };
            timed(|| changes.into_iter().for_each(apply)).0
        });
        seconds.sum::<f64>() * 1e6 / events as f64
    };
    let round =
        |round| [run(&pods[..events], round % 2 == 0, true), run(&pods[pods.len() - events..], false, false)];
    let rounds = Vec::from_iter((0..options.rounds(9)).map(round));
    [0, 1].map(|at| median(rounds.iter().map(|round| round[at])))
}
