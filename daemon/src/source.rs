//! Where a command gets its answers.
//!
//! Every command is a client of the query API. On files or a cluster it calls the same routes inside its
//! own process, so the offline commands and the daemon cannot disagree.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use axum::Router;
use berthd_api::{App, Limits, query_router};
use berthd_model::{Kind, KindSet, Mirror, State};
use berthd_policy::Config;
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use serde_json::Value;
use tokio::runtime::Runtime;
use tower::ServiceExt;

use crate::cluster::{load_kubeconfig, read_cluster};
use crate::commands::DEFAULT_NAMESPACE;
use crate::input::{read_config, read_state};
use crate::output::warn;

/// Where `berthd serve` and `berthd demo` answer unless told otherwise.
pub const DEFAULT_SERVER: &str = "http://127.0.0.1:9440";

#[derive(clap::Args)]
#[command(next_help_heading = "Source (a running daemon, unless another is given)")]
pub struct SourceArgs {
    /// A running daemon's query address [default: http://127.0.0.1:9440]
    #[arg(long, value_name = "URL", conflicts_with_all = ["state", "kubeconfig", "context", "config"])]
    server: Option<String>,
    /// Manifests that stand for the cluster: a file or a folder; may be repeated
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    state: Vec<PathBuf>,
    /// Read this cluster directly
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Read the cluster of this kubeconfig context directly
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The configuration; with no source, it applies to an empty cluster
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl SourceArgs {
    /// Opens the source. `kinds` picks what to list, should it be a cluster.
    pub fn open(&self, kinds: impl FnOnce(&Config) -> KindSet) -> Result<Source> {
        if self.is_daemon() {
            return Source::daemon(self.server.as_deref().unwrap_or(DEFAULT_SERVER));
        }
        self.open_here(kinds)
    }

    /// Like [`Self::open`], but if no source is given and no daemon listens, the cluster is empty.
    pub fn open_or_empty(&self, kinds: impl FnOnce(&Config) -> KindSet) -> Result<Source> {
        let address = DEFAULT_SERVER.trim_start_matches("http://");
        if self.is_daemon() && self.server.is_none() && std::net::TcpStream::connect(address).is_err() {
            warn(format!(
                "no daemon at {address}, so the cluster is empty; pass --state or --kubeconfig for a real one"
            ));
            return self.open_here(kinds);
        }
        self.open(kinds)
    }

    /// The namespace of a name or a manifest that has none: that of `-n`, else the context's, else `default`.
    pub fn namespace(&self, flag: Option<&str>) -> Result<String> {
        if flag.is_none() && self.is_direct() {
            return Ok(
                load_kubeconfig(self.kubeconfig.as_deref(), self.context.as_deref())?.default_namespace
            );
        }
        Ok(flag.unwrap_or("default").to_owned())
    }

    fn is_direct(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    fn is_daemon(&self) -> bool {
        !self.is_direct() && self.state.is_empty() && self.config.is_none()
    }

    fn open_here(&self, kinds: impl FnOnce(&Config) -> KindSet) -> Result<Source> {
        let config = read_config(self.config.as_deref())?;
        let state = if self.is_direct() {
            self.list(kinds(&config), &config)?
        } else {
            read_state(&self.state, config.settings(), warn)?
        };
        let app = App::new(Mirror::new(state), config, None, Limits::default());
        // Predictions are for the usual installation, whose webhooks leave the system's pods alone.
        app.access().registers_itself(DEFAULT_NAMESPACE);
        let router = query_router(app);
        // The process ends soon, and freeing a large state first would only take time.
        std::mem::forget(router.clone());
        Ok(Source::Local {
            router,
            runtime: tokio::runtime::Builder::new_current_thread().enable_time().build()?,
        })
    }

    fn list(&self, kinds: KindSet, config: &Config) -> Result<State> {
        let kubeconfig = load_kubeconfig(self.kubeconfig.as_deref(), self.context.as_deref())?;
        let show = |line: &str| {
            if std::io::stderr().is_terminal() {
                eprint!("\r{line:60}\r");
            }
        };
        let progress = |kind: Kind, count: usize| show(&format!("listing {}: {count}", kind.plural()));
        let state = read_cluster(kubeconfig, kinds, config.settings(), progress);
        show("");
        state
    }
}

/// The query API, here or in a daemon.
pub enum Source {
    Local { router: Router, runtime: Runtime },
    Daemon { agent: ureq::Agent, url: String },
}

impl Source {
    pub fn daemon(address: &str) -> Result<Self> {
        let url = match address.trim_end_matches('/') {
            url if url.starts_with("http://") => url.to_owned(),
            url if url.contains("://") => bail!(
                "--server takes the plain query address, such as {DEFAULT_SERVER}; reach a daemon in a cluster with `kubectl port-forward`"
            ),
            address => format!("http://{address}"),
        };
        let config = ureq::config::Config::builder().http_status_as_error(false).proxy(None);
        Ok(Self::Daemon { agent: config.timeout_global(Some(Duration::from_secs(60))).build().into(), url })
    }

    /// Gets a path under `/v1`. Parameters without a value are left out.
    pub fn get(&self, path: &[&str], params: &[(&str, Option<&str>)]) -> Result<Value> {
        self.call(Method::GET, path, params, Vec::new())
    }

    pub fn post(
        &self,
        path: &[&str],
        params: &[(&str, Option<&str>)],
        body: impl Into<Vec<u8>>,
    ) -> Result<Value> {
        self.call(Method::POST, path, params, body.into())
    }

    /// Gets the items of all of a list's pages.
    pub fn list(&self, resource: &str, params: &[(&str, Option<&str>)]) -> Result<Vec<Value>> {
        let (mut items, mut next) = (Vec::new(), Value::Null);
        loop {
            let mut page = self.get(&[resource], &[params, &[("continue", next.as_str())]].concat())?;
            items.append(page["items"].as_array_mut().context("the answer has no items")?);
            next = page["continue"].take();
            if next.is_null() {
                return Ok(items);
            }
        }
    }

    fn call(
        &self,
        method: Method,
        path: &[&str],
        params: &[(&str, Option<&str>)],
        body: Vec<u8>,
    ) -> Result<Value> {
        let encode = |text: &str| percent_encoding::utf8_percent_encode(text, ESCAPED).to_string();
        let path: Vec<String> = path.iter().map(|segment| encode(segment)).collect();
        let query: Vec<String> =
            params.iter().filter_map(|(key, value)| Some(format!("{key}={}", encode((*value)?)))).collect();
        let target = format!("/v1/{}?{}", path.join("/"), query.join("&"));
        let request =
            Request::builder().method(method).header(http::header::CONTENT_TYPE, "application/json");
        let response: Response<Vec<u8>> = match self {
            Self::Local { router, runtime } => runtime.block_on(async {
                let request = request.uri(target).body(axum::body::Body::from(body))?;
                let (head, body) = router.clone().oneshot(request).await?.into_parts();
                anyhow::Ok(Response::from_parts(head, body.collect().await?.to_bytes().into()))
            })?,
            Self::Daemon { agent, url } => {
                let send = || {
                    let (head, body) =
                        agent.run(request.uri(format!("{url}{target}")).body(body)?)?.into_parts();
                    anyhow::Ok(Response::from_parts(head, body.into_with_config().read_to_vec()?))
                };
                send().map_err(|error| {
                    anyhow!("no answer from {url}: {error}\nStart `berthd serve` or `berthd demo`, or pass --server, --state or --kubeconfig.")
                })?
            }
        };
        let status = response.status();
        let answer: Value = serde_json::from_slice(response.body())
            .map_err(|_| anyhow!("the answer ({status}) is not JSON: is that berthd's query address?"))?;
        if !status.is_success() {
            bail!("{}", answer["error"].as_str().unwrap_or(status.as_str()));
        }
        answer["stale"].as_array().into_iter().flatten().filter_map(Value::as_str).for_each(warn);
        Ok(answer)
    }
}

const ESCAPED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.');
