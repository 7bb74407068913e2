//! The cheapest webhook on berthd's own stack: it reads the body and sends a constant.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use axum::routing::{any, post};
use axum::serve::{Listener, ListenerExt};
use axum::{Json, Router};
use bytes::Bytes;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::load::{ALLOWED, Target};
use crate::support::{Certificate, Port, Process};

const ANSWER: &str = r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"00000000-0000-0000-0000-000000000000","allowed":true}}"#;

/// A running floor: this program, started again.
pub struct Floor {
    pub target: Target,
    _process: Process,
    port: Port,
    _folder: TempDir,
}

impl Floor {
    /// Starts one with TLS if it is given a certificate.
    pub fn start(certificate: Option<&Certificate>) -> Self {
        let (port, folder) = (Port::reserve(), TempDir::new().unwrap());
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--floor", &port.address().to_string()]);
        if let Some(certificate) = certificate {
            command.arg("--floor-tls").args([&certificate.cert_file, &certificate.key_file]);
        }
        let mut process = Process::spawn(&mut command, &folder.path().join("floor.log"));
        process.wait_until("the floor", || std::net::TcpStream::connect(port.address()).is_ok());
        let ca = certificate.map(|certificate| certificate.pem.as_str());
        let target = Target::new("floor", process.id(), &port.address().to_string(), ca, &[ALLOWED]);
        Self { target, _process: process, port, _folder: folder }
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }
}

/// Serves until it is killed.
#[tokio::main(flavor = "current_thread")]
#[allow(deprecated, reason = "the daemon uses ring too")]
pub async fn serve(address: SocketAddr, tls_files: &[PathBuf]) {
    let constant = any(async |_: Bytes| ([("content-type", "application/json")], ANSWER));
    let routes = Router::new()
        .route("/mutate", constant.clone())
        .route("/validate", constant.clone())
        .route("/v1/lookup", constant)
        .route("/echo/mutate", post(echo))
        .route("/echo/validate", post(echo));
    let listener = TcpListener::bind(address).await.unwrap().tap_io(|stream| drop(stream.set_nodelay(true)));
    let [certificate, key] = tls_files else { return axum::serve(listener, routes).await.unwrap() };
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![CertificateDer::from_pem_file(certificate).unwrap()],
            PrivateKeyDer::from_pem_file(key).unwrap(),
        );
    axum::serve(Tls(listener, Arc::new(config.unwrap()).into()), routes).await.unwrap();
}

/// An API server accepts only an answer with its request's uid.
async fn echo(Json(review): Json<Value>) -> Json<Value> {
    let response = json!({"uid": review["request"]["uid"], "allowed": true});
    Json(json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}))
}

struct Tls<L>(L, TlsAcceptor);

impl<L: Listener> Listener for Tls<L> {
    type Io = TlsStream<L::Io>;
    type Addr = L::Addr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            let (stream, address) = self.0.accept().await;
            if let Ok(stream) = self.1.accept(stream).await {
                return (stream, address);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<Self::Addr> {
        self.0.local_addr()
    }
}
