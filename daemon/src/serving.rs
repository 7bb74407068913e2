//! The two listeners, from binding to draining.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use berthd_api::{App, Server, query_router, webhook_router};
use berthd_model::Mirror;
use futures::FutureExt;
use rustix::process::Signal;
use socket2::{Domain, Socket, Type};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

use crate::reload::Reloader;
use crate::systemd;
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
    /// How long to keep serving after SIGTERM, closing each connection as it is answered
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = humantime::parse_duration)]
    drain: Duration,
}

/// `HOST:PORT`, or `:PORT` for every interface.
fn address(text: &str) -> Result<SocketAddr, String> {
    let text = if text.starts_with(':') { &format!("[::]{text}") } else { text };
    let found = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "expected HOST:PORT, such as 127.0.0.1:9443".to_owned())
}

fn loopback_address(text: &str) -> Result<SocketAddr, String> {
    let address = address(text)?;
    let refusal =
        "this port has no authentication, so it takes only a loopback address such as 127.0.0.1:9440";
    address.ip().is_loopback().then_some(address).ok_or_else(|| refusal.to_owned())
}

/// `[::]` takes IPv4 too, and only that on a host without IPv6: one pod template must suit every cluster.
fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let everywhere = address.ip() == Ipv6Addr::UNSPECIFIED;
    let socket = match Socket::new(Domain::for_address(address), Type::STREAM, None) {
        Err(_) if everywhere => return listen((Ipv4Addr::UNSPECIFIED, address.port()).into()),
        socket => socket?,
    };
    if everywhere {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(1024)?;
    Ok(socket.into())
}

/// The runtime that admits.
pub fn runtime() -> Result<Runtime> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_name("http")
        .enable_all()
        .build()?;
    // A write past `ulimit -f` ends the process, unless this signal has a handler: then it fails as on a full
    // disk. The handler outlives its stream.
    drop(runtime.block_on(async { signal(SignalKind::from_raw(Signal::XFSZ.as_raw())) })?);
    Ok(runtime)
}

/// Both ports, bound before anything slow happens so that one in use is reported at once.
pub struct Listeners {
    pub webhook: TcpListener,
    pub query: TcpListener,
    drain: Duration,
}

impl Listeners {
    pub fn bind(addresses: &Addresses) -> Result<Self> {
        let bind = |address: SocketAddr, flag: &str| {
            listen(address)
                .with_context(|| format!("cannot listen on {address} (choose another address with {flag})"))
        };
        Ok(Self {
            webhook: bind(addresses.listen, "--listen")?,
            query: bind(addresses.query_listen, "--query-listen")?,
            drain: addresses.drain,
        })
    }

    /// Serves until SIGINT, or until the drain that follows SIGTERM is over. Then it finishes the requests
    /// in hand.
    pub async fn serve(
        self,
        app: Arc<App>,
        tls: Arc<rustls::ServerConfig>,
        reloader: Option<Reloader>,
    ) -> Result<ExitCode> {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let reloading = match reloader {
            Some(reloader) => Some(reloader.run(signal(SignalKind::hangup())?)),
            None => None,
        };
        tokio::spawn(systemd::feed_watchdog(app.clone()));
        tokio::spawn(once_ready(app.clone(), reloading));
        let drain = self.drain;
        let stop = async {
            let drain = tokio::select! {
                _ = terminate.recv() => drain,
                _ = interrupt.recv() => Duration::ZERO,
            };
            tracing::info!(drain = %humantime::format_duration(drain), "shutting down");
            systemd::stopping();
            app.drain();
            // Callers learn only by and by that this replica is going. A second signal says not to wait.
            tokio::select! {
                () = sleep(drain) => {}
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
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

/// Announces readiness, and from then on follows the configuration.
async fn once_ready(app: Arc<App>, reloading: Option<impl Future<Output = ()>>) {
    while !app.is_ready() {
        sleep(Duration::from_millis(20)).await;
    }
    tracing::info!("ready");
    systemd::ready();
    if let Some(reloading) = reloading {
        reloading.await;
    }
}

/// Moves the clock of a state that no watch feeds.
pub async fn keep_time(mirror: Mirror) {
    loop {
        sleep(Duration::from_secs(1)).await;
        mirror.update(|state| state.advance(now()));
    }
}
