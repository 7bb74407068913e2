//! The cache of tokens, on a clock of our own.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Instant;

use async_trait::async_trait;
use futures::future::join_all;
use http::Method;

use super::tokens::*;
use super::{Scope, digest};
use crate::ApiError;

/// Knows the tokens `reader` and `nobody`, and lets the first read.
#[derive(Default)]
struct Cluster {
    reviews: AtomicUsize,
    revoked: AtomicBool,
}

#[async_trait]
impl Reviewer for Arc<Cluster> {
    async fn authenticate(&self, token: &str) -> Result<Option<Identity>, ApiError> {
        self.reviews.fetch_add(1, Relaxed);
        match token {
            "unlucky" => Err(ApiError::unavailable("down")),
            "reader" | "nobody" if !self.revoked.load(Relaxed) => {
                tokio::task::yield_now().await;
                Ok(Some(Identity { username: token.into(), ..Identity::default() }))
            }
            _ => Ok(None),
        }
    }

    async fn authorize(&self, identity: &Identity, _verb: &str, _path: &str) -> Result<bool, ApiError> {
        self.reviews.fetch_add(1, Relaxed);
        Ok(identity.username == "reader")
    }
}

fn tokens() -> (Tokens, Arc<Cluster>, Instant) {
    let cluster = Arc::new(Cluster::default());
    (Tokens::new(Box::new(cluster.clone())), cluster, Instant::now())
}

async fn status(tokens: &Tokens, token: &str, path: &str, now: Instant) -> u16 {
    let outcome =
        tokens.check(digest(token.as_bytes()), token.as_bytes(), Scope::of(&Method::GET, path), now).await;
    outcome.map_or_else(|error| error.status.as_u16(), |()| 200)
}

#[tokio::test]
async fn concurrent_requests_share_one_pair_of_reviews_until_it_expires() {
    let (tokens, cluster, mut now) = tokens();
    let paths: Vec<String> = (0..500).map(|at| format!("/v1/quotas/team-{at}")).collect();
    assert_eq!(join_all(paths.iter().map(|path| status(&tokens, "reader", path, now))).await, [200; 500]);
    assert_eq!(cluster.reviews.load(Relaxed), 2);

    cluster.revoked.store(true, Relaxed);
    assert_eq!(status(&tokens, "reader", "/v1/quotas", now).await, 200);
    now += GRANT_LIFETIME;
    assert_eq!(status(&tokens, "reader", "/v1/quotas", now).await, 401);
}

#[tokio::test]
async fn refusals_and_failures_are_remembered_for_a_shorter_time() {
    for (token, expected, reviews) in [("forged", 401, 1), ("nobody", 403, 2), ("unlucky", 503, 1)] {
        let (tokens, cluster, mut now) = tokens();
        for _ in 0..3 {
            assert_eq!(status(&tokens, token, "/metrics", now).await, expected);
        }
        assert_eq!(cluster.reviews.load(Relaxed), reviews);
        now += REFUSAL_LIFETIME;
        assert_eq!(status(&tokens, token, "/metrics", now).await, expected);
        assert_eq!(cluster.reviews.load(Relaxed), reviews + 1);
    }
}

#[tokio::test]
async fn unknown_tokens_are_rationed_and_neither_evict_nor_lock_out_a_reader() {
    let (tokens, cluster, mut now) = tokens();
    assert_eq!(status(&tokens, "reader", "/metrics", now).await, 200);
    for round in 0..=MOST_TOKENS / STRANGER_BURST as usize + 1 {
        now += GRANT_LIFETIME;
        cluster.reviews.store(0, Relaxed);
        for at in 0..2 * STRANGER_BURST {
            let expected = if at < STRANGER_BURST { 401 } else { 429 };
            assert_eq!(status(&tokens, &format!("{round}-{at}"), "/metrics", now).await, expected);
        }
        assert_eq!(cluster.reviews.load(Relaxed), STRANGER_BURST as usize);
        assert_eq!(status(&tokens, "reader", "/metrics", now).await, 200);
    }
    assert_eq!(tokens.len(), MOST_TOKENS);
}

#[tokio::test]
async fn made_up_paths_cause_a_bounded_number_of_reviews() {
    let (tokens, cluster, now) = tokens();
    for at in 0..1000 {
        status(&tokens, "reader", &format!("/v1/kind-{at}"), now).await;
    }
    assert_eq!(cluster.reviews.load(Relaxed), 1 + MOST_SCOPES);
}
