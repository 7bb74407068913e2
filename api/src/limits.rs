//! What clients may ask of the server. Each limit is well above what an API server does.

use std::time::Duration;

/// Past any of these, a request is refused or its connection closed.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The largest body. A pod near etcd's size limit makes a review of 17 MB.
    pub body_bytes: usize,
    /// All large bodies that are being read or decided, together.
    pub bytes_in_flight: usize,
    /// Open connections on each listener.
    pub connections: usize,
    /// Open watches, on both listeners together.
    pub watches: usize,
    /// For a TLS handshake, for a whole body to arrive, and for a client to take any more of an answer.
    pub patience: Duration,
    /// For the next request's head. The API server keeps an idle connection for 90 s and does not retry
    /// when one is reset, so it must be the one to close.
    pub idle: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 32 << 20,
            bytes_in_flight: 96 << 20,
            connections: 1000,
            watches: 32,
            patience: Duration::from_secs(10),
            idle: Duration::from_secs(120),
        }
    }
}
