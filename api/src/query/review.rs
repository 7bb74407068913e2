//! `/v1/review`: what admission would answer, with no trace left.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use berthd_policy::Stage;

use crate::body::Received;
use crate::{ApiError, App, admission};

/// Runs mutation, then validation of the result, on an AdmissionReview.
pub async fn review(State(app): State<Arc<App>>, body: Received) -> Result<Response, ApiError> {
    let decision = admission::decision(&app, &app.config(), Stage::BOTH, body.text()?).await?;
    Ok(admission::respond(&decision))
}
