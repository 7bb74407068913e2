//! Shapes that only get in without admission must neither hang the writer nor overflow its stack.

use berthd_model::quota::{Link, ROOT};
use berthd_model::records::keys;
use berthd_model::{Amount, Change, Key, Kind, Settings, State};
use fastrand::Rng;
use serde_json::json;

use crate::support::{START, change};

const DEPTH: usize = 10_000;

fn name(level: usize) -> String {
    format!("q{level}")
}

fn quota(level: usize, parent: &str) -> Change {
    let metadata = json!({"name": name(level), "labels": {keys::PARENT: parent}});
    let quota = json!({"metadata": metadata, "spec": {"min": {"cpu": 1}, "max": {"cpu": 8}}});
    change(Kind::Quota, &quota, &Settings::default())
}

/// Each level below the one before, the first below `top`, and a pod of 3 CPUs in the last.
fn chain(levels: impl IntoIterator<Item = usize>, top: &str) -> State {
    let mut state = State::new(Settings::default(), START);
    for level in levels {
        state.apply(quota(level, &level.checked_sub(1).map_or(top.to_owned(), name)));
    }
    let pod = json!({
        "metadata": {"name": "pod", "labels": {keys::NAME: name(DEPTH - 1)}},
        "spec": {"nodeName": "node", "containers": [{"resources": {"requests": {"cpu": 3}}}]},
    });
    let node = json!({"metadata": {"name": "node"}, "status": {"allocatable": {"cpu": 2}}});
    state.apply(change(Kind::Pod, &pod, state.settings()));
    state.apply(change(Kind::Node, &node, state.settings()));
    state
}

fn shuffled() -> Vec<usize> {
    let mut levels = Vec::from_iter(0..DEPTH);
    Rng::with_seed(1).shuffle(&mut levels);
    levels
}

#[track_caller]
fn assert_flows_both_ways(state: &State) {
    let tree = state.quota_tree();
    assert_eq!(tree.figure(&name(0), |figures| figures.guaranteed).of("cpu"), Amount::from_units(3));
    assert_eq!(tree.runtime(&name(DEPTH - 1)).of("cpu"), Amount::from_units(2));
}

#[test]
fn a_chain_can_arrive_from_the_top() {
    assert_flows_both_ways(&chain(0..DEPTH, ROOT));
}

#[test]
fn a_chain_can_arrive_from_the_bottom() {
    assert_flows_both_ways(&chain((0..DEPTH).rev(), ROOT));
}

#[test]
fn a_chain_can_arrive_in_any_order() {
    assert_flows_both_ways(&chain(shuffled(), ROOT));
}

#[test]
fn a_long_cycle_is_detached_until_it_is_opened() {
    let mut state = chain(shuffled(), &name(DEPTH - 1));
    let tree = state.quota_tree();
    assert!((0..DEPTH).all(|level| *tree.account(&name(level)).unwrap().link() == Link::Cycle));
    assert_eq!(tree.figure(&name(0), |figures| figures.used).of("cpu"), Amount::ZERO);
    assert!(tree.runtime(&name(DEPTH - 1)).is_empty());

    state.apply(quota(0, ROOT));
    assert_flows_both_ways(&state);

    state.apply(quota(0, &name(DEPTH - 1)));
    state.apply(Change::delete(Kind::Quota, Key::new("default", &name(0))));
    assert_eq!(state.quota_tree().figure(&name(1), |figures| figures.used).of("cpu"), Amount::from_units(3));
}
