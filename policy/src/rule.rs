//! Rule ids, and the ways in which a policy stops a request.

use std::fmt;
use std::hash::{Hash, Hasher};

use berthd_model::json::Misread;
use serde::{Serialize, Serializer};

use crate::Policy;

/// One thing that a policy changes, warns of or denies. Its id is public: people grep and alert on it.
#[derive(Clone, Copy, Debug, Eq, PartialOrd, Ord)]
pub struct Rule {
    pub policy: Policy,
    pub id: &'static str,
}

impl Rule {
    /// Denies the request. The message gives the values that were compared and what to change; the rule
    /// id and the object's name are put in front of it later.
    pub fn deny<T>(self, message: impl Into<String>) -> Result<T, Stop> {
        Err(self.denial(message).into())
    }

    /// The refusal that [`Self::deny`] stops with.
    pub fn denial(self, message: impl Into<String>) -> Denial {
        Denial { rule: self, message: message.into(), retry_after_seconds: None }
    }
}

/// An id begins with its policy, so it alone tells rules apart.
impl PartialEq for Rule {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.id, other.id) || self.id == other.id
    }
}

impl Hash for Rule {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.id.hash(hasher);
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.id)
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id)
    }
}

/// Declares a policy's rules as constants, and `ALL` of them.
macro_rules! rules {
    ($policy:ident: $($name:ident = $id:literal,)+) => {
        $(pub const $name: $crate::Rule = $crate::Rule { policy: $crate::Policy::$policy, id: $id };)+
        pub const ALL: &[$crate::Rule] = &[$($name),+];
    };
}
pub(crate) use rules;

/// A refusal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Denial {
    pub rule: Rule,
    pub message: String,
    /// Set when the same request may well pass later. Clients then retry by themselves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<u32>,
}

/// Why a policy did not get to its end.
#[derive(Clone, Debug)]
pub enum Stop {
    Denied(Denial),
    /// The object has a field of a type that no API server would send.
    Malformed(Misread),
}

impl From<Misread> for Stop {
    fn from(misread: Misread) -> Self {
        Self::Malformed(misread)
    }
}

impl From<Denial> for Stop {
    fn from(denial: Denial) -> Self {
        Self::Denied(denial)
    }
}
