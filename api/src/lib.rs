//! berthd's HTTP interfaces. They read the mirror, and reach the cluster only through [`Live`].
//!
//! ```text
//! TLS   ─> Server ─> /mutate, /validate ─> policies ─┐
//! plain ─> Server ─> /v1 ────────────────────────────┴─> a snapshot of the mirror
//! ```

mod access;
mod admission;
mod app;
mod body;
mod configuration;
mod error;
mod freshness;
mod health;
mod limits;
mod metrics;
mod openapi;
mod query;
mod recent;
mod routes;
mod server;
mod troubles;
mod web;

pub use access::{Access, Identity, Reviewer};
pub use app::{App, Live, give_way};
pub use configuration::HeldState;
pub use error::ApiError;
pub use limits::Limits;
pub use query::decisions::{Effect, RecentDecision, Verdict};
pub use query::review::{Forecast, Proposal, Verdicts};
pub use routes::{query_router, webhook_router};
pub use server::Server;
pub use troubles::Troubles;
