//! The durable copy of the mirror.
//!
//! ```text
//! DataDir (the lock) ──open──> Store ──> for each kind: a Checkpoint, and a log of changes in segments
//! ```
//!
//! A kind's log starts as a copy of all its entries. Changes are appended, so writing one reads nothing,
//! and once they outweigh half the copy the caller writes a new copy. Many entries share a sled key, since
//! sled's memory and start-up time grow with its keys.
//!
//! The store is a cache of the cluster. Whatever fails a check is set aside, never repaired.

mod data_dir;
mod database;
mod error;
mod format;
mod store;

pub use berthd_migrations::FORMAT;
pub use data_dir::{DataDir, Opened};
pub use error::Error;
pub use format::Checkpoint;
pub use store::{Loader, Store};
