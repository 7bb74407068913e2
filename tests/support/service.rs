//! What kube-proxy does for a Service, for a cluster that has no nodes.
//!
//! The API server reaches `NAME.NAMESPACE.svc` through an HTTP proxy, and this is that proxy.

use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;

use super::ControlPlane;

/// Gives each new connection to the next endpoint, and tries no other. A connection stays with its endpoint
/// even after that is removed.
pub struct Service {
    endpoints: Arc<Mutex<Vec<SocketAddr>>>,
    _runtime: Runtime,
}

impl Service {
    /// Serves `authority`, such as `berthd.berthd-system.svc:443`, and refuses any other.
    pub fn start(cluster: &ControlPlane, authority: &str) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind(cluster.service_proxy())).unwrap();
        let endpoints = Arc::new(Mutex::new(Vec::new()));
        let (known, wanted) = (endpoints.clone(), format!("CONNECT {authority} "));
        runtime.spawn(async move {
            for turn in 0.. {
                let Ok((client, _)) = listener.accept().await else { return };
                let known = known.lock();
                if let Some(endpoint) = known.get(turn % known.len().max(1)) {
                    tokio::spawn(tunnel(client, wanted.clone(), *endpoint));
                }
            }
        });
        Self { endpoints, _runtime: runtime }
    }

    pub fn add(&self, endpoint: SocketAddr) {
        self.endpoints.lock().push(endpoint);
    }

    pub fn remove(&self, endpoint: SocketAddr) {
        self.endpoints.lock().retain(|known| *known != endpoint);
    }
}

async fn tunnel(client: TcpStream, wanted: String, endpoint: SocketAddr) -> std::io::Result<()> {
    client.set_nodelay(true)?;
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while client.read_line(&mut head).await? > "\r\n".len() {}
    if head.starts_with(&wanted) {
        let mut server = TcpStream::connect(endpoint).await?;
        server.set_nodelay(true)?;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    }
    Ok(())
}
