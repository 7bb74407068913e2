//! One address for several replicas, which hands each call to the next of them.
//!
//! Spreading connections is not enough: the API server reuses the one it had last, so the calls of one
//! client would all reach one replica.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use super::{Daemon, Http};

/// Forwards webhook calls on loopback.
pub struct Balancer {
    url: String,
    _runtime: Runtime,
}

struct Backends {
    replicas: Vec<Http>,
    calls: AtomicUsize,
}

impl Balancer {
    /// It serves the first replica's certificate, so register that one at [`Self::url`].
    pub fn before(replicas: &[Daemon]) -> Self {
        let certificate = replicas[0].certificate();
        let chain = vec![CertificateDer::from_pem_file(&certificate.cert_file).unwrap()];
        let key = PrivateKeyDer::from_pem_file(&certificate.key_file).unwrap();
        #[allow(deprecated, reason = "it takes the provider that the replicas' clients installed")]
        let tls = rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap();
        let tls = TlsAcceptor::from(Arc::new(tls));
        let replicas = replicas.iter().map(|replica| replica.webhook().clone()).collect();
        let backends = Arc::new(Backends { replicas, calls: AtomicUsize::new(0) });

        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let _ = stream.set_nodelay(true);
                let (handshake, backends) = (tls.accept(stream), backends.clone());
                tokio::spawn(async move {
                    let Ok(stream) = handshake.await else { return };
                    let service = service_fn(|request| backends.clone().forward(request));
                    let _ = hyper::server::conn::http1::Builder::new()
                        .serve_connection(TokioIo::new(stream), service)
                        .await;
                });
            }
        });
        Self { url, _runtime: runtime }
    }

    /// Where it listens.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Backends {
    async fn forward(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<String>, Infallible> {
        let path = request.uri().to_string();
        let body = request.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        let call = tokio::task::spawn_blocking(move || {
            let replica = &self.replicas[self.calls.fetch_add(1, Ordering::Relaxed) % self.replicas.len()];
            replica.try_send("POST", &path, "application/json", &String::from_utf8_lossy(&body))
        });
        let (status, body) = match call.await.unwrap() {
            Ok(reply) => (reply.status, reply.body.to_string()),
            Err(error) => (502, error.to_string()),
        };
        Ok(Response::builder().status(status).header("content-type", "application/json").body(body).unwrap())
    }
}
