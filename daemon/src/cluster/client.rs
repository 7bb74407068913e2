//! Requests to the API server, each with a deadline.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::{Method, Response, header};
use http_body_util::BodyExt;
use kube::client::Body;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::runtime::Handle;
use tokio::time::{Instant, timeout_at};

/// How long past a watch's end we wait for the API server to close it.
const WATCH_GRACE: Duration = Duration::from_secs(5);

/// Far above the largest object that etcd can hold.
const MAX_EVENT_BYTES: usize = 64 << 20;

const JSON: &str = "application/json";

/// Why a request failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    /// The API server refused, in an HTTP status or inside a watch.
    #[error("the API server answered {code}: {message}")]
    Status { code: u16, message: String },
    /// No connection, or a broken one.
    #[error("cannot reach the API server: {0}")]
    Unreachable(String),
    /// The deadline passed.
    #[error("the API server did not answer in time")]
    TimedOut,
    /// The request could not be made, or the answer is not what the API defines.
    #[error("{0}")]
    Invalid(String),
}

impl ApiError {
    /// The HTTP status, if the API server refused.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// Reads a `Status` object. A proxy's error page is quoted instead.
    fn refusal(http_status: u16, body: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Status {
            code: u16,
            message: String,
        }
        match serde_json::from_slice(body) {
            Ok(Status { code, message }) => Self::Status { code, message },
            Err(_) => {
                let message = format!("{:.200}", String::from_utf8_lossy(body).trim());
                Self::Status { code: http_status, message }
            }
        }
    }

    /// Keeps the innermost cause; the layers above it only say that there was one.
    fn unreachable(error: kube::Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        Self::Unreachable(causes.last().unwrap_or(&error).to_string())
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::Invalid(format!("unexpected JSON from the API server: {error}"))
    }
}

/// The content types of a PATCH.
#[derive(Clone, Copy, Debug)]
pub enum PatchType {
    /// RFC 7386.
    Merge,
    /// RFC 6902.
    Json,
    /// Server-side apply. The path needs a `fieldManager`.
    Apply,
}

/// A client of one API server. Clones share its connections, and work on any runtime.
///
/// Paths are sent as given, query included. Nothing is retried.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    config: kube::Config,
    runtime: Handle,
    pool: Mutex<Option<Arc<kube::Client>>>,
}

impl Client {
    /// A client whose background work runs on `runtime`. It checks the credentials' form, and sends nothing.
    pub fn new(mut config: kube::Config, runtime: Handle) -> Result<Self, ApiError> {
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(5));
        let client = Self(Arc::new(Shared { config, runtime, pool: Mutex::default() }));
        client.pool()?;
        Ok(client)
    }

    /// The API server's URL.
    pub fn url(&self) -> &http::Uri {
        &self.0.config.cluster_url
    }

    /// Reads an object.
    pub async fn get<T: DeserializeOwned>(&self, path: &str, within: Duration) -> Result<T, ApiError> {
        Ok(serde_json::from_slice(&self.get_bytes(path, within).await?)?)
    }

    /// Reads an object that may not exist.
    pub async fn find<T: DeserializeOwned>(
        &self,
        path: &str,
        within: Duration,
    ) -> Result<Option<T>, ApiError> {
        match self.get(path, within).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Reads a body without parsing it.
    pub async fn get_bytes(&self, path: &str, within: Duration) -> Result<Vec<u8>, ApiError> {
        let deadline = Instant::now() + within;
        self.send(Method::GET, path, JSON, Vec::new(), deadline).await?.collect(deadline).await
    }

    /// Creates an object.
    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        object: &impl Serialize,
        within: Duration,
    ) -> Result<T, ApiError> {
        self.write(Method::POST, path, JSON, serde_json::to_vec(object)?, within).await
    }

    /// Replaces an object.
    pub async fn put<T: DeserializeOwned>(
        &self,
        path: &str,
        object: &impl Serialize,
        within: Duration,
    ) -> Result<T, ApiError> {
        self.write(Method::PUT, path, JSON, serde_json::to_vec(object)?, within).await
    }

    /// Changes an object.
    pub async fn patch<T: DeserializeOwned>(
        &self,
        path: &str,
        patch_type: PatchType,
        patch: &impl Serialize,
        within: Duration,
    ) -> Result<T, ApiError> {
        let content_type = match patch_type {
            PatchType::Merge => "application/merge-patch+json",
            PatchType::Json => "application/json-patch+json",
            PatchType::Apply => "application/apply-patch+yaml",
        };
        self.write(Method::PATCH, path, content_type, serde_json::to_vec(patch)?, within).await
    }

    /// Watches the collection at `path` after `version`; without one, it starts with the present objects.
    ///
    /// The API server ends the watch after `period`. That end is the heartbeat which tells a quiet watch
    /// from a dead connection, so the caller watches again and again.
    pub async fn watch(&self, path: &str, version: Option<u64>, period: Duration) -> Result<Watch, ApiError> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let seconds = period.as_secs().max(1);
        let mut path =
            format!("{path}{separator}watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}");
        path.extend(version.map(|version| format!("&resourceVersion={version}")));
        let answer =
            self.send(Method::GET, &path, JSON, Vec::new(), Instant::now() + period + WATCH_GRACE).await?;
        let ends = Instant::now() + Duration::from_secs(seconds);
        Ok(Watch { answer, ends, partial: BytesMut::new() })
    }

    async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        content_type: &'static str,
        body: Vec<u8>,
        within: Duration,
    ) -> Result<T, ApiError> {
        let deadline = Instant::now() + within;
        let answer = self.send(method, path, content_type, body, deadline).await?;
        Ok(serde_json::from_slice(&answer.collect(deadline).await?)?)
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &'static str,
        body: Vec<u8>,
        deadline: Instant,
    ) -> Result<Answer, ApiError> {
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(header::ACCEPT, JSON)
            .header(header::CONTENT_TYPE, content_type)
            .header(header::USER_AGENT, concat!("berthd/", env!("CARGO_PKG_VERSION")))
            .body(Body::from(body))
            .map_err(|error| ApiError::Invalid(format!("cannot ask for {path:?}: {error}")))?;
        let route = Route { client: self.clone(), pool: self.pool()? };
        let response: Response<Body> = route.wait(deadline, route.pool.send(request)).await?;
        let status = response.status();
        let answer = Answer { route, body: response.into_body() };
        if status.is_success() {
            return Ok(answer);
        }
        Err(ApiError::refusal(status.as_u16(), &answer.collect(deadline).await?))
    }

    /// The connection pool, made anew if it was given up or a plugin's client certificate has run out.
    fn pool(&self) -> Result<Arc<kube::Client>, ApiError> {
        let mut slot = self.0.pool.lock();
        let expired = |pool: &kube::Client| {
            pool.valid_until().is_some_and(|end| end <= k8s_openapi::jiff::Timestamp::now())
        };
        if let Some(pool) = slot.as_ref().filter(|pool| !expired(pool)) {
            return Ok(pool.clone());
        }
        let _runtime = self.0.runtime.enter();
        let pool = kube::Client::try_from(self.0.config.clone()).map_err(|error| {
            ApiError::Invalid(format!("cannot make a client for {}: {error}", self.url()))
        })?;
        Ok(slot.insert(Arc::new(pool)).clone())
    }
}

/// The pool that a request went through.
struct Route {
    client: Client,
    pool: Arc<kube::Client>,
}

impl Route {
    /// Whatever silenced one connection has likely silenced the idle ones too, so a missed deadline gives
    /// up the pool. Otherwise each of them would cost another deadline.
    async fn wait<T>(
        &self,
        deadline: Instant,
        io: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, ApiError> {
        let Ok(result) = timeout_at(deadline, io).await else {
            self.client.0.pool.lock().take_if(|current| Arc::ptr_eq(current, &self.pool));
            return Err(ApiError::TimedOut);
        };
        result.map_err(ApiError::unreachable)
    }
}

/// A response whose body is still to be read.
struct Answer {
    route: Route,
    body: Body,
}

impl Answer {
    async fn chunk(&mut self, deadline: Instant) -> Result<Option<Bytes>, ApiError> {
        let frame = self.route.wait(deadline, async { self.body.frame().await.transpose() }).await?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    async fn collect(mut self, deadline: Instant) -> Result<Vec<u8>, ApiError> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk(deadline).await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}

/// A running watch.
pub struct Watch {
    answer: Answer,
    ends: Instant,
    /// The start of a line whose end has not arrived.
    partial: BytesMut,
}

impl Watch {
    /// The next events that have arrived, or `None` once the API server has ended the watch. Cancel safe.
    pub async fn next(&mut self) -> Result<Option<Events>, ApiError> {
        loop {
            let deadline = self.ends.max(Instant::now()) + WATCH_GRACE;
            let Some(chunk) = self.answer.chunk(deadline).await? else { return Ok(None) };
            let before = self.partial.len();
            self.partial.extend_from_slice(&chunk);
            if let Some(newline) = chunk.iter().rposition(|&byte| byte == b'\n') {
                return Ok(Some(Events(self.partial.split_to(before + newline + 1).freeze())));
            }
            if self.partial.len() > MAX_EVENT_BYTES {
                return Err(ApiError::Invalid(format!(
                    "a watch event is larger than {MAX_EVENT_BYTES} bytes"
                )));
            }
        }
    }

    /// Whether it has lasted as long as was asked, give or take the time that its answer took to arrive.
    pub fn has_run_its_course(&self) -> bool {
        Instant::now() + Duration::from_millis(500) >= self.ends
    }
}

/// Some whole lines of a watch.
pub struct Events(Bytes);

/// One line of a watch.
#[derive(Deserialize)]
pub struct Event<'a> {
    /// What happened.
    #[serde(rename = "type")]
    pub action: Action,
    /// The object; of a bookmark, only its resourceVersion.
    #[serde(borrow)]
    pub object: &'a RawValue,
}

/// What a watch event says of its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Action {
    Added,
    Modified,
    Deleted,
    Bookmark,
    /// Never handed out: [`Events::iter`] makes an error of it.
    Error,
}

impl Events {
    /// The events in order. An error ends the watch; 410 means that its version is too old.
    pub fn iter(&self) -> impl Iterator<Item = Result<Event<'_>, ApiError>> {
        serde_json::Deserializer::from_slice(&self.0).into_iter::<Event>().map(|event| match event? {
            Event { action: Action::Error, object } => Err(ApiError::refusal(500, object.get().as_bytes())),
            event => Ok(event),
        })
    }
}
