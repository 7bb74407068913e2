//! Who may do what on the TLS port.
//!
//! ```text
//! /mutate, /validate ─> a client certificate, if a client CA is set
//! quota validation ───> also the secret path, if the daemon registers itself
//! queries ────────────> a bearer token that the API server knows and authorises
//! ```

mod peer;
mod scope;
#[cfg(test)]
mod tests;
mod tokens;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::extract::{FromRequestParts, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use berthd_policy::Stage;
use http::request::Parts;
use http::{HeaderValue, StatusCode, header};
use parking_lot::RwLock;

pub(crate) use peer::Peer;
pub use tokens::{Identity, Reviewer};

use self::peer::{Certified, TokenDigest, bearer_token};
use self::scope::Scope;
use self::tokens::Tokens;
use crate::{ApiError, App};

/// Secrets are kept and compared as digests, so neither a memory dump nor the time that a comparison takes
/// gives one away.
type Digest = [u8; 32];

fn digest(secret: &[u8]) -> Digest {
    ring::digest::digest(&ring::digest::SHA256, secret).as_ref().try_into().expect("SHA-256 has 32 bytes")
}

/// What callers must show. Until told otherwise: nothing to the webhooks, and no query is answered.
#[derive(Default)]
pub struct Access {
    client_certificates: AtomicBool,
    home: OnceLock<String>,
    secret_paths: RwLock<Vec<Digest>>,
    tokens: OnceLock<Tokens>,
}

impl Access {
    /// From now on the webhooks answer only connections whose certificate the TLS layer has verified.
    pub fn require_client_certificates(&self) {
        self.client_certificates.store(true, Ordering::Relaxed);
    }

    /// Says that the daemon registers itself and lives in the namespace `home`. Exemptions then hold, quotas
    /// are validated only on a secret path, and the daemon is not ready until it has one.
    pub fn registers_itself(&self, home: &str) {
        self.home.get_or_init(|| home.to_owned());
    }

    /// Replaces the secrets that may follow `/validate/`.
    pub fn set_secret_paths<'s>(&self, secrets: impl IntoIterator<Item = &'s str>) {
        *self.secret_paths.write() = secrets.into_iter().map(|secret| digest(secret.as_bytes())).collect();
    }

    /// Has bearer tokens checked by `reviewer`.
    pub fn review_tokens_with(&self, reviewer: impl Reviewer + 'static) {
        self.tokens.get_or_init(|| Tokens::new(Box::new(reviewer)));
    }

    pub(crate) fn home(&self) -> Option<&str> {
        self.home.get().map(String::as_str)
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.home().is_none() || !self.secret_paths.read().is_empty()
    }

    pub(crate) fn require_secret_path(&self, secret: &str) -> Result<(), ApiError> {
        let known = self.secret_paths.read().contains(&digest(secret.as_bytes()));
        known.then_some(()).ok_or_else(|| ApiError::not_found("this is not the path that berthd registered"))
    }

    /// Allowing a quota write holds room in the tree, which no stranger should be able to do.
    pub(crate) fn require_open_quotas(&self) -> Result<(), ApiError> {
        let refusal = "this daemon registers itself, so it validates quotas only on the path that it registered; \
                       to try a quota out, use `berthd review --server`";
        self.home().map_or(Ok(()), |_| Err(ApiError::new(StatusCode::FORBIDDEN, refusal)))
    }

    async fn require_reader(&self, request: &Parts) -> Result<(), ApiError> {
        let Some(tokens) = self.tokens.get() else {
            return Err(unauthorized(
                "this daemon serves files, so it has no API server to check a token with; use its plain port",
            ));
        };
        let (token, TokenDigest(digest)) = (bearer_token(&request.headers).zip(request.extensions.get()))
            .ok_or_else(|| unauthorized("this port needs the header `Authorization: Bearer TOKEN`"))?;
        tokens.check(*digest, token, Scope::of(&request.method, request.uri.path()), Instant::now()).await
    }
}

fn unauthorized(cause: &str) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, cause)
}

/// A caller that the webhooks answer. It is checked before the body is read.
pub(crate) struct Caller;

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, ApiError> {
        if app.access.client_certificates.load(Ordering::Relaxed)
            && parts.extensions.get::<Certified>().is_none()
        {
            let refusal = "the webhooks need a client certificate that --client-ca has signed";
            // If the caller is the API server, entries that fail open hide this from everybody else.
            let stage = if parts.uri.path() == "/mutate" { Stage::Mutate } else { Stage::Validate };
            app.requests.count_error(stage, StatusCode::FORBIDDEN);
            tracing::warn!(?stage, error = refusal, "no decision");
            return Err(ApiError::new(StatusCode::FORBIDDEN, refusal));
        }
        Ok(Self)
    }
}

/// Lets only authorised bearer tokens through.
pub(crate) async fn only_readers(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let (parts, body) = request.into_parts();
    match app.access.require_reader(&parts).await {
        Ok(()) => next.run(Request::from_parts(parts, body)).await,
        Err(error) if error.status == StatusCode::UNAUTHORIZED => {
            ([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))], error).into_response()
        }
        Err(error) => error.into_response(),
    }
}
