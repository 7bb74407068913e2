//! Reading a request's body within the limits.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use bytes::{Bytes, BytesMut};
use http::StatusCode;
use http_body_util::BodyExt;
use tokio::sync::OwnedSemaphorePermit;

use crate::{ApiError, App};

/// The start of each body is outside the shared budget, so large requests cannot crowd out ordinary ones.
const FREE_BYTES: usize = 64 << 10;

/// A whole body. It holds its share of the bytes in flight until it is dropped.
pub struct Received {
    bytes: Bytes,
    _share: Vec<OwnedSemaphorePermit>,
}

impl Received {
    pub fn text(&self) -> Result<&str, ApiError> {
        str::from_utf8(&self.bytes)
            .map_err(|error| ApiError::bad_request(format!("the body is not UTF-8: {error}")))
    }

    async fn read(mut body: Body, app: &App) -> Result<Self, ApiError> {
        let limit = app.limits.body_bytes;
        let too_large =
            || ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {limit} bytes"));
        let announced = body.size_hint().lower() as usize;
        if announced > limit {
            return Err(too_large());
        }
        let (mut whole, mut share) = (BytesMut::new(), Vec::new());
        while let Some(frame) = body.frame().await {
            let frame =
                frame.map_err(|error| ApiError::bad_request(format!("the body broke off: {error}")))?;
            let Ok(chunk) = frame.into_data() else { continue };
            let length = whole.len() + chunk.len();
            if length > limit {
                return Err(too_large());
            }
            // Bytes are charged as they come: a length that is only announced holds nothing.
            if length > FREE_BYTES {
                let permit = app.body_budget.clone().try_acquire_many_owned(chunk.len() as u32);
                share.push(
                    permit
                        .map_err(|_| ApiError::unavailable("too many large requests at once; try again"))?,
                );
            }
            if whole.is_empty() && body.is_end_stream() {
                return Ok(Self { bytes: chunk, _share: share });
            }
            whole.reserve(announced.min(8 * length).saturating_sub(whole.len()));
            whole.extend_from_slice(&chunk);
        }
        Ok(Self { bytes: whole.freeze(), _share: share })
    }
}

impl FromRequest<Arc<App>> for Received {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, ApiError> {
        let patience = app.limits.patience;
        tokio::time::timeout(patience, Self::read(request.into_body(), app)).await.unwrap_or_else(|_| {
            let patience = humantime::format_duration(patience);
            Err(ApiError::new(
                StatusCode::REQUEST_TIMEOUT,
                format!("the body did not arrive within {patience}"),
            ))
        })
    }
}
