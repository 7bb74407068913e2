//! koord-scheduler's quota queries, for the scripts and dashboards that were written against them.
//!
//! Fields that berthd has no figure for are left out, so that nobody takes an empty one for zero.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use berthd_model::quota::{Flow, Line, Link, QuotaTree, ROOT};
use berthd_model::records::keys;
use berthd_model::{Amount, Kind, ResourceList, Resources};
use http::header::WARNING;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::quotas::{SOURCES, without_figures};
use super::{Params, require_mirrored};
use crate::{ApiError, App, freshness};

/// These shapes have no room for a `stale` member.
const STALE: &str = r#"299 - "the figures may be out of date; /v1/status says why""#;

/// Which quotas are wanted. As in koord-scheduler, unknown parameters are ignored.
#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InTree {
    /// Only the quotas with this tree id; all if it is empty.
    tree: Option<String>,
}

/// How much of a quota is wanted.
#[derive(Debug, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct Detail {
    /// `true` adds `podCache`. Any other value does not.
    include_pods: Option<String>,
}

/// A quota and its figures, as koord-scheduler names them.
#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuotaSummary<'s> {
    name: &'s str,
    parent_name: &'s str,
    is_parent: bool,
    allow_lent_resource: bool,
    /// Empty for the default tree.
    tree: &'s str,
    max: &'s ResourceList,
    min: &'s ResourceList,
    shared_weight: &'s ResourceList,
    used: Resources,
    request: Resources,
    /// `request` before it is raised to the min of a quota that does not lend.
    child_request: Resources,
    runtime: Resources,
    allocated: Resources,
    guaranteed: Resources,
    /// The part of `used` that comes from its own pods.
    self_used: Resources,
    /// The part of `request` that comes from its own pods.
    self_request: Resources,
    /// Its own pods, by `NAMESPACE/NAME`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pod_cache: BTreeMap<String, PodSummary>,
}

/// A pod that is charged to a quota.
#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSummary {
    /// It is bound to a node.
    is_assigned: bool,
    /// All that it requests, whether or not the quota's max names it.
    resource: Resources,
}

/// An error, as koord-scheduler words it.
#[derive(Debug, Serialize, ToSchema)]
pub struct ErrorMessage {
    message: String,
}

type Summaries<'s> = BTreeMap<&'s str, QuotaSummary<'s>>;

impl<'s> QuotaSummary<'s> {
    fn of(tree: &'s QuotaTree, name: &'s str) -> Option<Self> {
        let account = tree.account(name)?;
        let quota = account.object();
        let sum = |part: fn(&Line) -> Amount| -> Resources {
            let lines = account.ledger().iter();
            let listed = lines.filter(|(_, line)| line.max.is_some() || part(line) != Amount::ZERO);
            listed.map(|(resource, line)| (resource.clone(), part(line))).collect()
        };
        Some(Self {
            name,
            parent_name: quota.filter(|_| *account.link() != Link::Apart).map_or(ROOT, |quota| &quota.parent),
            is_parent: quota.is_some_and(|quota| quota.is_parent),
            allow_lent_resource: quota.is_none_or(|quota| quota.allow_lent_resource),
            tree: quota.map_or("", |quota| &quota.tree),
            max: tree.max(name),
            min: quota.map_or(const { &ResourceList::new() }, |quota| &quota.min),
            shared_weight: quota.map_or(tree.max(name), |quota| quota.weight()),
            used: account.figure(|figures| figures.used),
            request: account.figure(|figures| figures.request),
            child_request: sum(|line| line.figures(true).request),
            runtime: tree.runtime(name),
            allocated: account.figure(|figures| figures.allocated),
            guaranteed: account.figure(|figures| figures.guaranteed),
            self_used: sum(|line| childless(line).figures(true).used),
            self_request: sum(|line| childless(line).figures(true).request),
            pod_cache: BTreeMap::new(),
        })
    }
}

fn childless(line: &Line) -> Line {
    Line { children: Flow::default(), ..*line }
}

impl Detail {
    /// Adds the pods if they are wanted, in one pass however many quotas there are.
    fn complete<'s>(&self, mut summaries: Summaries<'s>, state: &berthd_model::State) -> Summaries<'s> {
        if self.include_pods.as_deref() != Some("true") {
            return summaries;
        }
        let tree = state.quota_tree();
        let pods = state.tables().pods.values();
        for pod in pods.filter(|pod| tree.counts_until(pod).is_some_and(|until| until >= state.now())) {
            let owner = tree.owner(&pod.key.namespace, pod.labels.str(keys::NAME));
            if let Some(summary) = owner.and_then(|owner| summaries.get_mut(owner.as_str())) {
                let entry = PodSummary { is_assigned: !pod.node.is_empty(), resource: tree.charge(pod) };
                summary.pod_cache.insert(pod.key.to_string(), entry);
            }
        }
        summaries
    }
}

/// An [`ApiError`] that answers with an [`ErrorMessage`].
pub struct Failure(ApiError);

impl<E: Into<ApiError>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0.status, Json(ErrorMessage { message: self.0.error })).into_response()
    }
}

fn marked(answer: impl Serialize, state: &berthd_model::State) -> Response {
    let stale = SOURCES.iter().any(|kind| freshness::trouble(state, *kind).is_some());
    (stale.then_some([(WARNING, STALE)]), Json(answer)).into_response()
}

/// All quotas by name, in koord-scheduler's shape
#[utoipa::path(
    get, path = "/apis/v1/plugins/ElasticQuota/quotas", operation_id = "listQuotaSummaries",
    params(InTree, Detail),
    responses(
        (status = OK, body = BTreeMap<String, QuotaSummary>, description = "All of them, in one page."),
        (status = BAD_REQUEST, body = ErrorMessage, description = "A parameter cannot be read."),
        (status = NOT_FOUND, body = ErrorMessage, description = "No policy that is on reads quotas."),
    ),
)]
pub async fn list(
    State(app): State<Arc<App>>,
    wanted: Params<InTree>,
    detail: Params<Detail>,
) -> Result<Response, Failure> {
    let (wanted, Query(detail)) = (wanted?.0.tree.unwrap_or_default(), detail?);
    let answer = app.offload(move |state| {
        require_mirrored(state, Kind::Quota)?;
        let tree = state.quota_tree();
        let summaries = (tree.names().iter().filter_map(|name| QuotaSummary::of(tree, name)))
            .filter(|summary| wanted.is_empty() || summary.tree == wanted)
            .map(|summary| (summary.name, summary));
        Ok(marked(detail.complete(summaries.collect(), state), state))
    });
    Ok(answer.await?)
}

/// One quota, in koord-scheduler's shape
#[utoipa::path(
    get, path = "/apis/v1/plugins/ElasticQuota/quotas/{name}", operation_id = "getQuotaSummary",
    params(("name" = String, Path, example = "search"), Detail),
    responses(
        (status = OK, body = QuotaSummary, description = "The quota."),
        (status = BAD_REQUEST, body = ErrorMessage, description = "A parameter cannot be read."),
        (status = NOT_FOUND, body = ErrorMessage, description = "No quota of that name has figures."),
    ),
)]
pub async fn get(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
    detail: Params<Detail>,
) -> Result<Response, Failure> {
    let (Path(name), Query(detail)) = (name?, detail?);
    let answer = app.offload(move |state| {
        require_mirrored(state, Kind::Quota)?;
        let name = name.as_str();
        let summary =
            QuotaSummary::of(state.quota_tree(), name).ok_or_else(|| without_figures(state, name))?;
        Ok(marked(&detail.complete([(name, summary)].into(), state)[name], state))
    });
    Ok(answer.await?)
}
