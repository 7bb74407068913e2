//! Conditions on a request, in the CEL of `matchConditions`.
//!
//! One that fails to evaluate counts as a failed call, so each treats every field as optional.

/// A condition. Constants fold, so that an entry that cannot match is never registered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Never,
    Always,
    Cel(String),
}

impl Condition {
    pub fn field_is(field: &str, value: &str) -> Self {
        Self::Cel(format!("{field} == {}", quoted(value)))
    }

    /// Whether an update changes what `path` selects on the object.
    pub fn changes(path: &str) -> Self {
        Self::Cel(format!("object.{path} != oldObject.{path}"))
    }

    pub fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        let mut terms = Vec::new();
        for condition in conditions {
            match condition {
                Self::Always => return Self::Always,
                Self::Cel(term) if !terms.contains(&term) => terms.push(term),
                _ => {}
            }
        }
        match terms.len() {
            0 => Self::Never,
            1 => Self::Cel(terms.remove(0)),
            _ => Self::Cel(format!("({})", terms.join(" || "))),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self::any([self, other])
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Never, _) | (_, Self::Never) => Self::Never,
            (Self::Always, only) | (only, Self::Always) => only,
            (Self::Cel(a), Self::Cel(b)) => Self::Cel(format!("{a} && {b}")),
        }
    }

    pub fn not(self) -> Self {
        match self {
            Self::Never => Self::Always,
            Self::Always => Self::Never,
            Self::Cel(term) => Self::Cel(format!("!({term})")),
        }
    }

    /// This, if the configuration or the cluster makes it `relevant`.
    pub fn provided(self, relevant: bool) -> Self {
        if relevant { self } else { Self::Never }
    }
}

/// A label or annotation of the object under review.
pub(crate) struct Key(String);

pub(crate) fn label(key: &str) -> Key {
    Key(format!("metadata.?labels[?{}]", quoted(key)))
}

pub(crate) fn annotation(key: &str) -> Key {
    Key(format!("metadata.?annotations[?{}]", quoted(key)))
}

impl Key {
    pub fn exists(&self) -> Condition {
        Condition::Cel(format!("object.{}.hasValue()", self.0))
    }

    /// An absent key counts as empty.
    pub fn is(&self, value: &str) -> Condition {
        Condition::field_is(&format!("object.{}.orValue('')", self.0), value)
    }

    pub fn changes(&self) -> Condition {
        Condition::changes(&self.0)
    }
}

/// A JSON string is a CEL string too.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
