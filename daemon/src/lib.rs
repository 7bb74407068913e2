//! The daemon and its commands: everything that touches files, sockets and the cluster.
//!
//! ```text
//! cluster or files ─> Mirror ─> berthd-api ─> listeners (`serve`, `demo`), or in-process calls (the rest)
//! ```

mod access;
mod certificates;
pub mod cluster;
mod commands;
pub mod input;
mod live;
mod logging;
mod output;
mod pace;
mod quota_writes;
mod registration;
mod reload;
mod report;
mod serving;
mod source;
mod systemd;
mod tls;
mod writer;

pub use commands::main;
