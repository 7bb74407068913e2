//! The webhooks.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use berthd_policy::{Config, Context, Decision, Operation, Stage, Target, decide};
use http::HeaderValue;
use http::header::CONTENT_TYPE;

use crate::access::Caller;
use crate::body::Received;
use crate::openapi::{Answered, Asked};
use crate::{ApiError, App, freshness};

/// A body, or its refusal, which is counted like any other error.
type Arrival = Result<Received, ApiError>;

/// The mutating webhook
#[utoipa::path(
    post, path = "/mutate", operation_id = "mutate",
    request_body = Asked,
    responses((status = OK, body = Answered, description = "The verdict, a denial included.")),
)]
pub async fn mutate(State(app): State<Arc<App>>, _: Caller, body: Arrival) -> Result<Response, ApiError> {
    admit(&app, Stage::Mutate, None, body).await
}

/// The validating webhook
#[utoipa::path(
    post, path = "/validate", operation_id = "validate",
    request_body = Asked,
    responses((status = OK, body = Answered, description = "The verdict, a denial included.")),
)]
pub async fn validate(State(app): State<Arc<App>>, _: Caller, body: Arrival) -> Result<Response, ApiError> {
    admit(&app, Stage::Validate, None, body).await
}

/// The validating webhook, on the path that berthd registers
///
/// A daemon that registers itself validates quotas here alone.
#[utoipa::path(
    post, path = "/validate/{secret}", operation_id = "validateOnSecretPath",
    params(("secret" = String, Path, description = "As the webhook configuration has it.")),
    request_body = Asked,
    responses(
        (status = OK, body = Answered, description = "The verdict, a denial included."),
        (status = NOT_FOUND, body = ApiError, description = "This is not the path that berthd registered."),
    ),
)]
pub async fn validate_on_secret_path(
    State(app): State<Arc<App>>,
    _: Caller,
    secret: Result<Path<String>, PathRejection>,
    body: Arrival,
) -> Result<Response, ApiError> {
    admit(&app, Stage::Validate, Some(&secret?.0), body).await
}

async fn admit(app: &App, stage: Stage, secret: Option<&str>, body: Arrival) -> Result<Response, ApiError> {
    let began = Instant::now();
    let outcome = async {
        secret.map_or(Ok(()), |secret| app.access.require_secret_path(secret))?;
        let body = body?;
        let (config, body) = (app.config(), body.text()?);
        let decision = decision(app, &config, &[stage], app.access.home(), body).await?;
        match (stage, decision.target, decision.operation) {
            (Stage::Validate, Target::Quota, _) if secret.is_none() => app.access.require_open_quotas()?,
            (Stage::Mutate, Target::Pod, Operation::Create) if config.is_undecided() => {
                return Err(ApiError::unavailable(
                    "berthd does not know yet whether Koordinator mutates pods too",
                ));
            }
            _ => {}
        }
        coordinated(app, &config, body, decision).await
    };
    let decision = outcome.await.inspect_err(|error| {
        app.requests.count_error(stage, error.status);
        tracing::warn!(?stage, error = error.error, "no decision");
    })?;
    app.requests.count_decision(stage, &decision, began.elapsed());
    match &decision.denial {
        Some(denial) => tracing::info!(rule = denial.rule.id, denial = denial.message, "denied"),
        None => {
            tracing::debug!(?stage, object = decision.subject, changes = decision.changes.len(), "allowed")
        }
    }
    let response = respond(&decision);
    app.recent.record(stage, decision);
    Ok(response)
}

/// Decides a review on the mirror, and on the API server's word for what the mirror lacks.
pub async fn decision(
    app: &App,
    config: &Config,
    stages: &[Stage],
    home: Option<&str>,
    body: &str,
) -> Result<Decision, ApiError> {
    let random = fastrand::u64(..);
    let attempt = |state: &berthd_model::State| {
        let decision = decide(Context { home, ..Context::new(config, state, random) }, stages, body)?;
        freshness::require(state, decision.reads, config.max_staleness)?;
        Ok(decision)
    };
    app.resolve(config, attempt, |decision| &decision.misses).await
}

/// Decides a quota write again, together with the writes that any replica has allowed.
async fn coordinated(
    app: &App,
    config: &Config,
    body: &str,
    mut decision: Decision,
) -> Result<Decision, ApiError> {
    let Some((live, write)) = app.live.as_ref().zip(decision.quota_write.take()) else { return Ok(decision) };
    let verdict = live.admit_quota(&config.quota, write).await?;
    let state = app.state_for(config);
    freshness::require(&state, verdict.reads, config.max_staleness)?;
    let context = Context { quota_verdict: Some(&verdict), ..Context::new(config, &state, 0) };
    Ok(decide(context, &[Stage::Validate], body)?)
}

pub fn respond(decision: &Decision) -> Response {
    ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], decision.response()).into_response()
}
