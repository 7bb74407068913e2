//! Quota writes in flight: those that some replica allowed and that the mirror has not seen land.
//!
//! The replicas keep one [`InFlight`] list in a Lease. It has a version, and every write that was allowed
//! either shows in a mirror of that version, or is listed, or can no longer land. So a write that passes
//! against such a mirror and whatever the list may make of it is safe. `docs/quota-writes.md` has the
//! whole protocol; this is the part that needs no network and no clock.

mod entry;
mod expiry;

use std::fmt;
use std::sync::Arc;

use berthd_model::State;
use serde::{Deserialize, Serialize};

pub use entry::{Entry, EntryId};
pub use expiry::{Expiry, LIFETIME};

use super::{Pending, Settings, Verdict, Write, judge, rules};
use crate::Denial;

/// An object's annotations may hold 256 KiB in all.
pub const MAX_BYTES: usize = 200 * 1024;

/// A client that keeps retrying a write that fails later on must not fill the list for everyone.
pub const MAX_ENTRIES_A_NAME: usize = 10;

/// kubectl retries ten times, so these pauses together outlast an entry's [`LIFETIME`].
const RETRY_AFTER_SECONDS: u32 = 8;

/// A state whose quotas are exactly those that the cluster had at one resourceVersion.
#[derive(Clone, Debug)]
pub struct Mirrored {
    pub state: Arc<State>,
    pub version: u64,
}

impl Mirrored {
    /// Whether a finalizer holds some quota. That one can go at any moment, and no entry tells.
    pub fn has_terminating_quota(&self) -> bool {
        self.state.tables().quotas.values().any(|quota| quota.terminating)
    }
}

/// The list in the Lease. It displays as the annotation's text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InFlight {
    /// The version that a mirror must have reached to make up for the entries that were taken out.
    version: u64,
    writes: Vec<Entry>,
}

impl InFlight {
    /// Reads the annotation's text.
    pub fn parse(text: &str) -> Result<Self, serde_json::Error> {
        serde_json::from_str(text)
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn entries(&self) -> &[Entry] {
        &self.writes
    }

    /// What is still in flight for `mirror`, which must have caught up to this list's version.
    pub fn left_by(&self, mirror: &Mirrored) -> Self {
        let unsettled = self.writes.iter().filter(|entry| !entry.is_settled(mirror));
        Self { version: mirror.version, writes: unsettled.cloned().collect() }
    }

    /// Takes out the writes that can no longer land.
    pub fn expire(&mut self, expiry: &Expiry) {
        self.writes.retain(|entry| !expiry.is_expired(entry));
    }

    /// Judges a write against the worst that the entries can make of `state`. A denial is a rule's own
    /// if `state` alone breaks that rule, and otherwise asks the client to come again.
    pub fn judge(&self, settings: &Settings, state: &State, write: &Write) -> Verdict {
        let pending: Vec<Pending<'_>> = self.writes.iter().map(Entry::pending).collect();
        let with_first = |count: usize| judge(settings, state, &pending[..count], write);
        let worst = with_first(pending.len());
        let Some(broken) = &worst.denial else {
            return Verdict { denial: self.lack_of_room(write), ..worst };
        };
        let alone = with_first(0);
        if alone.denial.is_some() {
            return alone;
        }
        // More entries never help, so the one that tips the balance can be found by halving.
        let counts: Vec<usize> = (1..pending.len()).collect();
        let culprit = &self.writes[counts.partition_point(|count| with_first(*count).denial.is_none())];
        let denial = come_again(format_args!(
            "the {culprit} was allowed and may still be stored, and then {} could apply: {}",
            broken.rule, broken.message
        ));
        Verdict { denial: Some(denial), ..worst }
    }

    /// Like [`Self::judge`], and lists the write if it passes and can change the tree.
    pub fn admit(&mut self, settings: &Settings, state: &State, write: &Write, id: EntryId) -> Verdict {
        let verdict = self.judge(settings, state, write);
        if verdict.denial.is_none() {
            self.writes.extend(Entry::of(write, id));
        }
        verdict
    }

    fn lack_of_room(&self, write: &Write) -> Option<Denial> {
        let new = Entry::of(write, EntryId::default())?;
        let rivals = self.writes.iter().filter(|entry| entry.key().name == write.key.name).count();
        if rivals >= MAX_ENTRIES_A_NAME {
            return Some(come_again(format_args!(
                "{rivals} earlier writes of this quota were allowed and have not been stored; see whether \
                 something after berthd refuses them"
            )));
        }
        // Room for the version, the brackets and a comma an entry.
        let bytes = 64 + self.writes.iter().chain([&new]).map(|entry| entry.bytes() + 1).sum::<usize>();
        (bytes > MAX_BYTES).then(|| {
            come_again(format_args!(
                "with this write's {} bytes, those in flight would take {bytes}, above the limit of {MAX_BYTES}",
                new.bytes()
            ))
        })
    }
}

fn come_again(cause: fmt::Arguments<'_>) -> Denial {
    let message = format!("{cause}. Try again: a write that is never stored is forgotten within 90s");
    Denial { retry_after_seconds: Some(RETRY_AFTER_SECONDS), ..rules::WRITE_PENDING.denial(message) }
}

impl fmt::Display for InFlight {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
