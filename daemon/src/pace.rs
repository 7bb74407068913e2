//! Keeps bulk work to the time that the rest of the process leaves.
//!
//! A low priority is not enough where threads share a core. Admission sleeps between requests, and each time the
//! other thread takes a whole time slice, so it gets half of the core. `SCHED_IDLE` has no such fault, but on a busy
//! host it starves a thread that holds the state's lock.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// About a quarter of a millisecond's work.
const STEPS_AT_A_TIME: u32 = 12;

/// However busy the process is, the work goes on at a few thousand steps a second.
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

/// Paces the one thread that uses it.
#[derive(Default)]
pub struct Pace {
    steps: u32,
    /// The CPU time of all other threads, when the last pause began.
    others: Option<Duration>,
}

impl Pace {
    /// Counts a step. After every few it sleeps for a little longer than the other threads have run.
    pub fn step(&mut self) {
        self.steps = (self.steps + 1) % STEPS_AT_A_TIME;
        if self.steps == 0 {
            let used = |clock| Duration::try_from(clock_gettime(clock)).unwrap_or_default();
            let others = used(ClockId::ProcessCPUTime).saturating_sub(used(ClockId::ThreadCPUTime));
            let since = others.saturating_sub(self.others.replace(others).unwrap_or(others));
            // A sleep takes some 50 µs however short it is.
            if since > Duration::from_micros(20) {
                std::thread::sleep((since * 5 / 4).min(LONGEST_PAUSE));
            }
        }
    }
}
