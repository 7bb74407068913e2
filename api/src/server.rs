//! Accepting connections, and serving HTTP/1.1 on them within the limits.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use http::{HeaderValue, Request, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;
use tower::Service;

use crate::access::Peer;
use crate::{ApiError, App};

/// The most that a connection buffers, and so the largest request head.
const BUFFER_BYTES: usize = 64 << 10;

/// rustls asks for 4 KiB at a time, which is less than an ordinary review.
const TLS_READ_BYTES: usize = 32 << 10;

/// One listener's routes and settings.
#[derive(Clone)]
pub struct Server {
    pub app: Arc<App>,
    pub router: Router,
    /// Unset for plain HTTP.
    pub tls: Option<Arc<rustls::ServerConfig>>,
}

impl Server {
    /// Serves until `stop` resolves, then lets the requests in hand finish.
    pub async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let limits = self.app.limits;
        let connections = GracefulShutdown::new();
        let accept = async {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) if connections.count() < limits.connections => {
                        tokio::spawn(self.clone().connection(stream, connections.watcher()));
                    }
                    Ok((_, peer)) => tracing::debug!(%peer, "refused a connection: too many are open"),
                    Err(error) => {
                        // Usually there are no file descriptors left, and trying again at once would spin.
                        tracing::warn!(%error, "cannot accept a connection");
                        sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        tokio::select! {
            () = stop => {}
            () = accept => {}
        }
        drop(listener);
        timeout(limits.patience, connections.shutdown()).await.ok();
    }

    async fn connection(self, stream: TcpStream, watcher: Watcher) {
        let patience = self.app.limits.patience;
        stream.set_nodelay(true).ok();
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(patience));
        let stream = Box::pin(stream);
        let Some(tls) = self.tls.clone() else { return self.http(stream, None, watcher).await };
        match timeout(
            patience,
            TlsAcceptor::from(tls).accept(BufReader::with_capacity(TLS_READ_BYTES, stream)),
        )
        .await
        {
            Ok(Ok(stream)) => {
                let peer = Peer::new(stream.get_ref().1.peer_certificates().is_some());
                self.http(stream, Some(peer), watcher).await;
            }
            Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                tracing::warn!(%error, "a TLS handshake failed");
            }
            Ok(Err(_)) | Err(_) => tracing::debug!("a client left before its TLS handshake was done"),
        }
    }

    async fn http(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: Option<Peer>,
        watcher: Watcher,
    ) {
        let Self { app, router, .. } = self;
        let idle = app.limits.idle;
        let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
            if let Some(peer) = &peer {
                peer.mark(&mut request);
            }
            answer(app.clone(), router.clone(), request)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(idle)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        if let Err(error) = watcher.watch(connection).await {
            tracing::debug!(%error, "a connection ended");
        }
    }
}

async fn answer(
    app: Arc<App>,
    mut router: Router,
    request: Request<Incoming>,
) -> Result<Response, Infallible> {
    let outcome = AssertUnwindSafe(router.call(request)).catch_unwind().await;
    let mut response = outcome.unwrap_or_else(|_| Ok(ApiError::panicked().into_response()))?;
    if app.is_draining() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    Ok(response)
}
