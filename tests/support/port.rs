//! Loopback ports that stay free while a server restarts.

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};

/// A reserved port.
///
/// It lies below the range that the kernel hands to outgoing connections, and a lock file keeps other
/// test processes off it.
pub struct Port {
    number: u16,
    _lock: File,
}

impl Port {
    /// Reserves a free port until the value is dropped.
    pub fn reserve() -> Self {
        let user = rustix::process::getuid().as_raw();
        let locks = std::env::temp_dir().join(format!("berthd-test-ports-{user}"));
        std::fs::create_dir_all(&locks).unwrap();
        std::iter::repeat_with(|| fastrand::u16(21_000..22_000))
            .take(10_000)
            .find_map(|number| {
                let lock = File::create(locks.join(number.to_string())).unwrap();
                lock.try_lock().ok()?;
                TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
                Some(Self { number, _lock: lock })
            })
            .expect("no free loopback port from 21000 to 21999")
    }

    /// The port's number.
    pub fn number(&self) -> u16 {
        self.number
    }

    /// The port on 127.0.0.1.
    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.number).into()
    }
}
