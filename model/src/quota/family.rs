//! What admission needs to know about a quota's children, without visiting them.

use imbl::OrdSet;

use crate::records::Quota;
use crate::tally::Sign;
use crate::{Name, Object, Resources, Tally};

/// Sums and counts over the stored quotas that name one parent.
#[derive(Clone, Debug, Default)]
pub struct Family {
    pub names: OrdSet<Name>,
    /// The sum of their mins.
    pub min: Resources,
    /// How many have each tree id.
    pub trees: Tally,
    /// How many name each resource in their max.
    pub max_keys: Tally,
    /// How many name each resource in their min.
    pub min_keys: Tally,
    /// How many live in each namespace.
    pub namespaces: Tally,
    /// Those whose figures do not flow into the parent's.
    pub(super) unlinked: OrdSet<Name>,
}

impl Family {
    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub(super) fn count(&mut self, child: &Object<Quota>, sign: Sign) {
        sign.membership(&mut self.names, child.key.name.clone());
        self.trees.count(&child.tree, sign);
        self.namespaces.count(&child.key.namespace, sign);
        child.max.keys().for_each(|resource| self.max_keys.count(resource, sign));
        for (resource, min) in child.min.iter() {
            self.min_keys.count(resource, sign);
            self.min.update(resource, |sum| *sum += sign.of(min.amount()));
        }
    }
}
