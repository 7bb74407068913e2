//! Keeps a follower running for each kind in scope.

use std::collections::BTreeMap;
use std::sync::Arc;

use berthd_model::{Health, Kind, Phase};
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;

use super::follower::Follower;
use super::progress::Ticket;
use super::{ApiError, Scope, Shared};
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
}

/// Followers share the supervisor's thread, so one that is aborted never runs again.
type Followers = BTreeMap<Kind, AbortHandle>;

impl Supervisor {
    /// Runs until it is stopped, and hands back the disk, to be closed once the followers are gone.
    pub async fn run(self) -> Option<Disk> {
        let Self { shared, mut inbox, loaded, disk } = self;
        let _ = loaded.await;
        let writer = shared.writer.clone();
        tokio::spawn(async move { writer.keep_time().await });

        let mut followers = Followers::new();
        for kind in shared.scope().kinds.iter() {
            shared.progress(kind).reach(shared.writer.checkpoint(kind).map_or(0, |stored| stored.version));
            followers.insert(kind, follow(&shared, kind));
        }
        while let Some(Command::Reconfigure(scope, reply)) = inbox.recv().await {
            let _ = reply.send(reconfigure(&shared, &mut followers, Arc::from(scope)));
        }
        disk
    }
}

fn follow(shared: &Arc<Shared>, kind: Kind) -> AbortHandle {
    let settings = Arc::new(shared.scope().settings.clone());
    tokio::spawn(Follower::new(shared.clone(), kind, settings).run()).abort_handle()
}

fn reconfigure(shared: &Arc<Shared>, followers: &mut Followers, new: Arc<Scope>) -> Vec<(Kind, Ticket)> {
    let old = std::mem::replace(&mut *shared.scope.lock(), new.clone());
    let mut lists = Vec::new();
    for kind in Kind::ALL.into_iter().filter(|&kind| old.projection(kind) != new.projection(kind)) {
        if let Some(follower) = followers.remove(&kind) {
            follower.abort();
        }
        let progress = shared.progress(kind);
        if new.kinds.contains(kind) {
            // Records that lack fields are no whole copy, however recent.
            shared
                .writer
                .set_health(kind, |health| *health = Health { phase: Phase::Syncing, ..Health::default() });
            lists.push((kind, progress.request_list()));
            followers.insert(kind, follow(shared, kind));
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
