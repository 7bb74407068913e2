//! Sharing a core with admission.

use std::time::Duration;

/// About a quarter of a millisecond's work.
const OBJECTS_AT_A_TIME: u32 = 12;

/// Breaks a long run of reading up. A thread of low priority gets a core seldom, but then keeps it for a whole time
/// slice, which is the time of a hundred reviews. `yield_now` would starve it on a busy host.
#[derive(Default)]
pub(super) struct Pace(u32);

impl Pace {
    /// Counts an object, and now and then takes the shortest sleep there is.
    pub fn step(&mut self) {
        self.0 = (self.0 + 1) % OBJECTS_AT_A_TIME;
        if self.0 == 0 {
            std::thread::sleep(Duration::from_nanos(1));
        }
    }
}
