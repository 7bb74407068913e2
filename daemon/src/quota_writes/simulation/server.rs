//! An API server that stores quotas and the Lease, and remembers every state that it went through.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use berthd_model::records::Quota;
use berthd_model::{Change, Key, Kind, Object, Record, State, StringMap};
use berthd_policy::policies::quota::flight::Mirrored;
use berthd_policy::policies::quota::{Action, Write};

use crate::quota_writes::world::Stamp;

pub struct Server {
    /// Shared by all kinds, as in etcd, so that a list's version is ahead of a quiet watch's.
    revision: Cell<u64>,
    /// The state after each quota event.
    history: RefCell<Vec<Mirrored>>,
    pub lease: RefCell<Option<(Stamp, String)>>,
}

impl Server {
    pub fn new(state: State) -> Self {
        let history = vec![Mirrored { state: state.into(), version: 1 }].into();
        Self { revision: Cell::new(1), history, lease: RefCell::default() }
    }

    pub fn next_revision(&self) -> u64 {
        self.revision.update(|revision| revision + 1);
        self.revision.get()
    }

    /// The state as of the last quota event, or of one that many before it.
    pub fn past(&self, events_ago: u64) -> Mirrored {
        let history = self.history.borrow();
        history[(history.len() - 1).saturating_sub(events_ago as usize)].clone()
    }

    pub fn present(&self) -> Mirrored {
        self.past(0)
    }

    pub fn list(&self) -> Mirrored {
        Mirrored { version: self.revision.get(), ..self.present() }
    }

    /// The first quota event after `version`.
    pub fn event_after(&self, version: u64) -> Option<Mirrored> {
        let history = self.history.borrow();
        history.get(history.partition_point(|event| event.version <= version)).cloned()
    }

    pub fn put_lease(&self, expected: Option<&Stamp>, text: String) -> Option<Stamp> {
        let mut lease = self.lease.borrow_mut();
        if lease.as_ref().map(|(stamp, _)| stamp) != expected {
            return None;
        }
        let resource_version = self.next_revision().to_string();
        let uid = expected.map_or(&resource_version, |stamp| &stamp.uid).clone();
        Some(lease.insert((Stamp { uid, resource_version }, text)).0.clone())
    }

    /// Stores a write unless its object has changed since the review. A finalizer holds up a deletion.
    pub fn commit(&self, write: &Write, finalizer: bool) -> bool {
        let state = self.present().state;
        let stored = state.tables().quotas.get(&write.key);
        if stored.map(|quota| &quota.resource_version) != write.action.old().map(|old| &old.resource_version)
        {
            return false;
        }
        let quota = match &write.action {
            Action::Delete { old } if old.terminating => return false,
            Action::Delete { old } => finalizer.then(|| Quota { terminating: true, ..(**old).clone() }),
            action => action.proposed().cloned(),
        };
        self.store(&write.key, quota);
        true
    }

    /// Writes without a review.
    pub fn store(&self, key: &Key, quota: Option<Quota>) {
        let (version, mut state) = (self.next_revision(), State::clone(&self.present().state));
        state.apply(match quota {
            Some(quota) => {
                let body = Quota { resource_version: version.to_string().into(), ..quota };
                Record::Quota(Arc::new(Object {
                    key: key.clone(),
                    labels: StringMap::default().into(),
                    body,
                }))
                .into()
            }
            None => Change::delete(Kind::Quota, key.clone()),
        });
        self.history.borrow_mut().push(Mirrored { state: state.into(), version });
    }
}
