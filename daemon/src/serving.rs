//! The two listeners, from binding to draining.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use berthd_api::{App, Server, query_router, webhook_router};
use berthd_model::Mirror;
use futures::FutureExt;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};

use crate::writer::now;

/// One thread decides tens of thousands of requests a second, so more than this only cost memory.
const MOST_THREADS: usize = 4;

#[derive(clap::Args)]
pub struct Addresses {
    /// Where the webhooks listen, with TLS
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9443", value_parser = address)]
    listen: SocketAddr,
    /// Where the query API listens, in plain HTTP; loopback only
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9440", value_parser = loopback_address)]
    query_listen: SocketAddr,
}

/// `HOST:PORT`, or `:PORT` for every interface.
fn address(text: &str) -> Result<SocketAddr, String> {
    let text = if text.starts_with(':') { &format!("0.0.0.0{text}") } else { text };
    let found = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "expected HOST:PORT, such as 127.0.0.1:9443".to_owned())
}

fn loopback_address(text: &str) -> Result<SocketAddr, String> {
    let address = address(text)?;
    let refusal =
        "this port has no authentication, so it takes only a loopback address such as 127.0.0.1:9440";
    address.ip().is_loopback().then_some(address).ok_or_else(|| refusal.to_owned())
}

/// The runtime that admits.
pub fn runtime() -> Result<Runtime> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    Ok(tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_name("http")
        .enable_all()
        .build()?)
}

/// Both ports, bound before anything slow happens so that one in use is reported at once.
pub struct Listeners {
    pub webhook: TcpListener,
    pub query: TcpListener,
}

impl Listeners {
    pub fn bind(addresses: &Addresses) -> Result<Self> {
        let bind = |address: SocketAddr, flag: &str| {
            let listener = TcpListener::bind(address)
                .and_then(|listener| listener.set_nonblocking(true).map(|()| listener));
            listener
                .with_context(|| format!("cannot listen on {address} (choose another address with {flag})"))
        };
        Ok(Self {
            webhook: bind(addresses.listen, "--listen")?,
            query: bind(addresses.query_listen, "--query-listen")?,
        })
    }

    /// Serves until SIGTERM or SIGINT, then finishes the requests in hand.
    pub async fn serve(self, app: Arc<App>, tls: Arc<rustls::ServerConfig>) -> Result<ExitCode> {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let stop = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            tracing::info!("shutting down");
            app.drain();
        };
        let stop = stop.shared();
        tracing::info!(webhook = %self.webhook.local_addr()?, query = %self.query.local_addr()?, "listening");
        let webhooks = Server { app: app.clone(), router: webhook_router(app.clone()), tls: Some(tls) };
        let queries = Server { app: app.clone(), router: query_router(app.clone()), tls: None };
        tokio::join!(
            webhooks.run(self.webhook.try_into()?, stop.clone()),
            queries.run(self.query.try_into()?, stop)
        );
        Ok(ExitCode::SUCCESS)
    }
}

/// Moves the clock of a state that no watch feeds.
pub async fn keep_time(mirror: Mirror) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        mirror.update(|state| state.advance(now()));
    }
}
