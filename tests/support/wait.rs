//! Waiting for a condition.

use std::fmt::Debug;
use std::time::{Duration, Instant};

/// Only a failing test waits this long, so it is generous towards a busy machine.
const PATIENCE: Duration = Duration::from_secs(90);

/// Waits until `condition` holds. `what` completes "timed out waiting for ...".
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    eventually_some(what, || condition().then_some(()));
}

/// Waits until `attempt` gives a value, and returns it.
#[track_caller]
pub fn eventually_some<T>(what: &str, attempt: impl FnMut() -> Option<T>) -> T {
    match poll(attempt) {
        Some(value) => value,
        None => panic!("timed out waiting for {what}"),
    }
}

/// Waits until `actual` gives `expected`. A failure shows the last value seen.
#[track_caller]
pub fn eventually_eq<A, E>(what: &str, expected: E, mut actual: impl FnMut() -> A)
where
    A: PartialEq<E> + Debug,
    E: Debug,
{
    let mut last = None;
    if poll(|| (*last.insert(actual()) == expected).then_some(())).is_none() {
        panic!("timed out waiting for {what} to be {expected:?}; it is {:?}", last.unwrap());
    }
}

fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(value) = attempt() {
            return Some(value);
        }
        std::thread::sleep(
            (start.elapsed() / 20).clamp(Duration::from_millis(2), Duration::from_millis(200)),
        );
    }
    None
}
