//! Errors as clients see them.

use std::fmt::Display;

use axum::Json;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::response::{IntoResponse, Response};
use berthd_policy::BadReview;
use http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

/// A failed request: its status, and `{"error": cause}`.
#[derive(Clone, Debug, Serialize, thiserror::Error, ToSchema)]
#[error("{error}")]
pub struct ApiError {
    #[serde(skip)]
    pub status: StatusCode,
    /// What went wrong, and what to do about it.
    pub error: String,
}

impl ApiError {
    pub fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, error: cause.to_string() }
    }

    pub fn bad_request(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub fn not_found(cause: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, cause)
    }

    /// berthd cannot answer rightly for now. For a webhook, `failurePolicy` then applies.
    pub fn unavailable(cause: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }

    pub(crate) fn panicked() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "berthd failed on this request; its log has the place")
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

impl From<BadReview> for ApiError {
    fn from(error: BadReview) -> Self {
        Self::bad_request(error)
    }
}

impl From<QueryRejection> for ApiError {
    fn from(rejection: QueryRejection) -> Self {
        Self::bad_request(rejection.body_text())
    }
}

impl From<PathRejection> for ApiError {
    fn from(rejection: PathRejection) -> Self {
        Self::bad_request(rejection.body_text())
    }
}
