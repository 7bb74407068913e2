//! The one task of a replica that reads and writes the Lease. Writes that arrive while it is busy are
//! checked in order and share its next PUT.

use std::sync::Arc;
use std::time::Duration;

use berthd_policy::policies::quota::flight::{Expiry, InFlight};
use berthd_policy::policies::quota::{Settings, Verdict, Write};
use tokio::sync::{mpsc, oneshot};
use tracing::{info, warn};

use super::world::{Stamp, Unavailable, World};

/// How often the Lease is read, so that this replica can expire what a dead one left behind.
const UPKEEP: Duration = Duration::from_secs(10);

/// A write and the settings to judge it by.
pub struct Proposal {
    pub settings: Settings,
    pub write: Write,
}

/// A question for the keeper. Without a proposal it only asks what is in flight.
pub struct Job {
    pub proposal: Option<Arc<Proposal>>,
    pub reply: oneshot::Sender<Result<Answer, Unavailable>>,
}

/// What held at some moment after the job arrived.
pub struct Answer {
    /// If it allows, the write is in the Lease.
    pub verdict: Option<Verdict>,
    pub in_flight: Arc<InFlight>,
}

/// The Lease as it was last read or written.
struct Lease {
    /// `None` if there is no Lease.
    stamp: Option<Stamp>,
    /// `None` if there is no Lease, or its annotation is unreadable.
    list: Option<Arc<InFlight>>,
}

pub struct Keeper<W> {
    world: W,
    inbox: mpsc::UnboundedReceiver<Job>,
    /// The jobs taken from the inbox and not answered yet.
    batch: Vec<Job>,
    /// What the next PUT starts from. If it is out of date, that PUT conflicts.
    last: Option<Lease>,
    /// The latest state of the Lease that this replica knows of.
    known: Option<Stamp>,
    /// The last read showed that another replica is writing too. `last` is then likely out of date, and
    /// reading first saves a PUT that would conflict.
    contended: bool,
    expiry: Expiry,
    ids: fastrand::Rng,
    /// What went wrong at the last upkeep, so that it is logged once.
    trouble: Option<Unavailable>,
}

impl<W: World> Keeper<W> {
    pub fn new(world: W, inbox: mpsc::UnboundedReceiver<Job>, ids: fastrand::Rng) -> Self {
        Self {
            world,
            inbox,
            batch: Vec::new(),
            last: None,
            known: None,
            contended: false,
            expiry: Expiry::default(),
            ids,
            trouble: None,
        }
    }

    /// Serves jobs until nobody can send one any more.
    pub async fn run(&mut self) {
        self.batch.clear();
        let mut next_upkeep = self.world.now();
        loop {
            let began = self.world.now();
            if began >= next_upkeep {
                let outcome = self.upkeep().await;
                self.report(outcome);
                let routine = self.world.now() + UPKEEP;
                next_upkeep = self.expiry.next_after(began).map_or(routine, |expiry| expiry.min(routine));
            }
            if self.batch.is_empty() {
                match self.world.before(next_upkeep, self.inbox.recv()).await {
                    Some(Some(job)) => self.batch.push(job),
                    Some(None) => return,
                    None => continue,
                }
            }
            if let Err(trouble) = self.round(false).await {
                for job in self.batch.drain(..) {
                    let _ = job.reply.send(Err(trouble.clone()));
                }
            }
        }
    }

    /// Takes out of the Lease what has settled or expired.
    async fn upkeep(&mut self) -> Result<(), Unavailable> {
        if !self.world.mirrors_quotas() {
            return Ok(());
        }
        let lease = self.read().await?;
        let Some(list) = lease.list.clone() else { return Ok(()) };
        self.last = Some(lease);
        let (mirror, begun) = (self.world.mirror().await?, self.world.now());
        if self.expiry.wants_list(&list.left_by(&mirror), begun) {
            drop(mirror);
            self.world.relist().await?;
            self.expiry.listed(begun);
        }
        self.round(true).await
    }

    /// One attempt at the batch. The jobs that it cannot answer stay for the next.
    async fn round(&mut self, tidy: bool) -> Result<(), Unavailable> {
        self.gather();
        self.batch.retain(|job| !job.reply.is_closed());
        // An answer must rest on the Lease as it was after the job arrived. A GET shows that for the jobs
        // that came before it, and a PUT that succeeds for all.
        let (lease, mut confirmed) = match self.last.take().filter(|_| tidy || !self.contended) {
            Some(lease) => (lease, 0),
            None => (self.read().await?, self.batch.len()),
        };
        self.gather();
        let listed = match &lease.list {
            Some(list) => list.clone(),
            None => self.world.relist().await.map(|()| Arc::default())?,
        };

        // If even a list is behind the Lease, its version is of another etcd and gives way to the list's.
        let mirror = self.world.catch_up(|mirror| mirror.version >= listed.version()).await?;
        let mut list = listed.left_by(&mirror);
        list.expire(&self.expiry);
        let carried = list.entries().len();
        let untidy = carried < listed.entries().len() || list.version() < listed.version();
        let verdicts: Vec<Option<Verdict>> = (self.batch.iter())
            .map(|job| {
                let Proposal { settings, write } = &**job.proposal.as_ref()?;
                Some(list.admit(settings, &mirror.state, write, self.ids.u64(..).into()))
            })
            .collect();
        drop(mirror);

        let list = Arc::new(list);
        if list.entries().len() > carried || (tidy && untidy) {
            let Some(stamp) = self.world.put_lease(lease.stamp.as_ref(), list.to_string()).await? else {
                return Ok(());
            };
            self.expiry.observe(&list, self.world.now());
            self.known = Some(stamp.clone());
            self.last = Some(Lease { stamp: Some(stamp), list: Some(list.clone()) });
            confirmed = self.batch.len();
        } else if confirmed == self.batch.len() && lease.list.is_some() {
            self.last = Some(lease);
        }
        for (job, verdict) in self.batch.drain(..confirmed).zip(verdicts) {
            let _ = job.reply.send(Ok(Answer { verdict, in_flight: list.clone() }));
        }
        Ok(())
    }

    fn gather(&mut self) {
        self.batch.extend(std::iter::from_fn(|| self.inbox.try_recv().ok()));
    }

    async fn read(&mut self) -> Result<Lease, Unavailable> {
        self.last = None;
        let Some((stamp, text)) = self.world.get_lease().await? else {
            return Ok(Lease { stamp: None, list: None });
        };
        self.contended = self.known.replace(stamp.clone()).is_some_and(|known| known != stamp);
        let list = InFlight::parse(&text).inspect_err(|error| {
            warn!(%error, "the Lease of quota writes is unreadable; the next write replaces it");
        });
        let list = list.ok().inspect(|list| self.expiry.observe(list, self.world.now()));
        Ok(Lease { stamp: Some(stamp), list: list.map(Arc::new) })
    }

    fn report(&mut self, outcome: Result<(), Unavailable>) {
        let trouble = outcome.err();
        match &trouble {
            same if *same == self.trouble => {}
            Some(error) => warn!(%error, "quota writes cannot be coordinated"),
            None => info!("quota writes can be coordinated again"),
        }
        self.trouble = trouble;
    }
}
