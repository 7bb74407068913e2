//! berthd's admission policies: pure functions of a request, the configuration and a state. No I/O and
//! no async; time and randomness are arguments.
//!
//! ```text
//! Request + Context ─> Review ─ each policy edits the Document, warns or denies ─> Decision
//! ```
//!
//! A policy is a module of [`policies`] and a line in [`config`]. Whatever explains or predicts a
//! decision runs the same [`Review`] that admission does.

pub mod audit;
mod changes;
pub mod config;
mod decision;
pub mod document;
pub mod explain;
pub mod merge;
pub mod pod_spec;
pub mod policies;
mod request;
mod review;
mod rule;
pub mod simulate;
mod stored;
mod verbatim;
mod view;
pub mod webhook;
mod workload;

pub use changes::{Changed, Changes};
pub use config::{Config, ConfigError, Koordinator, Policy};
pub use decision::{Decision, Shadowed};
pub use request::{BadReview, Operation, Request, Target};
pub use review::{Context, Review, Stage, decide};
pub use rule::{Denial, Rule, Stop};
pub use view::{Miss, View};
