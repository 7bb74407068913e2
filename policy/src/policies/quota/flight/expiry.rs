//! When a write that never settles may be forgotten.
//!
//! Age alone is not enough: the write may have landed where a lagging mirror cannot see it. It takes a
//! consistent list that began after the write's last chance. Times are those of one replica's monotonic
//! clock, from any start, so no two clocks are ever compared.

use std::time::Duration;

use super::{Entry, EntryId, InFlight};

/// No write is stored later than this after it was allowed. The API server gives a request 60s.
pub const LIFETIME: Duration = Duration::from_secs(70);

/// What one replica knows about the age of the entries.
#[derive(Debug, Default)]
pub struct Expiry {
    /// When each entry's last chance to land ends.
    ends: foldhash::HashMap<EntryId, Duration>,
    /// When the latest list that the mirror shows began.
    listed: Duration,
}

impl Expiry {
    /// Notes what the Lease has just been seen to hold.
    pub fn observe(&mut self, list: &InFlight, now: Duration) {
        let end = |id| self.ends.get(id).copied().unwrap_or(now + LIFETIME);
        self.ends = list.entries().iter().map(|entry| (entry.id().clone(), end(entry.id()))).collect();
    }

    /// Whether a list that began now would let one of these entries go.
    pub fn wants_list(&self, list: &InFlight, now: Duration) -> bool {
        let mut ends = list.entries().iter().filter_map(|entry| self.ends.get(entry.id()));
        ends.any(|end| self.listed < *end && *end <= now)
    }

    /// Notes that the mirror shows a list which began at `begun`.
    pub fn listed(&mut self, begun: Duration) {
        self.listed = begun;
    }

    /// The next moment after `now` at which an entry's time is up.
    pub fn next_after(&self, now: Duration) -> Option<Duration> {
        self.ends.values().copied().filter(|end| *end > now).min()
    }

    pub(super) fn is_expired(&self, entry: &Entry) -> bool {
        self.ends.get(entry.id()).is_some_and(|end| *end <= self.listed)
    }
}
