//! The world of a real daemon: the Lease on the API server, the mirror's followers and tokio's clock.

use std::time::Duration;

use berthd_model::Kind;
use berthd_policy::policies::quota::flight::Mirrored;
use serde_json::{Value, json};
use tokio::time::Instant;
use tracing::info;

use super::world::{Stamp, Unavailable, World};
use super::{ANNOTATION, LEASE};
use crate::cluster::{ApiError, Cluster};

const CALL_DEADLINE: Duration = Duration::from_secs(5);

/// Longer than any request waits, since expiry needs a list however long that takes.
const LIST_DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Real {
    cluster: Cluster,
    namespace: String,
    start: Instant,
}

impl Real {
    pub fn new(cluster: Cluster, namespace: String) -> Self {
        Self { cluster, namespace, start: Instant::now() }
    }

    fn path(&self) -> String {
        format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{LEASE}", self.namespace)
    }

    fn lease_trouble(&self, verb: &str, error: &ApiError) -> Unavailable {
        let advice = match error.code() {
            Some(403) => "; berthd needs the rights to get, create and update it",
            _ => "",
        };
        Unavailable(format!("cannot {verb} the Lease {}/{LEASE}: {error}{advice}", self.namespace))
    }

    async fn create_namespace(&self) -> Result<(), Unavailable> {
        let name = &self.namespace;
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        match self.cluster.client().post::<Value>("/api/v1/namespaces", &namespace, CALL_DEADLINE).await {
            Ok(_) => info!(namespace = name, "created berthd's own namespace"),
            Err(error) if error.code() == Some(409) => {}
            Err(error) => {
                return Err(Unavailable(format!(
                    "the namespace {name:?} for the Lease {LEASE} does not exist; create it, or name another with \
                     --namespace (berthd tried to, but {error})"
                )));
            }
        }
        Ok(())
    }
}

fn stamp_of(lease: &Value) -> Stamp {
    let field = |name: &str| lease["metadata"][name].as_str().unwrap_or_default().to_owned();
    Stamp { uid: field("uid"), resource_version: field("resourceVersion") }
}

fn list_trouble(error: ApiError) -> Unavailable {
    Unavailable(format!("cannot bring the mirror of elasticquotas up to date: {error}"))
}

impl World for Real {
    async fn get_lease(&self) -> Result<Option<(Stamp, String)>, Unavailable> {
        match self.cluster.client().get::<Value>(&self.path(), CALL_DEADLINE).await {
            Ok(lease) => {
                let text = lease["metadata"]["annotations"][ANNOTATION].as_str().unwrap_or_default();
                Ok(Some((stamp_of(&lease), text.to_owned())))
            }
            Err(error) if error.code() == Some(404) => Ok(None),
            Err(error) => Err(self.lease_trouble("read", &error)),
        }
    }

    /// A missing Lease is created by PUT too: RBAC can limit that to one name, which it cannot a POST.
    async fn put_lease(&self, stamp: Option<&Stamp>, text: String) -> Result<Option<Stamp>, Unavailable> {
        let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {
            "name": LEASE,
            "namespace": self.namespace,
            "uid": stamp.map(|stamp| &stamp.uid),
            "resourceVersion": stamp.map(|stamp| &stamp.resource_version),
            "labels": {"app.kubernetes.io/managed-by": "berthd"},
            "annotations": {ANNOTATION: text},
        }});
        let mut answer = self.cluster.client().put::<Value>(&self.path(), &lease, CALL_DEADLINE).await;
        if stamp.is_none() && answer.as_ref().is_err_and(|error| error.code() == Some(404)) {
            self.create_namespace().await?;
            answer = self.cluster.client().put(&self.path(), &lease, CALL_DEADLINE).await;
        }
        match answer {
            Ok(lease) => Ok(Some(stamp_of(&lease))),
            Err(ApiError::Status { code: 409, .. }) => Ok(None),
            // Its namespace has gone with it.
            Err(ApiError::Status { code: 404, .. }) if stamp.is_some() => Ok(None),
            // Another replica has created it, which makes ours an update that lacks a version.
            Err(ApiError::Status { code: 422, message })
                if stamp.is_none() && message.contains("resourceVersion") =>
            {
                Ok(None)
            }
            Err(error) => Err(self.lease_trouble("write", &error)),
        }
    }

    fn mirrors_quotas(&self) -> bool {
        self.cluster.mirrors(Kind::Quota)
    }

    async fn mirror(&self) -> Result<Mirrored, Unavailable> {
        let (state, version) =
            self.cluster.whole_copy(Kind::Quota, LIST_DEADLINE).await.map_err(list_trouble)?;
        Ok(Mirrored { state, version })
    }

    async fn mirror_passes(&self, version: u64) {
        self.cluster.wait_for_version(Kind::Quota, version.saturating_add(1), Duration::MAX).await;
    }

    async fn relist(&self) -> Result<(), Unavailable> {
        self.cluster.relist(Kind::Quota, LIST_DEADLINE).await.map(drop).map_err(list_trouble)
    }

    fn now(&self) -> Duration {
        self.start.elapsed()
    }

    async fn sleep_until(&self, time: Duration) {
        tokio::time::sleep_until(self.start + time).await;
    }
}
