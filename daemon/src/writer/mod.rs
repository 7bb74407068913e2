//! The one way in which a cluster's changes reach `State` and the disk.
//!
//! ```text
//! watches ─> Writer ─> State
//!               └────> Journal ─> the disk thread ─> Store
//! ```
//!
//! Nothing here waits for the disk. `State` and the journal change under one lock, so the disk thread
//! always gets a snapshot together with the checkpoints that describe exactly that snapshot.

mod disk;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use berthd_model::{Change, Health, Kind, Mirror, Phase, Settings, State, Time};
use berthd_store::Checkpoint;
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;

pub(crate) use disk::Disk;

/// How many changes are applied in one hold of the state's lock, during which admission waits.
pub(crate) const BATCH: usize = 32;

/// Past this many unwritten changes of a kind they are dropped, and the kind is stored anew from `State`.
/// That bounds memory while the disk is slow. It is more than arrive while the largest kind is stored anew,
/// or that would never end.
const MAX_PENDING: usize = 32_768;

/// The present, at the resolution of `State`'s clock.
pub(crate) fn now() -> Time {
    SystemTime::now().into()
}

/// Applies changes to the mirror and notes them for the disk thread.
pub(crate) struct Writer {
    mirror: Mirror,
    journal: Mutex<Journal>,
    /// Wakes the disk thread.
    work: Condvar,
    deadline_moved: Notify,
}

/// What the disk thread has yet to write.
#[derive(Default)]
struct Journal {
    kinds: BTreeMap<Kind, Pending>,
    /// Something has changed that must be on disk within a second; a checkpoint alone can wait.
    urgent: bool,
    closing: bool,
}

#[derive(Default)]
struct Pending {
    /// What `State` shows. It has none while it mixes an older copy with the pages of a list.
    checkpoint: Option<Checkpoint>,
    /// What leads from the stored entries to those of `State`; `None` if that is not known.
    changes: Option<Vec<Change>>,
    /// The stored entries must go even if no new ones come.
    disowned: bool,
}

impl Writer {
    pub fn new(mirror: Mirror) -> Arc<Self> {
        Arc::new(Self {
            mirror,
            journal: Mutex::default(),
            work: Condvar::new(),
            deadline_moved: Notify::new(),
        })
    }

    pub fn snapshot(&self) -> Arc<State> {
        self.mirror.snapshot()
    }

    /// The moment of the cluster that `State` shows of a kind, if it holds a whole copy.
    pub fn checkpoint(&self, kind: Kind) -> Option<Checkpoint> {
        self.journal.lock().kinds.get(&kind)?.checkpoint.clone()
    }

    /// The state and a kind's version, unless the state mixes an older copy with the pages of a list.
    pub fn whole_copy(&self, kind: Kind) -> Option<(Arc<State>, u64)> {
        let journal = self.journal.lock();
        Some((self.snapshot(), journal.kinds.get(&kind)?.checkpoint.as_ref()?.version))
    }

    /// Applies part of a list. Nothing of the kind is stored until [`Self::reach`] says that it is whole.
    pub fn apply_listed(&self, kind: Kind, changes: Vec<Change>) {
        self.apply(kind, changes, None, |_| {});
    }

    /// Applies the changes after which the kind is current as of `checkpoint`.
    pub fn reach(&self, kind: Kind, changes: Vec<Change>, checkpoint: &Checkpoint, phase: Phase) {
        self.apply(kind, changes, Some(checkpoint.clone()), |health| *health = health_at(checkpoint, phase));
    }

    /// Records how a kind's watch is doing.
    pub fn set_health(&self, kind: Kind, change: impl FnOnce(&mut Health)) {
        self.update(|state| change(state.health_mut(kind)));
    }

    /// Removes a kind from memory and from the disk.
    pub fn forget(&self, kind: Kind, phase: Phase) {
        self.set_health(kind, |health| *health = Health { phase, ..Health::default() });
        self.journal.lock().kinds.insert(kind, Pending { disowned: true, ..Pending::default() });
        let keys: Vec<_> = self.snapshot().keys(kind).collect();
        for keys in keys.chunks(BATCH) {
            self.apply_listed(kind, keys.iter().map(|key| Change::delete(kind, key.clone())).collect());
        }
    }

    /// Derives all figures anew under other settings. Readers see the old ones meanwhile.
    pub fn reconfigure(&self, settings: &Settings) {
        let _only_writer = self.journal.lock();
        let state = self.snapshot();
        if state.settings() != settings {
            self.mirror.replace(state.reconfigured(settings.clone()));
            self.deadline_moved.notify_one();
        }
    }

    /// Keeps the figures right that change by the clock alone. It sleeps while there are none.
    pub async fn keep_time(&self) {
        loop {
            let deadline = self.update(|state| state.next_deadline());
            // The wall clock can jump, so no sleep is long.
            let pause = Duration::from_secs(deadline.map_or(0, |deadline| deadline.since(now()).min(60)));
            tokio::select! {
                () = self.deadline_moved.notified() => {}
                () = tokio::time::sleep(pause), if deadline.is_some() => {}
            }
        }
    }

    fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let _only_writer = self.journal.lock();
        self.update_state(change)
    }

    /// The caller holds the journal's lock.
    fn update_state<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let now = now();
        self.mirror.update(|state| {
            state.advance(now);
            let deadline = state.next_deadline();
            let result = change(state);
            if state.next_deadline() != deadline {
                self.deadline_moved.notify_one();
            }
            result
        })
    }

    fn apply(
        &self,
        kind: Kind,
        mut changes: Vec<Change>,
        checkpoint: Option<Checkpoint>,
        set_health: impl FnOnce(&mut Health),
    ) {
        let mut journal = self.journal.lock();
        self.update_state(|state| {
            changes.retain(|change| state.apply(change.clone()));
            set_health(state.health_mut(kind));
        });
        let pending = journal.kinds.entry(kind).or_default();
        let urgent = checkpoint.is_some() && (!changes.is_empty() || pending.checkpoint.is_none());
        pending.checkpoint = checkpoint;
        pending.changes.take_if(|pending| pending.len() + changes.len() > MAX_PENDING);
        if let Some(pending) = &mut pending.changes {
            pending.append(&mut changes);
        }
        if urgent && !std::mem::replace(&mut journal.urgent, true) {
            self.work.notify_one();
        }
    }
}

fn health_at(checkpoint: &Checkpoint, phase: Phase) -> Health {
    let version = (checkpoint.version > 0).then(|| checkpoint.version.to_string());
    Health { phase, version, last_contact: Some(checkpoint.contact), error: None }
}
