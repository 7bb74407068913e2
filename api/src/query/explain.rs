//! `/v1/explain`: why a pod or a quota is as it is.

use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query, State};
use berthd_model::{Key, Kind};
use berthd_policy::Context;
use berthd_policy::explain::{self, Paging, PodExplanation, QuotaExplanation};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Params, absent, require_mirrored};
use crate::freshness::Marked;
use crate::{ApiError, App};

const USUAL_LIMIT: usize = 20;
const LARGEST_LIMIT: usize = 10_000;

/// How much of a pod's explanation is wanted.
#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PodQuestion {
    /// The most profiles to list among those that do not match; 20 unless given.
    #[param(value_type = Option<usize>, minimum = 1)]
    limit: Option<NonZeroUsize>,
}

/// How much of a quota's explanation is wanted.
#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct QuotaQuestion {
    /// The most pods, and the most children, to list; 20 unless given.
    #[param(value_type = Option<usize>, minimum = 1)]
    limit: Option<NonZeroUsize>,
    /// The `continue` of the pods listed before.
    pods_after: Option<String>,
    /// The `continue` of the children listed before.
    children_after: Option<String>,
}

fn bounded(limit: Option<NonZeroUsize>) -> usize {
    limit.map_or(USUAL_LIMIT, NonZeroUsize::get).min(LARGEST_LIMIT)
}

/// Which profiles match a pod, and which quota it falls to
#[utoipa::path(
    get, path = "/v1/explain/pods/{namespace}/{name}", operation_id = "explainPod",
    params(
        ("namespace" = String, Path, example = "search"),
        ("name" = String, Path, example = "reindex"),
        PodQuestion,
    ),
    responses(
        (status = OK, body = inline(Marked<PodExplanation>), description = "The explanation."),
        (status = NOT_FOUND, body = ApiError, description = "There is no such pod."),
    ),
)]
pub async fn pod(
    State(app): State<Arc<App>>,
    address: Result<Path<(String, String)>, PathRejection>,
    question: Params<PodQuestion>,
) -> Result<Json<Marked<PodExplanation>>, ApiError> {
    let (Path((namespace, name)), Query(question)) = (address?, question?);
    app.consult(move |context| {
        let state = context.state;
        require_mirrored(state, Kind::Pod)?;
        let key = Key::new(&namespace, &name);
        let pod = state.tables().pods.get(&key).ok_or_else(|| absent(state, Kind::Pod, &key))?;
        Ok(explain::pod(context, pod, bounded(question.limit)))
    })
    .await
}

/// How a quota's figures arise, and how far its min can rise
#[utoipa::path(
    get, path = "/v1/explain/quotas/{name}", operation_id = "explainQuota",
    params(("name" = String, Path, example = "search"), QuotaQuestion),
    responses(
        (status = OK, body = inline(Marked<QuotaExplanation>), description = "The explanation."),
        (status = NOT_FOUND, body = ApiError, description = "No quota of that name has figures."),
    ),
)]
pub async fn quota(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
    question: Params<QuotaQuestion>,
) -> Result<Json<Marked<QuotaExplanation>>, ApiError> {
    let (Path(name), Query(question), config) = (name?, question?, app.config());
    let pods_after = question.pods_after.unwrap_or_default();
    let (namespace, pod) = pods_after.split_once('/').unwrap_or((&pods_after, ""));
    let paging = Paging {
        limit: bounded(question.limit),
        pods_after: Key::new(namespace, pod),
        children_after: question.children_after.unwrap_or_default().into(),
    };
    app.offload(move |state| {
        require_mirrored(state, Kind::Quota)?;
        let explanation = explain::quota(Context::new(&config, state, 0), &name, &paging)
            .ok_or_else(|| super::quotas::without_figures(state, &name))?;
        Ok(Json(Marked::new(explanation, state, super::quotas::SOURCES)))
    })
    .await
}
