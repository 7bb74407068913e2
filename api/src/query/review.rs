//! `/v1/review` and `/v1/whatif`: what admission would answer, with no trace left.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use berthd_policy::simulate::{Outcome, QuotaChange, Simulation, Step, quota_changes};
use berthd_policy::{Context, Stage};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::Params;
use crate::body::Received;
use crate::freshness::Marked;
use crate::openapi::{Manifest, Reviewed};
use crate::{ApiError, App, admission};

/// The most quotas whose figures one answer gives.
const MOST_QUOTAS: usize = 1000;

/// Where manifests go.
#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Destination {
    /// For manifests that name no namespace; `default` unless given.
    namespace: Option<String>,
}

/// Writes to try, in order.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"steps": [{"resize": {"quota": "search", "min": {"cpu": "30"}}}]})))]
pub struct Proposal {
    pub steps: Vec<Step>,
}

/// What would become of some objects.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Verdicts {
    /// Whether every object is allowed, and the pods of every workload would be.
    pub allowed: bool,
    /// One for each, in order.
    pub objects: Vec<Outcome>,
}

/// What would become of some objects, and of the quotas' figures.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    #[serde(flatten)]
    pub verdicts: Verdicts,
    /// The first 1,000 of the quotas that the allowed steps change.
    pub quotas: Vec<QuotaChange>,
    /// How many they change.
    pub quotas_changed: usize,
}

#[derive(Deserialize)]
struct Typed {
    kind: Option<String>,
}

/// What admission would answer
///
/// An AdmissionReview is answered with one. A manifest, or a `List` of them, gets a verdict for each object.
/// Nothing changes.
#[utoipa::path(
    post, path = "/v1/review", operation_id = "review",
    params(Destination),
    request_body = Manifest,
    responses((status = OK, body = Reviewed, description = "The verdicts, denials included.")),
)]
pub async fn review(
    State(app): State<Arc<App>>,
    destination: Params<Destination>,
    body: Received,
) -> Result<Response, ApiError> {
    let Query(destination) = destination?;
    let kind = serde_json::from_str(body.text()?).ok().and_then(|typed: Typed| typed.kind);
    let Some(kind) = kind.filter(|kind| kind != "AdmissionReview") else {
        let decision = admission::decision(&app, &app.config(), Stage::BOTH, None, body.text()?).await?;
        return Ok(admission::respond(&decision));
    };
    app.consult(move |context| {
        let mut sent: Value = parse(&body)?;
        let manifests = match sent.get_mut("items").and_then(Value::as_array_mut).filter(|_| kind == "List") {
            Some(items) => std::mem::take(items),
            None => vec![sent],
        };
        let (verdicts, _) = simulate(context, &destination, manifests.into_iter().map(Step::Apply))?;
        Ok(verdicts)
    })
    .await
    .map(IntoResponse::into_response)
}

/// What some writes would do to the quotas' figures
///
/// Nothing changes.
#[utoipa::path(
    post, path = "/v1/whatif", operation_id = "whatIf",
    params(Destination),
    request_body = Proposal,
    responses((status = OK, body = inline(Marked<Forecast>), description = "The verdicts and the figures.")),
)]
pub async fn what_if(
    State(app): State<Arc<App>>,
    destination: Params<Destination>,
    body: Received,
) -> Result<Response, ApiError> {
    let Query(destination) = destination?;
    app.consult(move |context| {
        let Proposal { steps } = parse(&body)?;
        let (mut verdicts, after) = simulate(context, &destination, steps)?;
        verdicts.objects.iter_mut().for_each(|outcome| outcome.object = None);
        let mut quotas = quota_changes(context.state, &after);
        let quotas_changed = quotas.len();
        quotas.truncate(MOST_QUOTAS);
        Ok(Forecast { verdicts, quotas, quotas_changed })
    })
    .await
    .map(IntoResponse::into_response)
}

fn parse<T: serde::de::DeserializeOwned>(body: &Received) -> Result<T, ApiError> {
    let unreadable =
        |cause: &dyn std::fmt::Display| ApiError::bad_request(format!("the body cannot be read: {cause}"));
    // For its limit on the number of values, which bounds the memory that a body can take.
    berthd_model::Json::parse(body.text()?).map_err(|error| unreadable(&error))?;
    // serde would take a list for the fields of a struct, in order.
    if !body.text()?.trim_start().starts_with('{') {
        return Err(unreadable(&"expected a JSON object"));
    }
    serde_json::from_str(body.text()?).map_err(|error| unreadable(&error))
}

fn simulate(
    context: Context<'_>,
    destination: &Destination,
    steps: impl IntoIterator<Item = Step>,
) -> Result<(Verdicts, berthd_model::State), ApiError> {
    let namespace = destination.namespace.as_deref().filter(|name| !name.is_empty()).unwrap_or("default");
    let mut simulation = Simulation::new(context, namespace);
    let objects: Result<Vec<Outcome>, _> = steps.into_iter().map(|step| simulation.step(step)).collect();
    let objects = objects.map_err(ApiError::bad_request)?;
    Ok((Verdicts { allowed: objects.iter().all(Outcome::passes), objects }, simulation.state().clone()))
}
