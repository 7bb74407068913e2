//! Maps from resource names to quantities and amounts.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Add;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::json::same_key;
use crate::{Amount, Name, Quantity};

/// A few values by resource name, in byte order of name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ResourceMap<V>(Vec<(Name, V)>);

/// Quantities as an object states them.
pub type ResourceList = ResourceMap<Quantity>;

/// Amounts that berthd has computed.
pub type Resources = ResourceMap<Amount>;

impl<V> ResourceMap<V> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    fn position(&self, resource: &str) -> Result<usize, usize> {
        // There are seldom more than a few, and telling names apart is cheaper than ordering them.
        let among_first = self.0.iter().take(4).position(|(name, _)| same_key(name, resource));
        among_first.map_or_else(|| self.0.binary_search_by(|(name, _)| name.as_str().cmp(resource)), Ok)
    }

    pub fn get(&self, resource: &str) -> Option<&V> {
        self.position(resource).ok().map(|at| &self.0[at].1)
    }

    pub fn contains(&self, resource: &str) -> bool {
        self.position(resource).is_ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &V)> + Clone {
        self.0.iter().map(|(name, value)| (name, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Name> + Clone {
        self.0.iter().map(|(name, _)| name)
    }

    pub fn map<W>(&self, mut convert: impl FnMut(&Name, &V) -> W) -> ResourceMap<W> {
        ResourceMap(self.iter().map(|(name, value)| (name.clone(), convert(name, value))).collect())
    }
}

impl<V: Copy + Default + PartialEq> ResourceMap<V> {
    /// The value of `resource`; zero if it is not listed.
    pub fn of(&self, resource: &str) -> V {
        self.get(resource).copied().unwrap_or_default()
    }

    fn place(&mut self, resource: &Name) -> usize {
        self.position(resource).unwrap_or_else(|at| {
            self.0.reserve_exact(1);
            self.0.insert(at, (resource.clone(), V::default()));
            at
        })
    }

    /// The value to write to, listed from now on.
    pub fn entry(&mut self, resource: &Name) -> &mut V {
        let at = self.place(resource);
        &mut self.0[at].1
    }

    /// Changes a running sum, which is listed only while it is not zero.
    pub(crate) fn update<R>(&mut self, resource: &Name, change: impl FnOnce(&mut V) -> R) -> R {
        let at = self.place(resource);
        let result = change(&mut self.0[at].1);
        if self.0[at].1 == V::default() {
            self.0.remove(at);
        }
        result
    }
}

impl ResourceList {
    pub fn amounts(&self) -> Resources {
        self.map(|_, quantity| quantity.amount())
    }
}

impl Resources {
    pub fn quantities(&self) -> ResourceList {
        self.map(|name, amount| amount.quantity(name))
    }

    /// Combines `other` into this, resource by resource.
    pub fn merge(&mut self, other: &Self, combine: impl Fn(Amount, Amount) -> Amount) {
        for (name, amount) in other.iter() {
            let ours = self.entry(name);
            *ours = combine(*ours, *amount);
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        self.merge(other, Add::add);
    }

    /// Takes the larger of the two for each resource. One that is not listed counts as zero.
    pub fn raise_to(&mut self, other: &Self) {
        for (name, amount) in &mut self.0 {
            *amount = other.of(name).max(*amount);
        }
        self.merge(other, Ord::max);
    }

    /// The first resource of which this has more than `limit`.
    pub fn first_above<'r>(&'r self, limit: &'r Self) -> Option<&'r Name> {
        self.keys().chain(limit.keys()).find(|name| self.of(name) > limit.of(name))
    }
}

impl<V> Default for ResourceMap<V> {
    fn default() -> Self {
        Self::new()
    }
}

/// Of two entries with one name, the later counts.
impl<V> FromIterator<(Name, V)> for ResourceMap<V> {
    fn from_iter<I: IntoIterator<Item = (Name, V)>>(entries: I) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if !entries.is_sorted_by(|(a, _), (b, _)| a < b) {
            entries = entries.into_iter().collect::<BTreeMap<_, _>>().into_iter().collect();
        }
        Self(entries)
    }
}

/// `cpu=2, memory=4Gi`, or `none`.
impl fmt::Display for ResourceList {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return out.write_str("none");
        }
        self.iter().enumerate().try_for_each(|(at, (name, quantity))| {
            write!(out, "{}{name}={quantity}", if at == 0 { "" } else { ", " })
        })
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.quantities().fmt(out)
    }
}

impl Serialize for ResourceList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for ResourceList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(BTreeMap::deserialize(deserializer)?.into_iter().collect())
    }
}

/// Quantities for people, billionths for the store.
impl Serialize for Resources {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_map(self.iter().map(|(name, amount)| (name, amount.quantity(name))))
        } else {
            serializer.collect_map(self.iter().map(|(name, amount)| (name, amount.nanos())))
        }
    }
}

impl<'de> Deserialize<'de> for Resources {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return Ok(ResourceList::deserialize(deserializer)?.amounts());
        }
        let nanos: Vec<(Name, i128)> = Vec::deserialize(deserializer)?;
        Ok(nanos.into_iter().map(|(name, nanos)| (name, Amount::from_nanos(nanos))).collect())
    }
}
