//! The sample cluster's pods. This plays the API server and the scheduler: each new pod goes through the
//! real webhooks, is bound to a node, runs for a while and is deleted.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Body;
use base64::prelude::{BASE64_STANDARD, Engine};
use berthd_api::{App, webhook_router};
use berthd_model::{Change, Json, Kind};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tower::ServiceExt;

/// How many pods there are at most.
const POPULATION: usize = 48;
/// The newest few are not bound yet.
const PENDING: usize = 3;

/// Namespace, app, tier, cpu and memory.
const WORKLOADS: [[&str; 5]; 8] = [
    ["search", "indexer", "online", "4", "8Gi"],
    ["search", "frontend", "online", "1", "2Gi"],
    ["checkout", "payments", "online", "2", "4Gi"],
    ["checkout", "cart-preview", "preview", "1", "1Gi"],
    ["analytics", "etl", "batch", "2", "6Gi"],
    ["analytics", "notebook", "interactive", "1", "4Gi"],
    ["training", "trainer", "online", "4", "16Gi"],
    ["ci-op-demo", "unit-tests", "test", "1", "1Gi"],
];

pub struct Traffic {
    app: Arc<App>,
    webhooks: Router,
    /// Oldest first.
    pods: VecDeque<Value>,
}

impl Traffic {
    /// Fills the cluster, so that the first look at it is not empty.
    pub async fn warmed_up(app: Arc<App>) -> Result<Self> {
        let mut traffic = Self { webhooks: webhook_router(app.clone()), app, pods: VecDeque::new() };
        for _ in 0..POPULATION {
            traffic.step().await?;
        }
        Ok(traffic)
    }

    pub async fn run(mut self) {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            if let Err(error) = self.step().await {
                tracing::warn!(%error, "a sample pod failed");
            }
        }
    }

    async fn step(&mut self) -> Result<()> {
        let [namespace, app, tier, cpu, memory] = WORKLOADS[fastrand::usize(..WORKLOADS.len())];
        let suffix: String = std::iter::repeat_with(fastrand::lowercase).take(5).collect();
        let mut pod = json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": format!("{app}-{suffix}"), "namespace": namespace, "labels": {"app": app, "tier": tier}},
            "spec": {"containers": [{"name": app, "image": app, "resources": {"requests": {"cpu": cpu, "memory": memory}}}]},
            "status": {"phase": "Pending"},
        });
        if self.admit("/mutate", &mut pod).await? && self.admit("/validate", &mut pod).await? {
            self.store(&pod, true)?;
            self.pods.push_back(pod);
        }
        if let Some(at) = self.pods.len().checked_sub(PENDING + 1) {
            self.pods[at]["spec"]["nodeName"] = self.pick_node(&self.pods[at]).into();
            self.pods[at]["status"]["phase"] = "Running".into();
            self.store(&self.pods[at], true)?;
        }
        if self.pods.len() > POPULATION
            && let Some(ended) = self.pods.remove(fastrand::usize(..POPULATION / 2))
        {
            self.store(&ended, false)?;
        }
        Ok(())
    }

    async fn admit(&self, webhook: &str, pod: &mut Value) -> Result<bool> {
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "demo", "operation": "CREATE", "kind": {"group": "", "version": "v1", "kind": "Pod"},
            "namespace": pod["metadata"]["namespace"], "object": pod,
        }});
        let request = http::Request::post(webhook).body(Body::from(review.to_string()))?;
        let answer = self.webhooks.clone().oneshot(request).await?.into_body().collect().await?.to_bytes();
        let response = serde_json::from_slice::<Value>(&answer)?["response"].take();
        if let Some(patch) = response["patch"].as_str() {
            json_patch::patch(
                pod,
                &serde_json::from_slice::<json_patch::Patch>(&BASE64_STANDARD.decode(patch)?)?,
            )?;
        }
        Ok(response["allowed"] == true)
    }

    fn pick_node(&self, pod: &Value) -> Option<String> {
        let state = self.app.mirror().snapshot();
        let pool = pod["spec"]["nodeSelector"]["ci-workload"].as_str();
        let nodes: Vec<_> =
            state.records(Kind::Node).filter(|node| node.labels().get("ci-workload") == pool).collect();
        fastrand::choice(nodes).map(|node| node.key().name.to_string())
    }

    fn store(&self, pod: &Value, exists: bool) -> Result<()> {
        self.app.mirror().update(|state| {
            let change = Change::read(Kind::Pod, &Json::from(pod), state.settings())
                .context("a sample pod has no name")?;
            state.apply(if exists { change } else { Change::delete(change.kind, change.key) });
            Ok(())
        })
    }
}
