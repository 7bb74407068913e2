//! Bearer tokens: asked about once, remembered briefly, and never a way to flood the API server.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use http::StatusCode;
use parking_lot::Mutex;
use serde::Deserialize;

use super::{Digest, Scope, unauthorized};
use crate::ApiError;

/// For how long a revoked token or right still works.
pub(super) const GRANT_LIFETIME: Duration = Duration::from_secs(30);
/// For how long a new right does not work yet. A failure to ask is remembered as long.
pub(super) const REFUSAL_LIFETIME: Duration = Duration::from_secs(5);

pub(super) const MOST_TOKENS: usize = 4096;
/// Above the number of routes. It bounds the reviews that a reader can cause by making paths up.
pub(super) const MOST_SCOPES: usize = 64;
const LONGEST_PATH: usize = 128;

/// Strangers together get this many checks at once, and then one each [`STRANGER_INTERVAL`].
pub(super) const STRANGER_BURST: u32 = 100;
const STRANGER_INTERVAL: Duration = Duration::from_millis(100);

/// Whom a token stands for.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub username: String,
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: HashMap<String, Vec<String>>,
}

/// The API server's TokenReview and SubjectAccessReview.
#[async_trait]
pub trait Reviewer: Send + Sync {
    /// `None` if the token is not valid.
    async fn authenticate(&self, token: &str) -> Result<Option<Identity>, ApiError>;

    /// Whether `identity` may use `verb` on the non-resource URL `path`.
    async fn authorize(&self, identity: &Identity, verb: &str, path: &str) -> Result<bool, ApiError>;
}

/// An answer of the API server, good or bad.
#[derive(Clone)]
struct Answer<T> {
    outcome: Result<T, ApiError>,
    until: Instant,
}

impl<T> Answer<T> {
    fn new(outcome: Result<T, ApiError>, now: Instant) -> Self {
        let lifetime = if outcome.is_ok() { GRANT_LIFETIME } else { REFUSAL_LIFETIME };
        Self { outcome, until: now + lifetime }
    }
}

/// What is known of one token.
#[derive(Default)]
struct Bearer {
    identity: Option<Answer<Arc<Identity>>>,
    verdicts: Vec<(&'static str, String, Answer<()>)>,
    /// When it was last granted something. Without that it is a stranger.
    granted: Option<Instant>,
    /// Held during a review, so that concurrent requests share it.
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl Bearer {
    fn identity(&self, now: Instant) -> Option<&Answer<Arc<Identity>>> {
        self.identity.as_ref().filter(|answer| now < answer.until)
    }

    fn verdict(&self, scope: Scope<'_>, now: Instant) -> Option<Result<(), ApiError>> {
        if let Err(refusal) = &self.identity(now)?.outcome {
            return Some(Err(refusal.clone()));
        }
        let (.., answer) = (self.verdicts.iter())
            .find(|(verb, path, answer)| *verb == scope.verb && path == scope.path && now < answer.until)?;
        Some(answer.outcome.clone())
    }
}

struct Cache {
    bearers: HashMap<Digest, Bearer>,
    /// When the strangers' allowance will be whole again.
    refilled: Instant,
}

impl Cache {
    /// Admits a check that needs the API server. Tokens that have worked do not draw on the allowance, so
    /// a flood of made-up ones locks no reader out.
    fn enter(&mut self, key: Digest, now: Instant) -> Result<&mut Bearer, ApiError> {
        let is_reader_or_in_review =
            |bearer: &Bearer| bearer.granted.is_some() || Arc::strong_count(&bearer.turn) > 1;
        if !self.bearers.get(&key).is_some_and(is_reader_or_in_review) {
            let refilled = self.refilled.max(now) + STRANGER_INTERVAL;
            if refilled > now + STRANGER_INTERVAL * STRANGER_BURST {
                return Err(too_many("too many unknown tokens are being tried; try again in a moment"));
            }
            self.refilled = refilled;
        }
        if self.bearers.len() >= MOST_TOKENS && !self.bearers.contains_key(&key) {
            let least_deserving = self.bearers.iter().min_by_key(|(_, bearer)| {
                (bearer.granted, bearer.identity.as_ref().map_or(now + GRANT_LIFETIME, |answer| answer.until))
            });
            least_deserving.map(|(key, _)| *key).and_then(|key| self.bearers.remove(&key));
        }
        Ok(self.bearers.entry(key).or_default())
    }
}

fn too_many(cause: &str) -> ApiError {
    ApiError::new(StatusCode::TOO_MANY_REQUESTS, cause)
}

/// A [`Reviewer`] behind a cache.
pub(super) struct Tokens {
    reviewer: Box<dyn Reviewer>,
    cache: Mutex<Cache>,
}

impl Tokens {
    pub fn new(reviewer: Box<dyn Reviewer>) -> Self {
        Self { reviewer, cache: Mutex::new(Cache { bearers: HashMap::new(), refilled: Instant::now() }) }
    }

    /// `key` is the digest of `token`.
    pub async fn check(
        &self,
        key: Digest,
        token: &[u8],
        scope: Scope<'_>,
        now: Instant,
    ) -> Result<(), ApiError> {
        match self.remembered(&key, scope, now) {
            Some(verdict) => verdict,
            // Boxed, so that the usual case carries no room for it.
            None => Box::pin(self.review(key, token, scope, now)).await,
        }
    }

    fn remembered(&self, key: &Digest, scope: Scope<'_>, now: Instant) -> Option<Result<(), ApiError>> {
        self.cache.lock().bearers.get(key)?.verdict(scope, now)
    }

    async fn review(
        &self,
        key: Digest,
        token: &[u8],
        scope: Scope<'_>,
        now: Instant,
    ) -> Result<(), ApiError> {
        if scope.path.len() > LONGEST_PATH {
            return Err(ApiError::not_found("nothing is served at so long a path"));
        }
        let turn = self.cache.lock().enter(key, now)?.turn.clone();
        let _turn = turn.lock().await;
        if let Some(verdict) = self.remembered(&key, scope, now) {
            return verdict;
        }
        let identity = self.identify(key, token, now).await?;
        let scopes = self.note(key, |bearer| {
            bearer.verdicts.retain(|(.., answer)| now < answer.until);
            bearer.verdicts.len()
        });
        if scopes >= Some(MOST_SCOPES) {
            return Err(too_many("this token has asked for too many different paths; try again in a moment"));
        }
        let Scope { verb, path } = scope;
        let verdict = self.reviewer.authorize(&identity, verb, path).await.and_then(|allowed| {
            let user = &identity.username;
            let refusal =
                || format!("{user:?} may not {verb} {path}; bind it to the ClusterRole berthd-reader");
            allowed.then_some(()).ok_or_else(|| ApiError::new(StatusCode::FORBIDDEN, refusal()))
        });
        self.note(key, |bearer| {
            bearer.granted = verdict.is_ok().then_some(now).or(bearer.granted);
            bearer.verdicts.push((verb, path.to_owned(), Answer::new(verdict.clone(), now)));
        });
        verdict
    }

    async fn identify(&self, key: Digest, token: &[u8], now: Instant) -> Result<Arc<Identity>, ApiError> {
        if let Some(known) = self.note(key, |bearer| bearer.identity(now).cloned()).flatten() {
            return known.outcome;
        }
        let outcome =
            self.reviewer.authenticate(&String::from_utf8_lossy(token)).await.and_then(|identity| {
                identity
                    .map(Arc::new)
                    .ok_or_else(|| unauthorized("the API server does not accept this token"))
            });
        self.note(key, |bearer| bearer.identity = Some(Answer::new(outcome.clone(), now)));
        outcome
    }

    /// `None` if the token has been evicted meanwhile.
    fn note<T>(&self, key: Digest, change: impl FnOnce(&mut Bearer) -> T) -> Option<T> {
        self.cache.lock().bearers.get_mut(&key).map(change)
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.cache.lock().bearers.len()
    }
}
