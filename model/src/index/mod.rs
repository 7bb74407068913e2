//! Indexes that keep a policy's look-ups from growing with the cluster.

mod pools;
mod profiles;
mod scalers;

pub use pools::Pools;
pub use profiles::Profiles;
pub use scalers::{Scaler, ScalerKind, Scalers};
