//! `/v1/decisions`: what the webhooks did lately, and what policies in shadow mode would have done.

use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use berthd_model::{Name, Time};
use berthd_policy::{Changes, Denial, Operation, Policy, Rule, Stage};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Params;
use super::page::Page;
use super::rule_id::RuleId;
use crate::recent::Kept;
use crate::{ApiError, App};

/// What a rule did to a request. The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Denied,
    WouldDeny,
    Warned,
    WouldWarn,
    Changed,
    WouldChange,
}

/// One call of a webhook. It holds rules and paths, never the values that were written.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecentDecision {
    /// Later decisions of one process have larger ids.
    pub id: u64,
    pub time: Time,
    pub stage: Stage,
    pub operation: Operation,
    #[schema(value_type = String)]
    pub kind: Name,
    /// Empty for a cluster-scoped object.
    #[schema(value_type = String)]
    pub namespace: Name,
    /// The object's name, or its `generateName` while it has none.
    #[schema(value_type = String)]
    pub name: Name,
    pub dry_run: bool,
    /// The gravest of its effects.
    pub verdict: Verdict,
    /// Gravest first.
    pub effects: Vec<Effect>,
    /// Whether some effects or text were left out for their size.
    pub truncated: bool,
}

/// One thing that a rule did, or in shadow mode would have done.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Effect {
    pub verdict: Verdict,
    pub policy: Policy,
    /// The rule's id.
    #[schema(value_type = String)]
    pub rule: Name,
    /// For a change: the field, as a JSON Pointer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// For a denial or a warning: its text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// Which decisions are wanted. One effect must meet all of `policy`, `rule` and `verdict`.
#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Question {
    /// Only the objects in this namespace.
    namespace: Option<String>,
    #[param(inline)]
    policy: Option<Policy>,
    /// A rule's id.
    #[param(value_type = Option<String>)]
    rule: Option<RuleId>,
    #[param(inline)]
    verdict: Option<Verdict>,
    /// The most items in the page.
    #[param(value_type = Option<usize>, minimum = 1)]
    limit: Option<NonZeroUsize>,
    /// The `continue` of the page before.
    #[serde(rename = "continue")]
    before: Option<u64>,
}

impl Question {
    fn wants(&self, decision: &RecentDecision) -> bool {
        let wanted = |effect: &Effect| {
            self.policy.is_none_or(|policy| policy == effect.policy)
                && self.rule.as_ref().is_none_or(|rule| effect.rule == rule.0)
                && self.verdict.is_none_or(|verdict| verdict == effect.verdict)
        };
        self.namespace.as_ref().is_none_or(|namespace| decision.namespace == namespace)
            && decision.effects.iter().any(wanted)
    }
}

/// What the webhooks did lately
#[utoipa::path(
    get, path = "/v1/decisions", operation_id = "listDecisions",
    params(Question),
    responses((status = OK, body = inline(Page<RecentDecision>), description = "A page, newest first.")),
)]
pub async fn list(
    State(app): State<Arc<App>>,
    question: Params<Question>,
) -> Result<Json<Page<RecentDecision>>, ApiError> {
    let (Query(question), shared) = (question?, app.clone());
    app.offload(move |_| {
        let all = shared.recent.all();
        let earlier = all.iter().filter(|kept| question.before.is_none_or(|before| kept.id < before));
        let mut matching =
            earlier.filter_map(|kept| describe(kept)).filter(|decision| question.wants(decision));
        let items: Vec<_> =
            matching.by_ref().take(question.limit.map_or(usize::MAX, NonZeroUsize::get)).collect();
        Ok(Json(Page { next: matching.next().and(items.last()).map(|last| last.id.to_string()), items }))
    })
    .await
}

fn describe(kept: &Kept) -> Option<RecentDecision> {
    use Verdict::{Denied, Warned, WouldChange, WouldDeny, WouldWarn};
    let decision = &kept.decision;
    let mut effects = Vec::new();
    let mut add = |[denied, warned, changed]: [Verdict; 3],
                   denial: &Option<Denial>,
                   warnings: &[(Rule, String)],
                   changes: &Changes| {
        let effect = |verdict, rule: Rule| Effect {
            verdict,
            policy: rule.policy,
            rule: Name::new_static(rule.id),
            path: None,
            message: None,
        };
        let remark = |verdict, rule, text: &str| Effect {
            message: Some(berthd_policy::explain::Remark::new(rule, &decision.subject, text).message),
            ..effect(verdict, rule)
        };
        effects.extend(denial.iter().map(|denial| remark(denied, denial.rule, &denial.message)));
        effects.extend(warnings.iter().map(|(rule, text)| remark(warned, *rule, text)));
        effects.extend(
            changes
                .iter()
                .map(|change| Effect { path: Some(change.path.to_owned()), ..effect(changed, change.rule) }),
        );
    };
    add([Denied, Warned, Verdict::Changed], &decision.denial, &decision.warnings, &decision.changes);
    for shadow in &decision.shadowed {
        add([WouldDeny, WouldWarn, WouldChange], &shadow.denial, &shadow.warnings, &shadow.changes);
    }
    effects.sort_by_key(|effect| effect.verdict);
    let (kind, object) = decision.subject.split_once(' ').unwrap_or((&decision.subject, ""));
    Some(RecentDecision {
        id: kept.id,
        time: kept.time,
        stage: kept.stage,
        operation: decision.operation,
        kind: kind.into(),
        namespace: decision.namespace.clone(),
        name: object.split_once('/').map_or(object, |(_, name)| name).into(),
        dry_run: decision.dry_run,
        verdict: effects.first()?.verdict,
        effects,
        truncated: kept.truncated,
    })
}
