//! Which colocation profiles can match a pod, without trying them all.

use std::sync::{Arc, OnceLock};

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use crate::records::Profile;
use crate::selector::Operator;
use crate::{LabelSource, Name, Object, Selector, StringMap, Table};

/// The profiles, indexed at first use so that loading many costs one build.
#[derive(Clone, Debug, Default)]
pub struct Profiles {
    table: Table<Profile>,
    index: Arc<OnceLock<Index>>,
}

#[derive(Debug)]
struct Index {
    /// In order of name. The sieves number profiles by their place here.
    profiles: Vec<Arc<Object<Profile>>>,
    by_pod: Sieve,
    by_namespace: Sieve,
}

impl Profiles {
    pub(crate) fn of(table: Table<Profile>) -> Self {
        Self { table, index: Arc::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// In order of name, the profiles that these labels do not rule out. It may include some that fail
    /// on a closer look. Labels of a Namespace that is not known rule out nothing.
    pub fn candidates<'p, L: LabelSource>(
        &'p self,
        namespace: Option<&StringMap>,
        pod: &L,
    ) -> impl Iterator<Item = &'p Object<Profile>> + use<'p, L> {
        let index = self.index.get_or_init(|| {
            let profiles: Vec<_> = self.table.values().cloned().collect();
            Index {
                by_pod: Sieve::new(profiles.iter().map(|profile| &profile.selector)),
                by_namespace: Sieve::new(profiles.iter().map(|profile| &profile.namespace_selector)),
                profiles,
            }
        });
        let mut possible = index.by_pod.pass(pod);
        if let Some(labels) = namespace {
            possible &= index.by_namespace.pass(labels);
        }
        possible.into_ones().map(|at| &*index.profiles[at])
    }
}

/// Files each selector under one label that it requires: the one that the fewest others share.
#[derive(Debug)]
struct Sieve {
    /// The selectors that require no particular label.
    always: FixedBitSet,
    by_label: HashMap<Name, HashMap<Name, FixedBitSet>>,
}

impl Sieve {
    fn new<'s>(selectors: impl ExactSizeIterator<Item = &'s Selector> + Clone) -> Self {
        let required = |selector: &'s Selector| {
            selector.terms.iter().filter(|term| selector.invalid.is_none() && term.operator == Operator::In)
        };
        let mut popularity: HashMap<(&Name, &[Name]), usize> = HashMap::default();
        for term in selectors.clone().flat_map(required) {
            *popularity.entry((&term.key, &term.values)).or_default() += 1;
        }
        let none = FixedBitSet::with_capacity(selectors.len());
        let mut sieve = Self { always: none.clone(), by_label: HashMap::default() };
        for (at, selector) in selectors.enumerate() {
            let Some(term) = required(selector).min_by_key(|term| popularity[&(&term.key, &*term.values)])
            else {
                sieve.always.insert(at);
                continue;
            };
            let by_value = sieve.by_label.entry(term.key.clone()).or_default();
            for value in &term.values {
                by_value.entry(value.clone()).or_insert_with(|| none.clone()).insert(at);
            }
        }
        sieve
    }

    fn pass(&self, labels: &impl LabelSource) -> FixedBitSet {
        let mut passed = self.always.clone();
        for selectors in labels.labels().filter_map(|(key, value)| self.by_label.get(key)?.get(value)) {
            passed |= selectors;
        }
        passed
    }
}
