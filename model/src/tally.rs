//! Counting by name, in both directions.

use std::ops::Neg;

use imbl::OrdMap;

use crate::Name;

/// Whether a record is entering an index or leaving it. One function serves both, so they cannot differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Add,
    Remove,
}

impl Sign {
    pub fn of<T: Neg<Output = T>>(self, value: T) -> T {
        if self == Self::Add { value } else { -value }
    }

    pub fn count(self, count: &mut usize) {
        *count = if self == Self::Add { *count + 1 } else { *count - 1 };
    }

    pub fn membership<T: Ord + Clone>(self, set: &mut imbl::OrdSet<T>, item: T) {
        if self == Self::Add {
            set.insert(item)
        } else {
            set.remove(&item)
        };
    }
}

/// How often each name occurs.
#[derive(Clone, Debug, Default)]
pub struct Tally(OrdMap<Name, usize>);

impl Tally {
    pub fn of(&self, name: &str) -> usize {
        self.0.get(name).copied().unwrap_or(0)
    }

    /// The names that occur, in order, with their counts.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, usize)> {
        self.0.iter().map(|(name, count)| (name, *count))
    }

    pub(crate) fn count(&mut self, name: &Name, sign: Sign) {
        match self.0.get_mut(name) {
            Some(1) if sign == Sign::Remove => drop(self.0.remove(name)),
            Some(count) => sign.count(count),
            None => drop(self.0.insert(name.clone(), 1)),
        }
    }
}
