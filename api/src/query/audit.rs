//! `/v1/audit`: what is stored but breaks the rules.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use berthd_model::Name;
use berthd_policy::audit::{self, Finding, Scope};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Params;
use super::page::LARGEST_PAGE;
use super::rule_id::RuleId;
use crate::freshness::Marked;
use crate::{ApiError, App};

/// Which findings are wanted.
#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct Question {
    /// Only the objects in this namespace.
    namespace: Option<String>,
    /// Only the objects with these labels, as `kubectl -l` takes it.
    label_selector: Option<String>,
    /// Only the findings with this rule id.
    #[param(value_type = Option<String>)]
    rule: Option<RuleId>,
    /// The most items in the page.
    #[param(value_type = Option<usize>, minimum = 1)]
    limit: Option<NonZeroUsize>,
    /// The `continue` of the page before.
    #[serde(rename = "continue")]
    skip: Option<usize>,
}

/// A page of findings.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = AuditReport)]
pub struct Report {
    items: Vec<Finding>,
    /// How many findings all pages have.
    total: usize,
    /// The same for each rule id.
    #[schema(value_type = BTreeMap<String, usize>)]
    rules: BTreeMap<Name, usize>,
    /// Present when more follow.
    #[serde(rename = "continue", skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

/// What is stored but breaks the rules
#[utoipa::path(
    get, path = "/v1/audit", operation_id = "audit",
    params(Question),
    responses((status = OK, body = inline(Marked<Report>), description = "A page of findings.")),
)]
pub async fn audit(
    State(app): State<Arc<App>>,
    question: Params<Question>,
) -> Result<Json<Marked<Report>>, ApiError> {
    let Query(Question { namespace, label_selector, rule, limit, skip }) = question?;
    let selector = label_selector.unwrap_or_default().parse().map_err(ApiError::bad_request)?;
    app.consult(move |context| {
        let mut findings = audit::audit(context, &Scope { namespace, selector });
        findings.retain(|finding| rule.as_ref().is_none_or(|rule| finding.rule == rule.0));
        let (total, skip, mut rules) = (findings.len(), skip.unwrap_or(0), BTreeMap::new());
        findings.iter().for_each(|finding| *rules.entry(finding.rule.clone()).or_default() += 1);
        let limit = limit.map_or(LARGEST_PAGE, |limit| limit.get().min(LARGEST_PAGE));
        let next = Some(skip.saturating_add(limit)).filter(|next| *next < total).map(|next| next.to_string());
        let items = findings.into_iter().skip(skip).take(limit).collect();
        Ok(Report { items, total, rules, next })
    })
    .await
}
