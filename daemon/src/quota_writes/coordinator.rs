//! One request's way through the protocol: all of its waiting happens here, so that it holds up no other.

use std::sync::Arc;
use std::time::Duration;

use berthd_policy::policies::quota::flight::Mirrored;
use berthd_policy::policies::quota::{Settings, Verdict, Write};
use tokio::sync::{mpsc, oneshot};

use super::keeper::{Answer, Job, Keeper, Proposal};
use super::world::{Unavailable, World};

/// A write that others keep getting ahead of is told to come again after this long.
const PATIENCE: Duration = Duration::from_secs(4);

/// Our own answer says more than the timeout of a webhook, which is 10s by default.
const DEADLINE: Duration = Duration::from_secs(8);

/// Decides quota writes together with the other replicas.
pub struct Coordinator<W> {
    world: W,
    jobs: mpsc::UnboundedSender<Job>,
}

impl<W: World + Clone> Coordinator<W> {
    /// A coordinator, and the keeper that must run for it to answer.
    pub fn new(world: W, ids: fastrand::Rng) -> (Self, Keeper<W>) {
        let (jobs, inbox) = mpsc::unbounded_channel();
        (Self { world: world.clone(), jobs }, Keeper::new(world, inbox, ids))
    }

    /// The verdict on a write. If it allows, every replica will reckon with that write.
    pub async fn admit(&self, settings: Settings, write: Write) -> Result<Verdict, Unavailable> {
        self.in_time(self.decide(Arc::new(Proposal { settings, write }))).await
    }

    /// A mirror that has the quota of this name, if its creation was committed before the call.
    pub async fn await_quota(&self, name: &str) -> Result<Mirrored, Unavailable> {
        self.in_time(async {
            let Answer { in_flight, .. } = self.ask(None).await?;
            let known = |mirror: &Mirrored| {
                mirror.state.quota_tree().stored(name).is_some()
                    || in_flight.left_by(mirror).entries().iter().all(|entry| entry.key().name != name)
            };
            self.world.catch_up(known).await
        })
        .await
    }

    async fn decide(&self, proposal: Arc<Proposal>) -> Result<Verdict, Unavailable> {
        let (Proposal { settings, write }, give_up) = (&*proposal, self.world.now() + PATIENCE);
        self.catch_up_to(write.old_version()).await?;
        let mut waited = false;
        loop {
            let Answer { verdict, in_flight } = self.ask(Some(proposal.clone())).await?;
            let verdict = verdict.expect("a proposal gets a verdict");
            if verdict.denial.is_none() || (waited && self.world.now() >= give_up) {
                return Ok(verdict);
            }
            // The denial may be for want of a write that is committed already, or because of one that
            // never will be. Only the entries seen just now are waited for, however many more arrive.
            let clear = |mirror: &Mirrored| {
                let left = in_flight.left_by(mirror);
                (left.entries().is_empty() && !mirror.has_terminating_quota())
                    || left.judge(settings, &mirror.state, write).denial.is_none()
            };
            let mirror = self.world.catch_up(clear).await?;
            let verdict = in_flight.left_by(&mirror).judge(settings, &mirror.state, write);
            if verdict.denial.is_some() {
                return Ok(verdict);
            }
            waited = true;
        }
    }

    async fn catch_up_to(&self, version: u64) -> Result<(), Unavailable> {
        let reached = self.world.catch_up(|mirror| mirror.version >= version).await?.version;
        if reached < version {
            return Err(Unavailable(format!(
                "the quota under review is at resourceVersion {version}, but the mirrored cluster is only at \
                 {reached}; check that berthd's kubeconfig names the cluster that calls it"
            )));
        }
        Ok(())
    }

    async fn ask(&self, proposal: Option<Arc<Proposal>>) -> Result<Answer, Unavailable> {
        let (reply, answer) = oneshot::channel();
        let _ = self.jobs.send(Job { proposal, reply });
        answer.await.unwrap_or_else(|_| {
            Err(Unavailable("berthd failed on this quota write; its log has the place".into()))
        })
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Unavailable>>) -> Result<T, Unavailable> {
        self.world.before(self.world.now() + DEADLINE, work).await.unwrap_or_else(|| {
            let seconds = DEADLINE.as_secs();
            Err(Unavailable(format!(
                "the quota write could not be checked against those in flight within {seconds}s; see whether the \
                 API server is slow, and try again"
            )))
        })
    }
}
