//! A replica whose watch lags and stalls, whose calls get lost, and which can be killed.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use berthd_policy::policies::quota::flight::Mirrored;
use futures::future::{AbortHandle, FutureExt, abortable};
use tokio::sync::Notify;

use super::Simulation;
use crate::quota_writes::coordinator::Coordinator;
use crate::quota_writes::world::{Stamp, Unavailable, World};

/// One run of the daemon. Dropping it kills the process.
pub struct Replica {
    pub coordinator: Coordinator<Surroundings>,
    tasks: AbortHandle,
}

#[derive(Clone)]
pub struct Surroundings {
    sim: Rc<Simulation>,
    mirror: Rc<Mirror>,
}

struct Mirror {
    copy: RefCell<Mirrored>,
    /// How many lists are being applied.
    listing: Cell<u32>,
    changed: Notify,
    listed: Notify,
}

impl Mirror {
    fn version(&self) -> u64 {
        self.copy.borrow().version
    }

    fn advance(&self, copy: Mirrored) {
        if copy.version > self.version() {
            self.copy.replace(copy);
        }
        self.changed.notify_waiters();
    }
}

impl Replica {
    /// Starts from a store that may be a few events behind.
    pub fn start(sim: &Rc<Simulation>) -> Self {
        let copy = sim.server.past(sim.number(0..=3)).into();
        let mirror = Mirror { copy, listing: Cell::new(0), changed: Notify::new(), listed: Notify::new() };
        let world = Surroundings { sim: sim.clone(), mirror: mirror.into() };
        let ids = fastrand::Rng::with_seed(sim.number(0..=u64::MAX));
        let (coordinator, mut keeper) = Coordinator::new(world.clone(), ids);
        let (process, tasks) =
            abortable(async move { futures::future::join(keeper.run(), world.watch()).await });
        sim.spawn(process.map(drop));
        Self { coordinator, tasks }
    }

    pub fn kill(&self) {
        self.tasks.abort();
    }
}

impl Surroundings {
    async fn watch(&self) {
        let Self { sim, mirror } = self;
        loop {
            let Some(event) = sim.server.event_after(mirror.version()) else {
                sim.stored.notified().await;
                continue;
            };
            let lag = match () {
                () if sim.suffers(sim.weather.stalls) => 60_000..=200_000,
                () if sim.suffers(sim.weather.lags) => 100..=3_000,
                () => 1..=20,
            };
            // A list starts a new watch.
            tokio::select! {
                biased;
                () = mirror.listed.notified() => {}
                () = sim.pause(lag) => mirror.advance(event),
            }
        }
    }

    /// One way of a call, which may get lost.
    async fn travel(&self) -> Result<(), Unavailable> {
        let Self { sim, .. } = self;
        sim.pause(if sim.suffers(2) { 100..=1_500 } else { 1..=8 }).await;
        if sim.suffers(sim.weather.losses) { Err(Unavailable("lost".into())) } else { Ok(()) }
    }

    async fn call<T>(&self, serve: impl FnOnce() -> T) -> Result<T, Unavailable> {
        self.travel().await?;
        let answer = serve();
        self.travel().await.map(|()| answer)
    }
}

impl World for Surroundings {
    async fn get_lease(&self) -> Result<Option<(Stamp, String)>, Unavailable> {
        self.call(|| self.sim.server.lease.borrow().clone()).await
    }

    async fn put_lease(&self, stamp: Option<&Stamp>, text: String) -> Result<Option<Stamp>, Unavailable> {
        self.call(|| self.sim.server.put_lease(stamp, text)).await
    }

    fn mirrors_quotas(&self) -> bool {
        true
    }

    async fn mirror(&self) -> Result<Mirrored, Unavailable> {
        while self.mirror.listing.get() > 0 {
            self.mirror.changed.notified().await;
        }
        Ok(self.mirror.copy.borrow().clone())
    }

    async fn mirror_passes(&self, version: u64) {
        while self.mirror.version() <= version {
            self.mirror.changed.notified().await;
        }
    }

    async fn relist(&self) -> Result<(), Unavailable> {
        let list = self.call(|| self.sim.server.list()).await?;
        // On a task of its own, as in the daemon: a list goes on when its caller gives up.
        let (Self { sim, mirror }, (done, applied)) = (self.clone(), tokio::sync::oneshot::channel());
        self.sim.spawn(async move {
            mirror.listing.update(|lists| lists + 1);
            sim.pause(1..=30).await;
            mirror.listing.update(|lists| lists - 1);
            mirror.advance(list);
            mirror.listed.notify_waiters();
            let _ = done.send(());
        });
        applied.await.map_err(|_| Unavailable("ended".into()))
    }

    fn now(&self) -> Duration {
        self.sim.now()
    }

    async fn sleep_until(&self, time: Duration) {
        self.sim.sleep_until(time).await;
    }
}
