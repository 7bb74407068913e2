//! A cluster as the source of the mirror: lists, watches and live look-ups.
//!
//! ```text
//! API server ─> a Follower for each kind ─> Writer ─> State and the store
//!      ^──────── Cluster::look_up, for what the mirror may not have seen yet
//! ```
//!
//! All of it runs on two threads of its own, so a relist takes nothing from admission but the brief holds
//! of the state's lock.

mod backoff;
mod client;
mod follower;
mod kubeconfig;
mod list;
mod lookup;
mod once;
mod progress;
mod supervisor;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result};
use berthd_model::{Change, Health, Kind, KindSet, Mirror, Phase, Settings, State};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

pub(crate) use backoff::Backoff;
pub use client::{Action, ApiError, Client, Event, Events, PatchType, Watch};
pub use kubeconfig::load_kubeconfig;
pub use list::collection_path;
pub use lookup::Lookup;
pub use once::read_cluster;

use self::lookup::{Found, Rounds};
use self::progress::Progress;
use self::supervisor::{Bulk, Command, Supervisor};
use crate::writer::{Disk, Writer};

/// What to mirror.
#[derive(Clone, Debug)]
pub struct Scope {
    /// The kinds to watch. All others are emptied.
    pub kinds: KindSet,
    /// What records keep and how figures are derived. The mirror's state is brought in line with it.
    pub settings: Settings,
    /// How long admission trusts a copy that is out of touch. A dead connection is noticed well before.
    pub max_staleness: Duration,
}

impl Scope {
    /// What it takes to serve a configuration.
    pub fn of(config: &berthd_policy::Config) -> Self {
        Self { kinds: config.kinds(), settings: config.settings(), max_staleness: config.max_staleness }
    }

    /// Which fields a kind's records keep; `None` if it is not mirrored.
    pub fn projection(&self, kind: Kind) -> Option<String> {
        self.kinds.contains(kind).then(|| self.settings.projection(kind))
    }
}

/// A handle on the running mirror of a cluster. Clones share it, and its methods work on any runtime.
///
/// It runs until [`Cluster::shut_down`], or until the last clone is dropped.
#[derive(Clone)]
pub struct Cluster {
    shared: Arc<Shared>,
    commands: mpsc::UnboundedSender<Command>,
    runtime: Handle,
    thread: Arc<Mutex<Option<JoinHandle<()>>>>,
}

/// What the handle and the followers have in common.
struct Shared {
    client: Client,
    writer: Arc<Writer>,
    scope: Mutex<Arc<Scope>>,
    progress: [Progress; Kind::ALL.len()],
    lookups: Arc<Rounds<Lookup, Found>>,
}

impl Shared {
    fn scope(&self) -> Arc<Scope> {
        self.scope.lock().clone()
    }

    fn progress(&self, kind: Kind) -> &Progress {
        &self.progress[kind as usize]
    }

    /// How long one watch request lasts, which is how often a quiet kind is heard from.
    fn period(&self) -> Duration {
        (self.scope().max_staleness / 4).clamp(Duration::from_secs(1), Duration::from_secs(20))
    }
}

impl Cluster {
    /// Starts filling `mirror`: from the store in `data_dir` if there is one, then from the cluster.
    ///
    /// It returns at once. Trouble with the cluster or the store is no error here; it shows in the
    /// state's health.
    pub fn start(
        config: kube::Config,
        mirror: Mirror,
        data_dir: Option<PathBuf>,
        scope: Scope,
    ) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let bulk = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("bulk")
            .on_thread_start(berthd_api::give_way)
            .enable_all()
            .build()?;
        let (handle, bulk_handle) = (runtime.handle().clone(), bulk.handle().clone());
        // The runtimes move to their thread before anything can fail: dropping one in async code would panic.
        let (hand_over, supervisor) = oneshot::channel::<Supervisor>();
        let thread = std::thread::Builder::new().name("mirror".into()).spawn(move || {
            let disk = runtime.block_on(async { supervisor.await.ok()?.run().await });
            bulk.shutdown_background();
            runtime.shutdown_background();
            drop(disk);
        });
        let thread = thread.context("cannot start the mirror's thread")?;

        let bulk = Bulk { client: Client::new(config.clone(), bulk_handle.clone())?, runtime: bulk_handle };
        let client = Client::new(config, handle.clone())?;
        let writer = Writer::new(mirror);
        writer.reconfigure(&scope.settings);
        for kind in Kind::ALL {
            let phase = if scope.kinds.contains(kind) { Phase::Syncing } else { Phase::Off };
            writer.set_health(kind, |health| *health = Health { phase, ..Health::default() });
        }
        let (say_loaded, loaded) = oneshot::channel();
        let projections = scope.kinds.iter().map(|kind| (kind, scope.settings.projection(kind))).collect();
        let disk = data_dir.map(|path| Disk::start(writer.clone(), path, projections, say_loaded));
        let disk = disk.transpose().context("cannot start the store's thread")?;

        let scope = Mutex::new(Arc::new(scope));
        let shared =
            Arc::new(Shared { client, writer, scope, progress: Default::default(), lookups: Rounds::new() });
        let (commands, inbox) = mpsc::unbounded_channel();
        let _ = hand_over.send(Supervisor { shared: shared.clone(), inbox, loaded, disk, bulk });
        Ok(Self { shared, commands, runtime: handle, thread: Arc::new(Mutex::new(Some(thread))) })
    }

    /// The client that the mirror uses, for other requests.
    pub fn client(&self) -> &Client {
        &self.shared.client
    }

    /// Changes what is mirrored. It returns once the state has the new settings, and each kind that is new
    /// or needs other fields has been listed or has failed.
    pub async fn reconfigure(&self, scope: Scope) {
        let (reply, lists) = oneshot::channel();
        let _ = self.commands.send(Command::Reconfigure(Box::new(scope), reply));
        for (kind, ticket) in lists.await.unwrap_or_default() {
            // A failure is in the kind's health, and the follower goes on trying.
            let _ = self.shared.progress(kind).listed(ticket).await;
        }
    }

    /// Asks the API server, in a call that begins after this one does and that others may share.
    ///
    /// The changes are for laying over a snapshot; the mirror is left to its watches. A Namespace or
    /// PriorityClass that does not exist comes back as its deletion.
    pub async fn look_up(&self, lookup: Lookup, within: Duration) -> Result<Vec<Change>, ApiError> {
        let (answer, first) = self.shared.lookups.join(&lookup);
        if first {
            let (shared, scope) = (self.shared.clone(), self.shared.scope());
            self.runtime.spawn(async move {
                shared
                    .lookups
                    .serve(&lookup, || lookup.ask(&shared.client, scope.kinds, &scope.settings))
                    .await;
            });
        }
        timeout(within, answer).await.ok().and_then(Result::ok).unwrap_or(Err(ApiError::TimedOut))
    }

    /// Waits until the version of a kind's last event or whole list is at least `version`, and tells
    /// whether that came in time. Bookmarks do not count. A snapshot taken afterwards shows it.
    pub async fn wait_for_version(&self, kind: Kind, version: u64, within: Duration) -> bool {
        timeout(within, self.shared.progress(kind).reached(version)).await.is_ok()
    }

    /// Whether the kind is in scope.
    pub fn mirrors(&self, kind: Kind) -> bool {
        self.shared.scope().kinds.contains(kind)
    }

    /// A snapshot that shows a kind exactly as it was at the version given with it, and that is known to
    /// be of this cluster. It waits for a list or a resumption that is under way.
    pub async fn whole_copy(&self, kind: Kind, within: Duration) -> Result<(Arc<State>, u64), ApiError> {
        let writer = &self.shared.writer;
        let mut announcements = self.shared.progress(kind).announcements();
        if let Some(copy) = writer.whole_copy(kind).filter(|(state, _)| state.health(kind).is_fresh()) {
            return Ok(copy);
        }
        // This cuts the follower's pause short, and its failure gives the cause.
        if matches!(writer.snapshot().health(kind).phase, Phase::Retrying | Phase::Off) {
            self.relist(kind, within).await?;
        }
        let announced = async {
            loop {
                // The sender is ours, so the channel cannot close.
                let _ = announcements.changed().await;
                if let Some(copy) = writer.whole_copy(kind) {
                    return copy;
                }
            }
        };
        timeout(within, announced).await.map_err(|_| ApiError::TimedOut)
    }

    /// Lists a kind again, consistently, and returns the list's version once the state shows all of it.
    ///
    /// The list begins after this call does, and others may share it. Its version is 0 if the kind's
    /// definition is not installed.
    pub async fn relist(&self, kind: Kind, within: Duration) -> Result<u64, ApiError> {
        if !self.mirrors(kind) {
            return Err(ApiError::Invalid(format!("{} are not mirrored", kind.plural())));
        }
        let progress = self.shared.progress(kind);
        timeout(within, progress.listed(progress.request_list())).await.unwrap_or(Err(ApiError::TimedOut))
    }

    /// Stops watching, writes what is pending and releases the store. It blocks until that is done.
    pub fn shut_down(&self) {
        let _ = self.commands.send(Command::Stop);
        let _ = self.thread.lock().take().map(JoinHandle::join);
    }
}
