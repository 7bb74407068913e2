//! What is stored but breaks the rules, because it came before them or around them.
//!
//! Each object is visited once. Where admission has a rule, the audit runs that rule and reports its id.

mod pods;
mod profiles;
mod quotas;

use berthd_model::{Key, Kind, Name, Selector, StringMap};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Context, Policy};

/// The ids of the findings that admission has no rule for.
pub mod rules {
    pub const OBJECT_UNREADABLE: &str = "object-unreadable";
    pub const FIELD_UNREADABLE: &str = "field-unreadable";
    pub const POD_NOT_MUTATED: &str = "colocation-pod-not-mutated";
    pub const POD_QUOTA_MISSING: &str = "quota-pod-quota-missing";
    pub const SCHEDULER_DISAGREES: &str = "quota-scheduler-disagrees";
    pub const ALL: [&str; 5] =
        [OBJECT_UNREADABLE, FIELD_UNREADABLE, POD_NOT_MUTATED, POD_QUOTA_MISSING, SCHEDULER_DISAGREES];
}

/// One thing that is unsound.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// The rule's id.
    #[schema(value_type = String)]
    pub rule: Name,
    pub kind: Kind,
    /// Empty for a cluster-scoped object.
    #[schema(value_type = String)]
    pub namespace: Name,
    #[schema(value_type = String)]
    pub name: Name,
    /// How many more pods of the namespace have the same fault.
    pub others: usize,
    /// What is wrong, with its figures.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

impl Finding {
    fn new(rule: &str, kind: Kind, key: &Key, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        let Key { namespace, name } = key.clone();
        Self {
            rule: rule.into(),
            kind,
            namespace,
            name,
            others: 0,
            message: message.into(),
            remedy: remedy.into(),
        }
    }

    /// From the text of a denial, which ends in its remedy.
    fn of_denial(rule: &str, kind: Kind, key: &Key, text: &str) -> Self {
        let (message, remedy) = text.rsplit_once("; ").unwrap_or((text, "correct it"));
        Self::new(rule, kind, key, message, remedy)
    }
}

/// Which objects to audit. They are judged against all others either way.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub namespace: Option<String>,
    pub selector: Selector,
}

impl Scope {
    fn holds(&self, key: &Key, labels: &StringMap) -> bool {
        self.namespace.as_ref().is_none_or(|namespace| key.namespace == namespace)
            && self.selector.matches(labels)
    }
}

/// Every finding: those on quotas first, then on profiles, pods and the rest.
pub fn audit(context: Context<'_>, scope: &Scope) -> Vec<Finding> {
    let mut findings = Vec::new();
    if context.config.is_enabled(Policy::Quota) {
        quotas::audit(context, scope, &mut findings);
    }
    if context.config.is_enabled(Policy::Colocation) {
        profiles::audit(context, scope, &mut findings);
    }
    pods::audit(context, scope, &mut findings);
    for kind in Kind::ALL {
        unreadable(context, scope, kind, &mut findings);
    }
    findings
}

fn unreadable(context: Context<'_>, scope: &Scope, kind: Kind, findings: &mut Vec<Finding>) {
    let unlabelled = StringMap::default();
    for (key, cause) in context.state.unreadable(kind).filter(|(key, _)| scope.holds(key, &unlabelled)) {
        let remedy = "correct it; until then it takes no part in any decision";
        findings.push(Finding::new(rules::OBJECT_UNREADABLE, kind, key, cause, remedy));
    }
    // The flaws of quotas and profiles have rules of their own, and pods have none.
    if ![Kind::Quota, Kind::Profile, Kind::Pod].contains(&kind) {
        for record in context.state.records(kind).filter(|record| scope.holds(record.key(), record.labels()))
        {
            findings.extend(record.flaws().into_iter().map(|flaw| ignored_field(kind, record.key(), flaw)));
        }
    }
}

fn ignored_field(kind: Kind, key: &Key, flaw: String) -> Finding {
    Finding::new(rules::FIELD_UNREADABLE, kind, key, flaw, "correct or remove it; until then it is ignored")
}
