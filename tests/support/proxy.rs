//! A TCP proxy that fails as networks do.

use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Forward,
    Cut,
    Silent,
}

/// Forwards connections on loopback until it is told to fail.
pub struct Proxy {
    address: SocketAddr,
    mode: watch::Sender<Mode>,
    _runtime: Runtime,
}

impl Proxy {
    /// A proxy in front of one server.
    pub fn to(target: SocketAddr) -> Self {
        Self::balancing(vec![target])
    }

    /// A proxy that gives each new connection to the next of `targets` that accepts it.
    pub fn balancing(mut targets: Vec<SocketAddr>) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let (mode, modes) = watch::channel(Mode::Forward);
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, targets.clone(), modes.clone()));
                targets.rotate_left(1);
            }
        });
        Self { address, mode, _runtime: runtime }
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Closes every connection, and each new one.
    pub fn cut(&self) {
        self.mode.send_replace(Mode::Cut);
    }

    /// Stops passing bytes without closing anything, as a load balancer that forgot a connection does.
    pub fn silence(&self) {
        self.mode.send_replace(Mode::Silent);
    }

    /// Forwards new connections again. Those that were silenced stay silent.
    pub fn restore(&self) {
        self.mode.send_replace(Mode::Forward);
    }
}

async fn relay(mut client: TcpStream, targets: Vec<SocketAddr>, mut mode: watch::Receiver<Mode>) {
    let mut fault = *mode.borrow_and_update();
    if fault == Mode::Forward {
        let Ok(mut server) = TcpStream::connect(&targets[..]).await else { return };
        let _ = (client.set_nodelay(true), server.set_nodelay(true));
        tokio::select! {
            biased;
            _ = mode.changed() => fault = *mode.borrow(),
            _ = tokio::io::copy_bidirectional(&mut client, &mut server) => return,
        }
    }
    if fault != Mode::Cut {
        let _ = tokio::io::copy(&mut client, &mut tokio::io::sink()).await;
    }
}
