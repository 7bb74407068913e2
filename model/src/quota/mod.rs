//! The quota tree and its accounting.
//!
//! ```text
//! pod ─> group (by label, else by namespace) ─> its owner's ledger ─> the parent's ledger ─> ...
//! ```
//!
//! `shape` keeps who is whose child, `ledger` the arithmetic of one quota, `pods` whose pod is whose,
//! and `runtime` hands capacity down on demand. A pod event touches one line a resource at each level
//! above its quota, and nothing beside it.

mod family;
mod ledger;
mod pods;
mod runtime;
mod shape;
mod share;

use std::sync::{Arc, OnceLock};

use imbl::{OrdMap, OrdSet};

pub use family::Family;
pub use ledger::{Figures, Flow, Line, Usage};
pub use pods::{Assignment, Group, GroupNames};
pub use shape::Link;

use crate::records::Quota;
use crate::{Accounting, Amount, Name, Object, ResourceList, ResourceMap, Resources, SharedMap};

/// The parent of the topmost quotas. It has no figures.
pub const ROOT: &str = "koordinator-root-quota";
/// The quota of system pods. It always exists, and stands apart from the tree.
pub const SYSTEM: &str = "koordinator-system-quota";
/// The quota of pods that have no other. It always exists, and stands apart from the tree.
pub const DEFAULT: &str = "koordinator-default-quota";

fn is_built_in(name: &str) -> bool {
    name == DEFAULT || name == SYSTEM
}

/// Every quota with its figures, kept up to date event by event.
#[derive(Clone, Debug)]
pub struct QuotaTree {
    settings: Arc<Accounting>,
    /// One for each name that is stored, built in, or named as a parent.
    accounts: SharedMap<Name, Arc<Account>>,
    /// The names that have figures.
    names: OrdSet<Name>,
    /// The quotas that bind each namespace, sorted.
    bindings: SharedMap<Name, Vec<Name>>,
    /// The quotas that head each tree.
    heads: OrdMap<Name, OrdSet<Name>>,
    /// Pods by the quota that their label names.
    labelled: SharedMap<Name, Arc<Group>>,
    /// Pods by namespace. All are counted here, but the sums are those of the unlabelled.
    namespaced: SharedMap<Name, Arc<Group>>,
    strays: GroupNames,
    capacity: ResourceMap<runtime::Capacity>,
    runtimes: runtime::Cache,
    /// Kept only once [`Self::note_writes`] is called.
    written: Option<OrdSet<Name>>,
}

/// Everything that is kept for one quota name.
#[derive(Clone, Debug, Default)]
pub struct Account {
    /// The objects of this name, oldest first. Only the first counts.
    objects: Vec<Arc<Object<Quota>>>,
    link: Link,
    lends: bool,
    ledger: ResourceMap<Line>,
    family: Family,
    /// Derived from the rest when a runtime is asked for, so that only a sibling that changed costs much.
    claims: OnceLock<ResourceMap<share::Claim>>,
}

impl QuotaTree {
    pub(crate) fn new(settings: Accounting) -> Self {
        let mut tree = Self {
            settings: Arc::new(settings),
            accounts: SharedMap::default(),
            names: OrdSet::new(),
            bindings: SharedMap::default(),
            heads: OrdMap::new(),
            labelled: SharedMap::default(),
            namespaced: SharedMap::default(),
            strays: GroupNames::default(),
            capacity: ResourceMap::new(),
            runtimes: runtime::Cache::default(),
            written: None,
        };
        for name in [DEFAULT, SYSTEM] {
            tree.put(&crate::Key::new("", name), None);
        }
        tree
    }

    /// The names of the quotas that have figures: all stored ones but [`ROOT`], and the two built in.
    pub fn names(&self) -> &OrdSet<Name> {
        &self.names
    }

    /// The account of a quota that has figures.
    pub fn account(&self, name: &str) -> Option<&Account> {
        self.accounts.get(name).map(Arc::as_ref).filter(|account| account.link != Link::None)
    }

    /// The stored quota of this name; the oldest if there are several.
    pub fn stored(&self, name: &str) -> Option<&Object<Quota>> {
        self.accounts.get(name)?.object()
    }

    /// The stored quotas that name this one as their parent, whether or not it exists.
    pub fn family(&self, name: &str) -> Option<&Family> {
        self.accounts.get(name).map(|account| &account.family).filter(|family| !family.is_empty())
    }

    /// The quotas that bind the namespace, sorted. The first gets its pods.
    pub fn binders(&self, namespace: &str) -> &[Name] {
        self.bindings.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// One figure of a quota; empty if there is no such quota.
    pub fn figure(&self, name: &str, figure: fn(&Figures) -> Amount) -> Resources {
        self.account(name).map(|account| account.figure(figure)).unwrap_or_default()
    }

    /// The sum of `guaranteed` over the stored children of `name`, which is not [`ROOT`].
    pub fn guaranteed_of_children(&self, name: &str) -> Resources {
        let Some(account) = self.accounts.get(name) else { return Resources::new() };
        let mut sum = account.ledger.map(|_, line| line.children.guaranteed);
        for child in &account.family.unlinked {
            sum.add_all(&self.figure(child, |figures| figures.guaranteed));
        }
        sum
    }

    /// The max of a quota. One that is built in takes it from the settings while it has no object.
    pub fn max(&self, name: &str) -> &ResourceList {
        match self.stored(name) {
            Some(quota) => &quota.max,
            None if name == DEFAULT => &self.settings.default_quota_max,
            None if name == SYSTEM => &self.settings.system_quota_max,
            None => const { &ResourceList::new() },
        }
    }

    /// Whether the two share their memory, which proves that no quota or figure differs.
    pub fn is(&self, other: &Self) -> bool {
        self.accounts.ptr_eq(&other.accounts)
            && self.capacity == other.capacity
            && Arc::ptr_eq(&self.settings, &other.settings)
    }

    pub(crate) fn note_writes(&mut self) {
        self.written.get_or_insert_default();
    }

    /// The names whose accounts were written to since [`crate::State::note_quota_writes`].
    pub fn written(&self) -> impl Iterator<Item = &Name> {
        self.written.iter().flatten()
    }

    fn note_write(&mut self, name: &Name) {
        if let Some(written) = &mut self.written {
            written.insert(name.clone());
        }
    }

    fn account_mut(&mut self, name: &Name) -> &mut Account {
        self.note_write(name);
        Account::edit(self.accounts.entry(name.clone()).or_default())
    }
}

impl Account {
    /// The one way to change an account.
    fn edit(shared: &mut Arc<Self>) -> &mut Self {
        let account = Arc::make_mut(shared);
        account.claims.take();
        account
    }

    /// The object that counts. A quota that is built in may have none.
    pub fn object(&self) -> Option<&Object<Quota>> {
        self.objects.first().map(Arc::as_ref)
    }

    /// Younger objects of the same name, which are ignored.
    pub fn duplicates(&self) -> &[Arc<Object<Quota>>] {
        self.objects.get(1..).unwrap_or_default()
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Whether others may use the part of its min that it does not.
    pub fn lends(&self) -> bool {
        self.lends
    }

    /// The terms that its figures are made of.
    pub fn ledger(&self) -> &ResourceMap<Line> {
        &self.ledger
    }

    /// One figure, for the resources that its max names and any other that is not zero.
    pub fn figure(&self, figure: fn(&Figures) -> Amount) -> Resources {
        let values =
            self.ledger.iter().map(|(resource, line)| (resource, line, figure(&line.figures(self.lends))));
        values
            .filter(|(_, line, value)| line.max.is_some() || *value != Amount::ZERO)
            .map(|(resource, _, value)| (resource.clone(), value))
            .collect()
    }

    /// Whether the two share their memory, which proves that nothing in them differs.
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
