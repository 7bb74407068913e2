//! Keeps a follower running for each kind in scope.

use std::collections::BTreeMap;
use std::sync::Arc;

use berthd_model::{Health, Kind, Phase};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::follower::{Follower, is_bulk};
use super::progress::Ticket;
use super::{ApiError, Client, Scope, Shared};
use crate::writer::Disk;

pub(super) enum Command {
    /// The reply has the lists that the change calls for.
    Reconfigure(Box<Scope>, oneshot::Sender<Vec<(Kind, Ticket)>>),
    Stop,
}

pub(super) struct Supervisor {
    pub shared: Arc<Shared>,
    pub inbox: mpsc::UnboundedReceiver<Command>,
    /// Resolves once the store is loaded, or at once if there is none.
    pub loaded: oneshot::Receiver<()>,
    pub disk: Option<Disk>,
    pub bulk: Bulk,
}

/// Where pods and Nodes are followed: on a thread of low priority, with connections of its own.
pub(super) struct Bulk {
    pub runtime: Handle,
    pub client: Client,
}

struct Followers {
    shared: Arc<Shared>,
    bulk: Bulk,
    running: BTreeMap<Kind, JoinHandle<()>>,
}

impl Followers {
    fn start(&mut self, kind: Kind) {
        let (runtime, client) = if is_bulk(kind) {
            (self.bulk.runtime.clone(), self.bulk.client.clone())
        } else {
            (Handle::current(), self.shared.client.clone())
        };
        let settings = Arc::new(self.shared.scope().settings.clone());
        self.running
            .insert(kind, runtime.spawn(Follower::new(self.shared.clone(), client, kind, settings).run()));
    }

    /// Returns once the kind's follower can write no more.
    async fn stop(&mut self, kind: Kind) {
        if let Some(follower) = self.running.remove(&kind) {
            follower.abort();
            let _ = follower.await;
        }
    }
}

impl Supervisor {
    /// Runs until it is stopped, and hands back the disk, to be closed once the followers are gone.
    pub async fn run(self) -> Option<Disk> {
        let Self { shared, mut inbox, loaded, disk, bulk } = self;
        let _ = loaded.await;
        let writer = shared.writer.clone();
        tokio::spawn(async move { writer.keep_time().await });

        let mut followers = Followers { shared: shared.clone(), bulk, running: BTreeMap::new() };
        for kind in shared.scope().kinds.iter() {
            shared.progress(kind).reach(shared.writer.checkpoint(kind).map_or(0, |stored| stored.version));
            followers.start(kind);
        }
        while let Some(Command::Reconfigure(scope, reply)) = inbox.recv().await {
            let _ = reply.send(reconfigure(&shared, &mut followers, Arc::from(scope)).await);
        }
        for kind in Kind::ALL {
            followers.stop(kind).await;
        }
        disk
    }
}

async fn reconfigure(
    shared: &Arc<Shared>,
    followers: &mut Followers,
    new: Arc<Scope>,
) -> Vec<(Kind, Ticket)> {
    let old = std::mem::replace(&mut *shared.scope.lock(), new.clone());
    let mut lists = Vec::new();
    for kind in Kind::ALL.into_iter().filter(|&kind| old.projection(kind) != new.projection(kind)) {
        followers.stop(kind).await;
        let progress = shared.progress(kind);
        if new.kinds.contains(kind) {
            // Records that lack fields are no whole copy, however recent.
            shared
                .writer
                .set_health(kind, |health| *health = Health { phase: Phase::Syncing, ..Health::default() });
            lists.push((kind, progress.request_list()));
            followers.start(kind);
        } else {
            shared.writer.forget(kind, Phase::Off);
            progress.reach(0);
            let gone = ApiError::Invalid(format!("{} are no longer mirrored", kind.plural()));
            progress.end_list(progress.begin_list(), Err(gone));
        }
    }
    shared.writer.reconfigure(&new.settings);
    lists
}
