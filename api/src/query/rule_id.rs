//! The parameter `rule`. A mistyped id would match nothing, and so pass for a clean audit.

use berthd_policy::{Policy, audit};
use serde::Deserialize;

/// The id of a rule that exists.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct RuleId(pub String);

impl RuleId {
    pub fn all() -> impl Iterator<Item = &'static str> {
        let of_policies = Policy::ALL.into_iter().flat_map(Policy::rules).map(|rule| rule.id);
        of_policies.chain(audit::rules::ALL)
    }
}

impl TryFrom<String> for RuleId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if Self::all().any(|id| id == text) {
            Ok(Self(text))
        } else {
            Err(format!("no rule has the id {text:?}"))
        }
    }
}
