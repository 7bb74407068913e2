//! Why a stored pod or quota is as it is. The cost follows the size of the answer, not that of the cluster.

mod figures;
mod headroom;
mod members;
mod pod;
mod quota;

use berthd_model::Name;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

pub use figures::{Figure, ResourceFigures};
pub use headroom::Headroom;
pub use members::{Child, Children, Member, Members, PodGroup};
pub use pod::{Overwrite, PodExplanation, PodQuota, ProfileMatch, ProfileMatches, pod};
pub use quota::{Paging, QuotaExplanation, quota};

use crate::Policy;
use crate::document::{Author, Edit};

/// Who wrote a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Writer {
    pub policy: Policy,
    /// The rule's id.
    #[schema(value_type = String)]
    pub rule: Name,
    /// The object that asked for the value, such as a profile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub source: Option<Name>,
}

impl Writer {
    fn of(author: &Author<'_>) -> Self {
        let Author { rule, source } = author;
        Self { policy: rule.policy, rule: Name::new_static(rule.id), source: source.map(Name::new) }
    }
}

/// One field that a policy changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FieldChange {
    /// A JSON Pointer.
    pub path: String,
    /// Absent if the field is new.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<Value>,
    /// Absent if the field is removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<Value>,
    #[serde(flatten)]
    pub by: Writer,
    /// Those whose values it replaced, latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overwrote: Vec<Writer>,
}

impl FieldChange {
    pub(crate) fn of(edit: &Edit<'_>) -> Self {
        Self {
            path: edit.path.clone(),
            old: edit.old.exists().then(|| edit.old.to_value()),
            new: edit.new.exists().then(|| edit.new.to_value()),
            by: Writer::of(&edit.author),
            overwrote: edit.overwrote.iter().map(Writer::of).collect(),
        }
    }
}

/// A denial or a warning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Remark {
    pub policy: Policy,
    /// The rule's id.
    #[schema(value_type = String)]
    pub rule: Name,
    /// The values that were compared, and what to change.
    pub message: String,
}

impl Remark {
    /// Takes off the rule id and the `subject` that a review puts in front of its messages.
    pub fn new(rule: crate::Rule, subject: &str, message: &str) -> Self {
        let message = [rule.id, subject].iter().fold(message, |message, prefix| {
            message.strip_prefix(prefix).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(message)
        });
        Self { policy: rule.policy, rule: Name::new_static(rule.id), message: message.to_owned() }
    }

    /// The denial that a review ended in.
    pub(crate) fn denial_of(review: &crate::Review<'_>) -> Option<Self> {
        review.denial().map(|denial| Self::new(denial.rule, &review.request.subject(), &denial.message))
    }
}
