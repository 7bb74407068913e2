//! Asking the API server who a token stands for, and what that user may do.

use std::time::Duration;

use async_trait::async_trait;
use berthd_api::{ApiError, Identity, Reviewer};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cluster::Client;

const DEADLINE: Duration = Duration::from_secs(5);

/// TokenReviews and SubjectAccessReviews.
pub struct ClusterReviewer(pub Client);

/// What berthd reads of either kind's status.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Finding {
    authenticated: bool,
    user: Identity,
    allowed: bool,
}

impl ClusterReviewer {
    async fn review(&self, group: &str, kind: &str, spec: Value) -> Result<Finding, ApiError> {
        #[derive(Deserialize)]
        struct Review {
            #[serde(default)]
            status: Finding,
        }
        let path = format!("/apis/{group}/v1/{}s", kind.to_lowercase());
        let review = json!({"apiVersion": format!("{group}/v1"), "kind": kind, "spec": spec});
        let answer = self.0.post::<Review>(&path, &review, DEADLINE).await.map_err(|error| {
            // The text of a refusal may quote the request, and so the token.
            let cause = match error.code() {
                Some(403) => format!("berthd may not create {kind}s"),
                Some(code) => format!("the API server answered {code} to a {kind}"),
                None => error.to_string(),
            };
            tracing::warn!(cause, "cannot check a token");
            ApiError::unavailable(format!("cannot check the token: {cause}"))
        })?;
        Ok(answer.status)
    }
}

#[async_trait]
impl Reviewer for ClusterReviewer {
    async fn authenticate(&self, token: &str) -> Result<Option<Identity>, ApiError> {
        let finding = self.review("authentication.k8s.io", "TokenReview", json!({"token": token})).await?;
        Ok(finding.authenticated.then_some(finding.user))
    }

    async fn authorize(&self, identity: &Identity, verb: &str, path: &str) -> Result<bool, ApiError> {
        let spec = json!({
            "user": identity.username,
            "uid": identity.uid,
            "groups": identity.groups,
            "extra": identity.extra,
            "nonResourceAttributes": {"verb": verb, "path": path},
        });
        Ok(self.review("authorization.k8s.io", "SubjectAccessReview", spec).await?.allowed)
    }
}
