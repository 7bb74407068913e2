//! Maps of strings: labels, annotations, node selectors.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Json;

/// An immutable map in byte order of key, packed into two allocations however many entries it has.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct StringMap {
    /// Each key followed by its value.
    text: Box<str>,
    /// Where each key and its value end.
    ends: Box<[(u32, u32)]>,
}

impl StringMap {
    fn entry(&self, at: usize) -> (&str, &str) {
        let start = at.checked_sub(1).map_or(0, |before| self.ends[before].1 as usize);
        let (key_end, value_end) = (self.ends[at].0 as usize, self.ends[at].1 as usize);
        (&self.text[start..key_end], &self.text[key_end..value_end])
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            let (name, value) = self.entry(middle);
            match name.cmp(key) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Some(value),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        None
    }

    /// The value of `key`, or the empty string.
    pub fn str(&self, key: &str) -> &str {
        self.get(key).unwrap_or_default()
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> + Clone {
        (0..self.len()).map(|at| self.entry(at))
    }
}

/// Of two entries with one key, the later counts.
impl<'s> FromIterator<(&'s str, &'s str)> for StringMap {
    fn from_iter<I: IntoIterator<Item = (&'s str, &'s str)>>(entries: I) -> Self {
        let mut entries: smallvec::SmallVec<_, 16> = entries.into_iter().collect();
        if !entries.is_sorted_by(|(a, _), (b, _)| a < b) {
            entries = entries.into_iter().collect::<BTreeMap<_, _>>().into_iter().collect();
        }
        let mut text =
            String::with_capacity(entries.iter().map(|(key, value)| key.len() + value.len()).sum());
        let mut push = |part: &str| {
            text.push_str(part);
            text.len() as u32
        };
        let ends = entries.iter().map(|(key, value)| (push(key), push(value))).collect();
        Self { text: text.into(), ends }
    }
}

impl fmt::Debug for StringMap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for StringMap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for StringMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries: BTreeMap<crate::Name, crate::Name> = BTreeMap::deserialize(deserializer)?;
        Ok(entries.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect())
    }
}

/// Labels that a selector can be matched against: a record's, or those of a document under review.
pub trait LabelSource {
    fn label(&self, key: &str) -> Option<&str>;
    fn labels(&self) -> impl Iterator<Item = (&str, &str)>;
}

impl LabelSource for StringMap {
    fn label(&self, key: &str) -> Option<&str> {
        self.get(key)
    }

    fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter()
    }
}

impl LabelSource for Json<'_> {
    fn label(&self, key: &str) -> Option<&str> {
        let value = self.get(key);
        (!value.is_absent()).then(|| value.str())
    }

    fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.members().map(|(key, value)| (&**key, value.str()))
    }
}

/// Whether `text` is one of the spellings of true that Go's `strconv.ParseBool` takes.
pub fn is_true(text: &str) -> bool {
    matches!(text, "1" | "t" | "T" | "true" | "True" | "TRUE")
}
