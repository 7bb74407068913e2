//! The query API under `/v1`.

mod audit;
pub mod decisions;
mod explain;
mod koordinator;
mod lookup;
mod page;
mod quotas;
mod records;
pub mod review;
mod watch;

use std::sync::Arc;

use axum::Router;
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use axum::routing::{get, post};
use berthd_model::{Kind, Phase, State};

use crate::{ApiError, App, freshness, health};

/// Query parameters whose faults become an [`ApiError`] at the `?`.
type Params<T> = Result<Query<T>, QueryRejection>;

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/metrics", get(crate::metrics::metrics))
        .route("/v1/status", get(health::status))
        .route("/v1/lookup", get(lookup::lookup))
        .route("/v1/review", post(review::review))
        .route("/v1/whatif", post(review::what_if))
        .route("/v1/explain/pods/{namespace}/{name}", get(explain::pod))
        .route("/v1/explain/quotas/{name}", get(explain::quota))
        .route("/v1/audit", get(audit::audit))
        .route("/v1/decisions", get(decisions::list))
        .route("/v1/quotas", get(quotas::list))
        .route("/v1/quotas/{name}", get(quotas::get))
        .route("/apis/v1/plugins/ElasticQuota/quotas", get(koordinator::list))
        .route("/apis/v1/plugins/ElasticQuota/quotas/{name}", get(koordinator::get))
        .route("/v1/{resource}", get(records::list))
        .route("/v1/{resource}/{name}", get(records::get))
        .route("/v1/{resource}/{namespace}/{name}", get(records::get))
}

/// An empty list would say that there are no such objects, which is not known of a kind that is off.
fn require_mirrored(state: &State, kind: Kind) -> Result<(), ApiError> {
    match freshness::trouble(state, kind) {
        Some(trouble) if state.health(kind).phase == Phase::Off => Err(ApiError::not_found(trouble)),
        _ => Ok(()),
    }
}

/// The error for an object that the mirror does not have, which says so if the mirror may be behind.
fn absent(state: &State, kind: Kind, name: impl std::fmt::Display) -> ApiError {
    let doubt = freshness::trouble(state, kind).map(|trouble| format!(" ({trouble})")).unwrap_or_default();
    ApiError::not_found(format!("there is no {kind} {name}{doubt}"))
}
