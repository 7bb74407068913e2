//! A stand-in for the API server that is fast enough for the large state: paged lists, watches, and
//! the two reviews that a bearer token needs.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use berthd_model::Kind;
use http::{StatusCode, Uri};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::runtime::Runtime;

use crate::generate::{Bulk, Size, Stage};
use crate::inputs;
use crate::support::eventually;

pub const EVENTS_A_SECOND: f64 = 5000.0;

/// The old pod goes, a new one comes, and it is bound.
const REPLACEMENT: [(&str, Stage); 3] = [
    ("DELETED", Stage { rollouts: 0, pending: false }),
    ("ADDED", Stage { rollouts: 1, pending: true }),
    ("MODIFIED", Stage { rollouts: 1, pending: false }),
];

/// A token that may read everything, as long as a pod's.
pub fn token() -> String {
    "0123456789".repeat(100)
}

/// Serves a generated cluster, and the objects that the colocation review needs.
pub struct Replay {
    pub kubeconfig: NamedTempFile,
    cluster: Arc<Cluster>,
    _runtime: Runtime,
}

/// Only pods change: one after the other is replaced, in the three events of [`REPLACEMENT`].
struct Cluster {
    size: Size,
    bulk: Bulk,
    /// All but pods.
    objects: HashMap<Kind, Vec<String>>,
    /// The version when the churn last stopped, and since when it has been running again.
    churn: Mutex<(usize, Option<Instant>)>,
    pod_watch: Mutex<PodWatch>,
}

#[derive(Clone, Copy, PartialEq)]
enum PodWatch {
    Works,
    /// It gets 410 until the pods have been listed.
    Expired,
    /// The first page has been asked for.
    Listing,
    /// It works again as soon as it is asked for.
    Listed,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parameters {
    watch: bool,
    resource_version: usize,
    timeout_seconds: u64,
    limit: Option<usize>,
    /// `VERSION-OFFSET`
    r#continue: String,
}

impl Replay {
    pub fn start(size: Size) -> Self {
        let given: Value = inputs::read("colocation", "state.json").parse().unwrap();
        let render = |kind: Kind| {
            let given =
                given["items"].as_array().unwrap().iter().filter(|object| object["kind"] == kind.kind());
            let stored = |mut object: Value| {
                object["metadata"]["resourceVersion"] = "1".into();
                object.to_string()
            };
            (
                kind,
                size.objects(kind)
                    .map(|text| text.parse().unwrap())
                    .chain(given.cloned())
                    .map(stored)
                    .collect(),
            )
        };
        let cluster = Arc::new(Cluster {
            size,
            bulk: inputs::bulk(),
            objects: Kind::ALL.into_iter().filter(|kind| *kind != Kind::Pod).map(render).collect(),
            churn: Mutex::new((1, None)),
            pod_watch: Mutex::new(PodWatch::Works),
        });

        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let config = json!({
            "current-context": "replay",
            "contexts": [{"name": "replay", "context": {"cluster": "replay"}}],
            "clusters": [{"name": "replay", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
        });
        let kubeconfig = NamedTempFile::new().unwrap();
        serde_json::to_writer(&kubeconfig, &config).unwrap();
        let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
        runtime.spawn(
            axum::serve(listener, Router::new().fallback(answer).with_state(cluster.clone())).into_future(),
        );
        Self { kubeconfig, cluster, _runtime: runtime }
    }

    /// Sends pod events for as long as `work` takes.
    pub fn churning<T>(&self, work: impl FnOnce() -> T) -> T {
        self.cluster.churn.lock().1 = Some(Instant::now());
        let result = work();
        let version = self.cluster.version();
        *self.cluster.churn.lock() = (version, None);
        result
    }

    /// Expires the watch of pods, starts `work` once its client lists them, and waits until that watches again.
    pub fn relisting<T>(&self, work: impl FnOnce() -> T) -> T {
        *self.cluster.pod_watch.lock() = PodWatch::Expired;
        eventually("a relist", || *self.cluster.pod_watch.lock() != PodWatch::Expired);
        let result = work();
        eventually("its end", || *self.cluster.pod_watch.lock() == PodWatch::Works);
        result
    }
}

async fn answer(
    State(cluster): State<Arc<Cluster>>,
    uri: Uri,
    Query(parameters): Query<Parameters>,
    body: String,
) -> Response {
    let resource = uri.path().rsplit('/').next().unwrap_or_default();
    match Kind::ALL.into_iter().find(|kind| kind.plural() == resource) {
        Some(kind) if parameters.watch => cluster.watch(kind, parameters).into_response(),
        Some(kind) => cluster.page(kind, &parameters).into_response(),
        None if resource == "tokenreviews" => {
            let known = body.parse().is_ok_and(|review: Value| review["spec"]["token"] == token());
            Json(json!({"status": {"authenticated": known, "user": {"username": "reader"}}})).into_response()
        }
        None if resource == "subjectaccessreviews" => r#"{"status":{"allowed":true}}"#.into_response(),
        None if resource == "mutatingwebhookconfigurations" && parameters.watch => {
            silence(Duration::from_secs(parameters.timeout_seconds)).into_response()
        }
        None if resource == "mutatingwebhookconfigurations" => r#"{"items":[]}"#.into_response(),
        None if resource == "kube-system" => {
            r#"{"metadata":{"name":"kube-system","uid":"replay"}}"#.into_response()
        }
        None => {
            (StatusCode::NOT_FOUND, r#"{"kind":"Status","code":404,"message":"not found"}"#).into_response()
        }
    }
}

/// A watch in which nothing happens.
fn silence(period: Duration) -> Body {
    Body::from_stream(futures::stream::once(async move {
        tokio::time::sleep(period).await;
        Ok::<_, Infallible>("")
    }))
}

impl Cluster {
    fn version(&self) -> usize {
        let (version, since) = *self.churn.lock();
        let events = since.map_or(0, |since| (since.elapsed().as_secs_f64() * EVENTS_A_SECOND) as usize);
        version + events - events % REPLACEMENT.len()
    }

    /// A pod as it is at `version`, which is between two replacements.
    fn pod(&self, number: usize, version: usize) -> String {
        let (pods, replacements) = (self.size.pods, version / REPLACEMENT.len());
        let rollouts = (replacements + pods - number - 1) / pods;
        self.size.pod(number, Stage { rollouts: rollouts as u64, pending: false }, "1", &self.bulk)
    }

    /// The line of a watch that follows `version`.
    fn pod_event(&self, version: usize) -> String {
        let (pods, replacement) = (self.size.pods, (version - 1) / REPLACEMENT.len());
        let (action, mut stage) = REPLACEMENT[(version - 1) % REPLACEMENT.len()];
        stage.rollouts += (replacement / pods) as u64;
        let pod = self.size.pod(replacement % pods, stage, &(version + 1).to_string(), &self.bulk);
        format!("{{\"type\":\"{action}\",\"object\":{pod}}}\n")
    }

    fn page(&self, kind: Kind, parameters: &Parameters) -> String {
        let (version, start) = match parameters.r#continue.split_once('-') {
            Some((version, start)) => (version.parse().unwrap(), start.parse().unwrap()),
            None => (self.version(), 0),
        };
        let count = self.objects.get(&kind).map_or(self.size.pods, Vec::len);
        let end = parameters.limit.map_or(count, |limit| count.min(start + limit));
        let items = match self.objects.get(&kind) {
            Some(objects) => objects[start..end].join(","),
            None => Vec::from_iter((start..end).map(|number| self.pod(number, version))).join(","),
        };
        if kind == Kind::Pod {
            *self.pod_watch.lock() = if end == count { PodWatch::Listed } else { PodWatch::Listing };
        }
        let next = if end < count { format!("{version}-{end}") } else { String::new() };
        format!(r#"{{"metadata":{{"resourceVersion":"{version}","continue":"{next}"}},"items":[{items}]}}"#)
    }

    fn watch(self: Arc<Self>, kind: Kind, parameters: Parameters) -> Body {
        let period = Duration::from_secs(parameters.timeout_seconds);
        if kind != Kind::Pod {
            return silence(period);
        }
        let ends = Instant::now() + period;
        Body::from_stream(futures::stream::unfold(Some(parameters.resource_version), move |sent| {
            let cluster = self.clone();
            async move {
                let sent = sent.filter(|_| Instant::now() < ends)?;
                tokio::time::sleep(Duration::from_millis(2)).await;
                let (events, sent) = cluster.pod_events(sent);
                Some((Ok::<_, Infallible>(events), sent))
            }
        }))
    }

    /// Some events after `version`, and the version that they reach unless they end the watch.
    fn pod_events(&self, version: usize) -> (String, Option<usize>) {
        let mut watch = self.pod_watch.lock();
        if *watch == PodWatch::Expired {
            let gone =
                json!({"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old"}});
            return (format!("{gone}\n"), None);
        }
        *watch = PodWatch::Works;
        let reached = self.version().clamp(version, version + 500);
        ((version..reached).map(|version| self.pod_event(version)).collect(), Some(reached))
    }
}
