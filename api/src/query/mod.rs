//! The query API under `/v1`.

mod audit;
pub mod decisions;
mod explain;
mod koordinator;
pub mod lookup;
mod page;
mod quotas;
mod records;
pub mod review;
pub mod rule_id;
mod watch;

use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use berthd_model::{Kind, Phase, State};
use utoipa_axum::routes;

use crate::openapi::{self, Routes, described};
use crate::{ApiError, freshness, health, metrics};

/// Query parameters whose faults become an [`ApiError`] at the `?`.
type Params<T> = Result<Query<T>, QueryRejection>;

pub fn routes() -> Routes {
    described([
        routes!(metrics::metrics),
        routes!(openapi::document),
        routes!(health::status),
        routes!(lookup::lookup),
        routes!(review::review),
        routes!(review::what_if),
        routes!(explain::pod),
        routes!(explain::quota),
        routes!(audit::audit),
        routes!(decisions::list),
        routes!(quotas::list),
        routes!(quotas::get),
        routes!(koordinator::list),
        routes!(koordinator::get),
        routes!(records::list),
        routes!(records::get),
        routes!(records::get_namespaced),
    ])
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
