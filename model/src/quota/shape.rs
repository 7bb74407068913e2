//! Who is whose child, as quotas come, go and move. Objects can be stored without admission, so any
//! shape must be borne: orphans, cycles, two quotas of one name.

use std::sync::Arc;

use super::ledger::Posting;
use super::{Line, QuotaTree, ROOT, Usage, is_built_in};
use crate::records::Quota;
use crate::tally::Sign;
use crate::{Key, Name, Object};

/// How a quota's figures relate to its parent's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Link {
    /// The name has no figures.
    #[default]
    None,
    /// Directly under the root: it shares its tree's pool.
    Top,
    /// Its figures flow into this parent's.
    Below(Name),
    /// Built in, with neither parent nor children.
    Apart,
    /// Detached: its parent is not stored, or is built in.
    Orphan,
    /// Detached: it is its own ancestor.
    Cycle,
    /// Detached: its parent is in another tree.
    OtherTree,
}

impl Link {
    /// Why the quota is cut off from its parent, if it is.
    pub fn detachment(&self) -> Option<&'static str> {
        match self {
            Self::Orphan => Some("its parent is not stored, or cannot have children"),
            Self::Cycle => Some("it is its own ancestor"),
            Self::OtherTree => Some("its parent is in another tree"),
            Self::None | Self::Top | Self::Below(_) | Self::Apart => None,
        }
    }
}

impl QuotaTree {
    /// Stores or removes the quota at `key`.
    pub(crate) fn put(&mut self, key: &Key, quota: Option<&Arc<Object<Quota>>>) {
        self.runtimes.clear();
        let name = &key.name;
        let mut objects = self.account_mut(name).objects.clone();
        let old = objects.first().cloned();
        objects.retain(|object| object.key != *key);
        objects.extend(quota.cloned());
        objects.sort_by_key(|object| (object.created, object.key.namespace.clone()));
        let new = objects.first().cloned();

        // Whatever may end up linked differently is taken out first, and put back after the change.
        let place = |quota: &Option<Arc<Object<Quota>>>| {
            quota.as_ref().map(|quota| (quota.parent.clone(), quota.tree.clone()))
        };
        let (old_place, new_place) = (place(&old), place(&new));
        let was_on_cycle = self.accounts[name].link == Link::Cycle;
        let old_cycle = if was_on_cycle { self.cycle(name, old.as_deref()) } else { Vec::new() };
        let new_cycle =
            if old_place == new_place { old_cycle.clone() } else { self.cycle(name, new.as_deref()) };
        let mut relinked: Vec<Name> =
            [&old_cycle, &new_cycle].into_iter().flatten().chain([name]).cloned().collect();
        if old_place.map(|(_, tree)| tree) != new_place.map(|(_, tree)| tree) && name != ROOT {
            relinked.extend(self.accounts[name].family.names.iter().cloned());
        }
        relinked.sort_unstable();
        relinked.dedup();
        let relinked: Vec<(Name, bool)> = {
            let left: foldhash::HashSet<&Name> = old_cycle.iter().collect();
            let joined: foldhash::HashSet<&Name> = new_cycle.iter().collect();
            let on_cycle = |member: &Name| {
                joined.contains(member)
                    || (self.accounts[member].link == Link::Cycle && !left.contains(member))
            };
            relinked.into_iter().map(|member| (member.clone(), on_cycle(&member))).collect()
        };
        relinked.iter().for_each(|(member, _)| self.unlink(member));

        let owners =
            self.owners_around(name, old.iter().chain(&new).flat_map(|quota| quota.bound_namespaces()));
        old.iter().for_each(|quota| self.register(quota, Sign::Remove));
        self.account_mut(name).objects = objects;
        new.iter().for_each(|quota| self.register(quota, Sign::Add));
        self.set_bounds(name);

        relinked.iter().for_each(|(member, on_cycle)| self.link(member, *on_cycle));
        self.reassign(owners);
        [name].into_iter().chain(old.as_ref().map(|quota| &quota.parent)).for_each(|name| self.prune(name));
    }

    /// The quotas that would form a cycle through `name` if it were `quota`.
    fn cycle(&self, name: &Name, quota: Option<&Object<Quota>>) -> Vec<Name> {
        let Some(quota) = quota.filter(|_| name != ROOT && !is_built_in(name)) else { return Vec::new() };
        if quota.parent != *name && self.family(name).is_none() {
            return Vec::new();
        }
        let mut path = vec![name.clone()];
        let mut next = &quota.parent;
        // A walk that outlasts the number of quotas has run into a cycle of others.
        while next != name {
            match self.stored(next) {
                Some(above) if !is_built_in(next) && path.len() <= self.names.len() => {
                    path.push(next.clone());
                    next = &above.parent;
                }
                _ => return Vec::new(),
            }
        }
        path
    }

    /// Enters a quota in the indexes that others look it up by.
    fn register(&mut self, quota: &Object<Quota>, sign: Sign) {
        let name = &quota.key.name;
        for namespace in quota.bound_namespaces() {
            let binders = self.bindings.entry(namespace.clone()).or_default();
            match binders.binary_search(name) {
                Ok(at) => drop(binders.remove(at)),
                Err(at) => binders.insert(at, name.clone()),
            }
            if binders.is_empty() {
                self.bindings.remove(namespace);
            }
        }
        if name == ROOT {
            return;
        }
        self.account_mut(&quota.parent).family.count(quota, sign);
        if quota.is_root && !quota.tree.is_empty() && !is_built_in(name) {
            let heads = self.heads.entry(quota.tree.clone()).or_default();
            sign.membership(heads, name.clone());
            if heads.is_empty() {
                self.heads.remove(&quota.tree);
            }
        }
    }

    /// Writes the min, max and lending of an unlinked quota into its ledger.
    fn set_bounds(&mut self, name: &Name) {
        let quota = self.stored(name);
        let lends = !self.settings.guarantee_usage && quota.is_none_or(|quota| quota.allow_lent_resource);
        let (min, max) =
            (quota.map(|quota| quota.min.amounts()).unwrap_or_default(), self.max(name).amounts());
        let account = self.account_mut(name);
        account.lends = lends;
        let resources: Vec<Name> =
            account.ledger.keys().chain(min.keys()).chain(max.keys()).cloned().collect();
        for resource in &resources {
            let (min, max) = (min.of(resource), max.get(resource).copied());
            account.ledger.update(resource, |line| *line = Line { min, max, ..*line });
        }
    }

    fn link(&mut self, name: &Name, on_cycle: bool) {
        let link = match self.stored(name) {
            _ if is_built_in(name) => Link::Apart,
            None => Link::None,
            Some(_) if name == ROOT => Link::None,
            Some(quota) if quota.parent == ROOT => Link::Top,
            Some(_) if on_cycle => Link::Cycle,
            Some(quota) => match self.stored(&quota.parent).filter(|_| !is_built_in(&quota.parent)) {
                None => Link::Orphan,
                Some(parent) if self.settings.multi_quota_tree && parent.tree != quota.tree => {
                    Link::OtherTree
                }
                Some(_) => Link::Below(quota.parent.clone()),
            },
        };
        self.account_mut(name).link = link;
        self.count_link(name, Sign::Add);
    }

    fn unlink(&mut self, name: &Name) {
        self.count_link(name, Sign::Remove);
        self.account_mut(name).link = Link::None;
    }

    /// Adds a quota's figures to its parent's, or takes them out.
    fn count_link(&mut self, name: &Name, sign: Sign) {
        let account = &self.accounts[name];
        let link = account.link.clone();
        match (&link, account.object().map(|quota| quota.parent.clone())) {
            (Link::None, _) => return,
            (Link::Below(parent), _) => {
                let flows = account.ledger.map(|_, line| sign.of(line.flow(account.lends)));
                let posting = |(resource, &children)| Posting { resource, own: Usage::default(), children };
                self.post(parent, flows.iter().map(posting));
            }
            (Link::Top, _) | (_, None) => {}
            (_, Some(parent)) => {
                sign.membership(&mut self.account_mut(&parent).family.unlinked, name.clone())
            }
        }
        sign.membership(&mut self.names, name.clone());
    }

    /// Forgets a name that nothing refers to any more.
    fn prune(&mut self, name: &Name) {
        if !is_built_in(name) && self.stored(name).is_none() && self.family(name).is_none() {
            self.accounts.remove(name);
        }
    }
}
