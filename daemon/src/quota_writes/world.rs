//! What the protocol needs from outside: the Lease, the mirror and a clock.

use std::time::Duration;

use berthd_policy::policies::quota::flight::Mirrored;

/// How long the watch gets to bring something before the quotas are listed.
const WATCH_PATIENCE: Duration = Duration::from_secs(1);

/// Why a write cannot be judged for now, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

/// Names one state of the Lease. Without the uid, a PUT would bring a deleted Lease back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub uid: String,
    pub resource_version: String,
}

/// A cluster, or a simulation of one. Every call but the two that only wait ends by itself.
pub trait World {
    /// The Lease as it is now, with the text of its annotation, if it exists.
    async fn get_lease(&self) -> Result<Option<(Stamp, String)>, Unavailable>;

    /// Writes the Lease if it is still at `stamp` or, without one, still missing. `None` if it is not.
    async fn put_lease(&self, stamp: Option<&Stamp>, text: String) -> Result<Option<Stamp>, Unavailable>;

    /// Whether quotas are mirrored at all.
    fn mirrors_quotas(&self) -> bool;

    /// The mirror, once any list that is being applied to it is whole.
    async fn mirror(&self) -> Result<Mirrored, Unavailable>;

    /// Waits until the mirror is past `version`.
    async fn mirror_passes(&self, version: u64);

    /// Brings the mirror up to a consistent list that begins after this call does.
    async fn relist(&self) -> Result<(), Unavailable>;

    /// A monotonic clock.
    fn now(&self) -> Duration;

    /// Waits until the clock shows `time`.
    async fn sleep_until(&self, time: Duration);

    /// The result of `work`, unless `deadline` comes first.
    async fn before<T>(&self, deadline: Duration, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            result = work => Some(result),
            () = self.sleep_until(deadline) => None,
        }
    }

    /// A mirror that is `enough`, or failing that one which shows all that was committed before the call.
    async fn catch_up(&self, enough: impl Fn(&Mirrored) -> bool) -> Result<Mirrored, Unavailable> {
        let deadline = self.now() + WATCH_PATIENCE;
        loop {
            let version = match self.mirror().await? {
                mirror if enough(&mirror) => return Ok(mirror),
                mirror => mirror.version,
            };
            if self.now() >= deadline || self.before(deadline, self.mirror_passes(version)).await.is_none() {
                self.relist().await?;
                return self.mirror().await;
            }
        }
    }
}
