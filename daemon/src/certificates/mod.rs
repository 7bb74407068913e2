//! Where the serving certificate comes from: the operator's files, or a keyring that all replicas share.
//!
//! ```text
//! files ── their CA ──> Keyring, in a Secret ──> caBundle, ConfigMap
//!   └───────> Tls <────── its own certificate
//! ```
//!
//! Either way a CA is trusted before a certificate under it is served, and for a while afterwards.

mod files;
mod issue;
mod keyring;
mod secret;
#[cfg(test)]
mod tests;

pub use files::{Authorities, Files};
pub use keyring::{Keyring, Wish};
pub use secret::{CONFIG_MAP, SECRET, Store};
