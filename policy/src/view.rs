//! A policy's window on the state. It notes what was read and what was missing, so that the daemon can
//! refuse to answer from a stale kind, and can ask the API server for an object that is milliseconds old.

use berthd_model::records::{Namespace, PriorityClass};
use berthd_model::{Kind, KindSet, Name, Object, State};

/// Something that a decision needed and the mirror did not have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Miss {
    Namespace(Name),
    PriorityClass(Name),
    /// Any object of these kinds in a namespace.
    Within(KindSet, Name),
    /// The parent of a new quota.
    Quota(Name),
}

impl Miss {
    pub fn within(kinds: &[Kind], namespace: &str) -> Self {
        Self::Within(kinds.iter().copied().collect(), namespace.into())
    }
}

/// Read access to a [`State`], which may have proposed objects laid over the real ones.
#[derive(Clone, Debug)]
pub struct View<'a> {
    state: &'a State,
    pub(crate) reads: KindSet,
    pub(crate) misses: Vec<Miss>,
}

impl<'a> View<'a> {
    pub fn new(state: &'a State) -> Self {
        Self { state, reads: KindSet::default(), misses: Vec::new() }
    }

    /// The state, for a decision that depends on `kinds`.
    pub fn read(&mut self, kinds: &[Kind]) -> &'a State {
        self.reads = kinds.iter().copied().fold(self.reads, KindSet::with);
        self.state
    }

    /// Notes that the decision might be another if the API server were asked.
    pub fn miss(&mut self, miss: Miss) {
        if !self.misses.contains(&miss) {
            self.misses.push(miss);
        }
    }

    /// A Namespace that the decision needs.
    pub fn namespace(&mut self, name: &str) -> Option<&'a Object<Namespace>> {
        let found = self.read(&[Kind::Namespace]).namespace(name);
        if found.is_none() {
            self.miss(Miss::Namespace(name.into()));
        }
        found
    }

    /// A PriorityClass that the decision needs.
    pub fn priority_class(&mut self, name: &str) -> Option<&'a Object<PriorityClass>> {
        let found = self.read(&[Kind::PriorityClass]).priority_class(name);
        if found.is_none() {
            self.miss(Miss::PriorityClass(name.into()));
        }
        found
    }

    /// The kinds that were read.
    pub fn reads(&self) -> KindSet {
        self.reads
    }

    pub fn misses(&self) -> &[Miss] {
        &self.misses
    }
}
