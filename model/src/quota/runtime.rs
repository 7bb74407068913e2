//! What each quota may use right now.
//!
//! One pod or node can change every quota's runtime, and no admission rule needs it. So it is computed
//! when someone asks, one group of siblings at a time from the top, and remembered until the next change.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::share::{Claim, scale, share};
use super::{Account, DEFAULT, Line, Link, QuotaTree, ROOT, SYSTEM};
use crate::records::Node;
use crate::tally::Sign;
use crate::{Amount, Name, ResourceMap, Resources};

/// The sum of one resource over the nodes that list it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Capacity {
    amount: Amount,
    nodes: usize,
}

/// Quotas that share with each other.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Siblings {
    /// Those directly under the root, in one tree.
    Top(Name),
    Below(Name),
}

/// What each of some siblings gets.
#[derive(Debug)]
struct Shares {
    names: Vec<Name>,
    /// In the order of `names`.
    units: ResourceMap<Vec<i128>>,
}

/// The shares computed since the last change; `None` below a detached quota.
#[derive(Clone, Debug, Default)]
pub(super) struct Cache(OnceLock<Arc<Mutex<Computed>>>);

type Computed = foldhash::HashMap<Siblings, Option<Arc<Shares>>>;

impl Cache {
    pub fn clear(&mut self) {
        self.0.take();
    }
}

impl QuotaTree {
    pub(crate) fn count_node(&mut self, node: &Node, sign: Sign) {
        self.runtimes.clear();
        for (resource, amount) in node.capacity().iter().filter(|_| !node.terminating) {
            self.capacity.update(resource, |capacity| {
                capacity.amount += sign.of(*amount);
                sign.count(&mut capacity.nodes);
            });
        }
    }

    /// What the topmost quotas of a tree share. It can be negative.
    pub fn pool(&self, tree: &str) -> Resources {
        let head = |tree: &str| self.stored(self.heads.get(tree)?.get_min()?);
        let total =
            |tree: &str| head(tree).and_then(|head| head.total_resource.value()).map(|total| total.amounts());
        if self.settings.multi_quota_tree && !tree.is_empty() {
            return total(tree).unwrap_or_default();
        }
        let mut pool = self.capacity.map(|_, capacity| capacity.amount);
        for name in [DEFAULT, SYSTEM] {
            for (resource, used) in
                self.figure(name, |figures| figures.used).iter().filter(|(_, used)| **used > Amount::ZERO)
            {
                *pool.entry(resource) += -*used;
            }
        }
        for tree in self.heads.keys().filter(|_| self.settings.multi_quota_tree) {
            if let Some(total) =
                total(tree).filter(|_| head(tree).is_some_and(|head| !head.ignore_default_tree))
            {
                pool.merge(&total, |pool, total| pool - total);
            }
        }
        pool
    }

    /// What a quota may use right now; empty for one that is detached, or below one that is.
    pub fn runtime(&self, name: &str) -> Resources {
        if self.account(name).is_some_and(|account| account.link == Link::Apart) {
            return self.max(name).amounts();
        }
        let shares = self.siblings_of(name).and_then(|siblings| self.shares(&siblings));
        shares.and_then(|shares| self.share_of(name, &shares)).unwrap_or_default()
    }

    /// The children of `parent` that may have had another runtime in the tree `before`.
    pub fn shifted_since(&self, before: &Self, parent: &str) -> Vec<Name> {
        let Some(family) = self.family(parent) else { return Vec::new() };
        let groups = match parent {
            ROOT if self.settings.multi_quota_tree => {
                family.trees.iter().map(|(tree, _)| Siblings::Top(tree.clone())).collect()
            }
            ROOT => vec![Siblings::Top(Name::default())],
            _ => vec![Siblings::Below(parent.into())],
        };
        let shifted = |siblings| match (before.shares(siblings), self.shares(siblings)) {
            (Some(old), Some(new)) if old.names == new.names && old.units.keys().eq(new.units.keys()) => {
                let differs = |at: &usize| {
                    old.units.iter().zip(new.units.iter()).any(|((_, a), (_, b))| a[*at] != b[*at])
                };
                (0..new.names.len()).filter(differs).map(|at| new.names[at].clone()).collect()
            }
            (old, new) => new.or(old).map(|shares| shares.names.clone()).unwrap_or_default(),
        };
        groups.iter().flat_map(shifted).collect()
    }

    /// Shares out each group from the top down to this one, as far as that has not been done.
    fn shares(&self, wanted: &Siblings) -> Option<Arc<Shares>> {
        let mut computed = self.runtimes.0.get_or_init(Arc::default).lock();
        let mut missing = Vec::new();
        let mut next = Some(wanted.clone());
        while let Some(siblings) = next.filter(|siblings| !computed.contains_key(siblings)) {
            next = if let Siblings::Below(parent) = &siblings { self.siblings_of(parent) } else { None };
            missing.push(siblings);
        }
        for siblings in missing.into_iter().rev() {
            let pool = match &siblings {
                Siblings::Top(tree) => Some(self.pool(tree)),
                Siblings::Below(parent) => self
                    .siblings_of(parent)
                    .and_then(|above| self.share_of(parent, computed[&above].as_ref()?)),
            };
            let shares = pool.and_then(|pool| self.divide(&siblings, &pool)).map(Arc::new);
            computed.insert(siblings, shares);
        }
        computed[wanted].clone()
    }

    fn siblings_of(&self, name: &str) -> Option<Siblings> {
        self.siblings_at(self.account(name)?)
    }

    fn siblings_at(&self, account: &Account) -> Option<Siblings> {
        match &account.link {
            Link::Top if self.settings.multi_quota_tree => {
                Some(Siblings::Top(account.object()?.tree.clone()))
            }
            Link::Top => Some(Siblings::Top(Name::default())),
            Link::Below(parent) => Some(Siblings::Below(parent.clone())),
            _ => None,
        }
    }

    fn share_of(&self, name: &str, shares: &Shares) -> Option<Resources> {
        let at = shares.names.binary_search_by(|sibling| sibling.as_str().cmp(name)).ok()?;
        Some(self.max(name).map(|resource, _| {
            let units = shares.units.get(resource).map_or(0, |units| units[at]);
            if resource == "cpu" { Amount::from_millis(units) } else { Amount::from_units(units) }
        }))
    }

    fn divide(&self, siblings: &Siblings, pool: &Resources) -> Option<Shares> {
        let parent = if let Siblings::Below(parent) = siblings { parent } else { ROOT };
        let family = self.family(parent)?;
        let mut members = Vec::with_capacity(family.len());
        for name in &family.names {
            let account = &self.accounts[name];
            if matches!(account.link, Link::Below(_)) || self.siblings_at(account).as_ref() == Some(siblings)
            {
                members.push((name, self.claims(account)));
            }
        }
        let divide = |resource: &Name| {
            let mut claims: Vec<Claim> = members.iter().map(|(_, claims)| claims.of(resource)).collect();
            let total = whole(resource, pool.of(resource));
            if self.settings.enable_min_quota_scale && pool.contains(resource) {
                scale(&mut claims, total);
            }
            share(&claims, total)
        };
        Some(Shares {
            units: family.max_keys.iter().map(|(resource, _)| (resource.clone(), divide(resource))).collect(),
            names: members.iter().map(|(name, _)| (*name).clone()).collect(),
        })
    }

    fn claims<'a>(&self, account: &'a Account) -> &'a ResourceMap<Claim> {
        let claim = |resource: &Name, line: &Line| {
            let (figures, units) = (line.figures(account.lends), |amount| whole(resource, amount));
            Claim {
                min: units(line.min),
                guaranteed: self.settings.guarantee_usage.then(|| units(figures.guaranteed)),
                capped: units(figures.capped),
                weight: account.object().map_or(0, |quota| units(quota.weight().of(resource).amount())),
                lends: account.lends,
            }
        };
        account.claims.get_or_init(|| account.ledger.map(claim))
    }
}

/// In the units that are shared out.
fn whole(resource: &str, amount: Amount) -> i128 {
    if resource == "cpu" { amount.millis() } else { amount.units() }
}
