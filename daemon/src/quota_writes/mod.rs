//! Keeps concurrent quota writes from breaking the tree, on any number of replicas.
//!
//! ```text
//! request ─> Coordinator ─> Keeper ─ check the worst case, then compare and swap ─> the Lease
//!                 └────────────┴──> the mirror: wait for the watch, else list
//! ```
//!
//! `docs/quota-writes.md` describes the protocol, and the quota policy's `flight` holds its logic. Both
//! tasks reach the outside only through a `World`, so the simulation runs the code that the daemon does.

mod coordinator;
mod keeper;
mod real;
#[cfg(test)]
mod simulation;
mod world;

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use berthd_model::{Change, Kind, Record};
use berthd_policy::policies::quota::{Settings, Verdict, Write};
use futures::FutureExt;

use self::coordinator::Coordinator;
use self::real::Real;
use self::world::Unavailable;
use crate::cluster::Cluster;

/// The name of the Lease, in berthd's own namespace.
const LEASE: &str = "berthd-quota-writes";

/// The Lease's annotation that lists the writes in flight.
const ANNOTATION: &str = "berthd.io/quota-writes";

/// This replica's part in the protocol. It runs until it is dropped.
pub struct QuotaWrites(Coordinator<Real>);

impl QuotaWrites {
    /// Starts on the current runtime, with the Lease in `namespace`.
    pub fn start(cluster: Cluster, namespace: &str) -> Self {
        let (coordinator, mut keeper) =
            Coordinator::new(Real::new(cluster, namespace.into()), fastrand::Rng::new());
        tokio::spawn(async move {
            // A panic costs the writes that were being checked, and no later ones.
            while AssertUnwindSafe(keeper.run()).catch_unwind().await.is_err() {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        });
        Self(coordinator)
    }

    /// The verdict on a write, given all that any replica has allowed.
    pub async fn admit(&self, settings: &Settings, write: Write) -> Result<Verdict, Unavailable> {
        self.0.admit(settings.clone(), write).await
    }

    /// The quota of this name, for laying over a snapshot that lacks it, if it has been created by now.
    pub async fn look_up(&self, name: &str) -> Result<Option<Change>, Unavailable> {
        let state = self.0.await_quota(name).await?.state;
        let stored = state.quota_tree().stored(name);
        Ok(stored.and_then(|quota| state.tables().get(Kind::Quota, &quota.key)).map(Record::into))
    }
}
