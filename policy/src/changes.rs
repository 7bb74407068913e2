//! Which rule changed which field.

use serde::{Serialize, Serializer};

use crate::Rule;

/// A field that a rule changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Changed<'p> {
    pub rule: Rule,
    /// A JSON Pointer.
    pub path: &'p str,
}

/// The changes to one object. Each request makes a list of them, so it is packed into few allocations.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    rules: Vec<Rule>,
    paths: String,
    /// For each change: its place in `rules`, and where its path ends.
    entries: Vec<(usize, usize)>,
}

impl Changes {
    /// With room for what is usual.
    pub(crate) fn roomy() -> Self {
        Self {
            rules: Vec::with_capacity(12),
            paths: String::with_capacity(1536),
            entries: Vec::with_capacity(32),
        }
    }

    pub fn push(&mut self, Changed { rule, path }: Changed<'_>) {
        let place = self.rules.iter().rposition(|known| *known == rule).unwrap_or_else(|| {
            self.rules.push(rule);
            self.rules.len() - 1
        });
        self.paths.push_str(path);
        self.entries.push((place, self.paths.len()));
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The rules that changed something, each once.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn iter(&self) -> impl Iterator<Item = Changed<'_>> {
        self.entries.iter().scan(0, |start, &(place, end)| {
            Some(Changed { rule: self.rules[place], path: &self.paths[std::mem::replace(start, end)..end] })
        })
    }
}

impl Serialize for Changes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
