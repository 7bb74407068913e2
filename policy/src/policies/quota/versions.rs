//! The tree as one write may find it: the mirror, and beside it every version that a write in flight
//! would leave. A pending write adds a possibility and takes none away, as it may never land.

use std::collections::BTreeMap;
use std::ops::Sub;

use berthd_model::quota::{Family, QuotaTree};
use berthd_model::records::Quota;
use berthd_model::{Key, Name, Resources};

/// A write that was allowed, and may or may not land.
#[derive(Clone, Copy, Debug)]
pub struct Pending<'a> {
    pub key: &'a Key,
    /// What it would leave; nothing if it deletes.
    pub quota: Option<&'a Quota>,
}

pub(super) struct Versions<'a> {
    pub tree: &'a QuotaTree,
    pending: BTreeMap<&'a str, Vec<Pending<'a>>>,
}

impl<'a> Versions<'a> {
    /// Writes to `own` are left out: the API server lets only one of two rival writes to an object land.
    pub fn new(tree: &'a QuotaTree, pending: &[Pending<'a>], own: &Key) -> Self {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for write in pending.iter().filter(|write| write.key != own) {
            by_name.entry(write.key.name.as_str()).or_default().push(*write);
        }
        Self { tree, pending: by_name }
    }

    pub fn stored(&self, name: &str) -> Option<&'a Quota> {
        self.tree.stored(name).map(|quota| &quota.body)
    }

    /// Everything that the quota of this name may turn out to be, the mirror's version first.
    pub fn of(&self, name: &str) -> impl Iterator<Item = Option<&'a Quota>> {
        let pending = self.pending.get(name).into_iter().flatten().map(|write| write.quota);
        [self.stored(name)].into_iter().chain(pending)
    }

    /// The quotas that pending writes would leave.
    pub fn proposed(&self) -> impl Iterator<Item = (&'a Key, &'a Quota)> {
        self.pending.values().flatten().filter_map(|write| Some((write.key, write.quota?)))
    }

    /// The children of `parent` that the mirror holds.
    pub fn family(&self, parent: &str) -> Option<&'a Family> {
        self.tree.family(parent)
    }

    /// The children of `parent` that pending writes would leave.
    pub fn proposed_children(&self, parent: &str) -> impl Iterator<Item = (&'a Key, &'a Quota)> {
        self.proposed().filter(move |(_, quota)| quota.parent == parent)
    }

    /// The most that the mins of the children of `parent` can add up to, `except` one.
    pub fn min_of_children(&self, parent: &str, except: Option<&Name>) -> Resources {
        let share = |quota: Option<&Quota>| {
            quota.filter(|quota| quota.parent == parent).map(|quota| quota.min.amounts()).unwrap_or_default()
        };
        let mut sum = self.family(parent).map(|family| family.min.clone()).unwrap_or_default();
        if let Some(name) = except {
            sum.merge(&share(self.stored(name)), Sub::sub);
        }
        for (name, writes) in
            self.pending.iter().filter(|(name, _)| except.is_none_or(|except| except != *name))
        {
            let stored = share(self.stored(name));
            let mut most_added = Resources::new();
            for write in writes {
                let mut added = share(write.quota);
                added.merge(&stored, Sub::sub);
                most_added.raise_to(&added);
            }
            sum.add_all(&most_added);
        }
        sum
    }

    /// Whether a pending write may change the tree of this id.
    pub fn is_changing(&self, tree: &str) -> bool {
        self.pending.keys().flat_map(|name| self.of(name)).flatten().any(|quota| quota.tree == tree)
    }
}
