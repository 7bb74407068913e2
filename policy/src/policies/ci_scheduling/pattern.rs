//! Patterns for names and label values.

use serde::Deserialize;
use wildmatch::WildMatchPattern;

/// Matches a whole string. Only `*` is special: the one-character wildcard is NUL, which no name has.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "String")]
pub struct Pattern(WildMatchPattern<'*', '\0'>);

impl<S: AsRef<str>> From<S> for Pattern {
    fn from(text: S) -> Self {
        Self(WildMatchPattern::new(text.as_ref()))
    }
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        self.0.matches(text)
    }
}

/// Alternatives. None match nothing.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Patterns(Vec<Pattern>);

impl Patterns {
    pub(super) fn of(texts: &[&str]) -> Self {
        Self(texts.iter().map(Pattern::from).collect())
    }

    pub(super) fn anything() -> Self {
        Self::of(&["*"])
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(text))
    }
}
