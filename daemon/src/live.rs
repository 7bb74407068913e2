//! What admission asks of the API server.

use std::time::Duration;

use async_trait::async_trait;
use berthd_api::{ApiError, Live};
use berthd_model::Change;
use berthd_policy::Miss;
use berthd_policy::policies::quota;

use crate::cluster::{Cluster, Lookup};
use crate::quota_writes::QuotaWrites;

/// Leaves time for a second look-up within a webhook's shortest timeout.
const LOOKUP_DEADLINE: Duration = Duration::from_secs(2);

/// The running mirror of a cluster, as the HTTP handlers see it.
pub struct LiveCluster {
    cluster: Cluster,
    quota_writes: QuotaWrites,
}

impl LiveCluster {
    /// `namespace` is where berthd keeps its own objects.
    pub fn new(cluster: Cluster, namespace: &str) -> Self {
        Self { quota_writes: QuotaWrites::start(cluster.clone(), namespace), cluster }
    }
}

#[async_trait]
impl Live for LiveCluster {
    async fn look_up(&self, miss: &Miss) -> Result<Vec<Change>, ApiError> {
        let (lookup, what, name) = match miss {
            Miss::Namespace(name) => (Lookup::Namespace(name.to_string()), "the Namespace", name),
            Miss::PriorityClass(name) => (Lookup::PriorityClass(name.to_string()), "the PriorityClass", name),
            Miss::Within(kinds, name) => (
                Lookup::Within(*kinds, name.to_string()),
                "a scaler or HostedControlPlane in the namespace",
                name,
            ),
            Miss::Quota(name) => {
                return self
                    .quota_writes
                    .look_up(name)
                    .await
                    .map(Vec::from_iter)
                    .map_err(ApiError::unavailable);
            }
        };
        self.cluster.look_up(lookup, LOOKUP_DEADLINE).await.map_err(|error| {
            ApiError::unavailable(format!(
                "the mirror lacks {what} {name:?}, and asking the API server failed: {error}"
            ))
        })
    }

    async fn admit_quota(
        &self,
        settings: &quota::Settings,
        write: quota::Write,
    ) -> Result<quota::Verdict, ApiError> {
        self.quota_writes.admit(settings, write).await.map_err(ApiError::unavailable)
    }
}
