//! What a simulation says of each object.

use berthd_model::Name;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::explain::{FieldChange, PodQuota, ProfileMatches, Remark};
use crate::{Operation, Policy, Review};

/// What would become of one object.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    #[schema(value_type = String)]
    pub kind: Name,
    /// Empty for a cluster-scoped object.
    #[schema(value_type = String)]
    pub namespace: Name,
    #[schema(value_type = String)]
    pub name: Name,
    pub operation: Operation,
    #[serde(flatten)]
    pub judgement: Judgement,
    /// For a workload: what would become of each of its pods.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pods: Option<Judgement>,
    /// The object as it would be stored. Absent if it is denied, or of a kind that no policy acts on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<Value>,
}

/// What the webhooks would say.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Judgement {
    pub allowed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denial: Option<Remark>,
    pub warnings: Vec<Remark>,
    /// Relative to the object with the API server's defaults.
    pub changes: Vec<FieldChange>,
    /// What the policies in shadow mode would do if they were not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shadowed: Vec<Shadow>,
    /// What the simulation had to assume, or found odd.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// For a pod: which profiles match it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profiles: Option<ProfileMatches>,
    /// For a pod: the quota that it falls to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quota: Option<PodQuota>,
}

/// What one policy in shadow mode would do in one webhook.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shadow {
    pub policy: Policy,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denial: Option<Remark>,
    pub warnings: Vec<Remark>,
    /// The ids of the rules that would change something.
    #[schema(value_type = Vec<String>)]
    pub rules: Vec<Name>,
}

impl Outcome {
    /// Whether the object is allowed, and its pods would be.
    pub fn passes(&self) -> bool {
        self.judgement.allowed && self.pods.as_ref().is_none_or(|pods| pods.allowed)
    }
}

impl Default for Judgement {
    fn default() -> Self {
        Self {
            allowed: true,
            denial: None,
            warnings: Vec::new(),
            changes: Vec::new(),
            shadowed: Vec::new(),
            notes: Vec::new(),
            profiles: None,
            quota: None,
        }
    }
}

impl Judgement {
    /// Adds the answer of one call of a webhook, and tells whether that changed the object.
    pub(super) fn add(&mut self, review: &Review<'_>) -> bool {
        let subject = review.request.subject();
        let remark = |(rule, text): &(crate::Rule, String)| Remark::new(*rule, &subject, text);
        self.denial = Remark::denial_of(review);
        self.allowed = self.denial.is_none();
        add_new(&mut self.warnings, review.warnings.iter().map(remark));
        let shadows = review.shadowed.iter().map(|shadow| {
            let mut rules = Vec::new();
            add_new(&mut rules, shadow.changes.iter().map(|change| Name::new_static(change.rule.id)));
            Shadow {
                policy: shadow.policy,
                denial: shadow
                    .denial
                    .as_ref()
                    .map(|denial| Remark::new(denial.rule, &subject, &denial.message)),
                warnings: shadow.warnings.iter().map(remark).collect(),
                rules,
            }
        });
        add_new(&mut self.shadowed, shadows);
        let edits = if self.allowed { review.doc.edits() } else { Vec::new() };
        self.changes.extend(edits.iter().map(FieldChange::of));
        !edits.is_empty()
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl Iterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
