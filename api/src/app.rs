//! What every handler shares.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use axum::Json;
use berthd_model::{Change, Mirror, State};
use berthd_policy::policies::quota;
use berthd_policy::{Config, Context, Miss};
use tokio::sync::Semaphore;

use crate::configuration::Configuration;
use crate::freshness::Marked;
use crate::metrics::Requests;
use crate::{Access, ApiError, Limits, Troubles};

/// Long queries that run at once. Others wait their turn.
const QUERY_THREADS: usize = 2;

/// From now on the calling thread gets a tenth of a core that admission wants too.
pub fn give_way() {
    // On Linux this lowers the priority of the calling thread alone. Elsewhere it would be the process's.
    if cfg!(target_os = "linux") {
        rustix::process::setpriority_process(None, 10).ok();
    }
}

/// What the API server can add to the mirror. A daemon on files has none.
#[async_trait]
pub trait Live: Send + Sync {
    /// Asks for what the mirror lacks, in a call that begins after this one does.
    async fn look_up(&self, miss: &Miss) -> Result<Vec<Change>, ApiError>;

    /// Has the last word on a quota write, which the mirror alone cannot decide while others are in flight.
    async fn admit_quota(
        &self,
        settings: &quota::Settings,
        write: quota::Write,
    ) -> Result<quota::Verdict, ApiError>;
}

/// The mirror, the configuration in force, and the way to the cluster.
pub struct App {
    pub(crate) mirror: Mirror,
    pub(crate) configuration: Configuration,
    pub(crate) live: Option<Arc<dyn Live>>,
    pub(crate) limits: Limits,
    /// One permit a byte.
    pub(crate) body_budget: Arc<Semaphore>,
    pub(crate) requests: Requests,
    /// One permit a stream.
    pub(crate) watches: Arc<Semaphore>,
    query_threads: Arc<Semaphore>,
    draining: AtomicBool,
    pub(crate) access: Access,
    troubles: Troubles,
    pub(crate) recent: crate::recent::Recent,
}

impl App {
    pub fn new(mirror: Mirror, config: Config, live: Option<Arc<dyn Live>>, limits: Limits) -> Arc<Self> {
        Arc::new(Self {
            mirror,
            configuration: Configuration::new(config),
            live,
            limits,
            body_budget: Arc::new(Semaphore::new(limits.bytes_in_flight)),
            requests: Requests::new(),
            watches: Arc::new(Semaphore::new(limits.watches)),
            query_threads: Arc::new(Semaphore::new(QUERY_THREADS)),
            draining: AtomicBool::new(false),
            access: Access::default(),
            troubles: Troubles::default(),
            recent: Default::default(),
        })
    }

    pub fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    /// What callers of the TLS port must show.
    pub fn access(&self) -> &Access {
        &self.access
    }

    /// Where background work says what is wrong.
    pub fn troubles(&self) -> &Troubles {
        &self.troubles
    }

    /// From now on `/readyz` fails, and each answer closes its connection so that clients move elsewhere.
    pub fn drain(&self) {
        self.draining.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.draining.load(Ordering::Relaxed)
    }

    /// Like [`Self::offload`], for work that runs the policies as the webhooks would.
    pub(crate) async fn consult<T: Send + 'static>(
        &self,
        work: impl FnOnce(Context<'_>) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<Json<Marked<T>>, ApiError> {
        let (config, home) = (self.config(), self.access.home().map(str::to_owned));
        self.offload(move |state| {
            let answer = work(Context { home: home.as_deref(), ..Context::new(&config, state, 0) })?;
            Ok(Json(Marked::new(answer, state, &config.kinds().iter().collect::<Vec<_>>())))
        })
        .await
    }

    /// Runs work that grows with the cluster on a snapshot, away from the threads that admit.
    pub(crate) async fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce(&State) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let turn = self.query_threads.clone().acquire_owned().await;
        let state = self.mirror.snapshot();
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            give_way();
            work(&state)
        });
        done.await.unwrap_or_else(|_| Err(ApiError::panicked()))
    }

    /// Runs `attempt` on a snapshot that suits `config`. For as long as it misses objects that have not been
    /// asked for yet, asks the API server and runs it again with the answers laid over the snapshot.
    pub(crate) async fn resolve<T>(
        &self,
        config: &Config,
        attempt: impl Fn(&State) -> Result<T, ApiError>,
        misses: impl Fn(&T) -> &[Miss],
    ) -> Result<T, ApiError> {
        let mut state = self.state_for(config);
        let mut asked: Vec<Miss> = Vec::new();
        loop {
            let outcome = attempt(&state)?;
            let Some((live, miss)) =
                self.live.as_ref().zip(misses(&outcome).iter().find(|miss| !asked.contains(miss)))
            else {
                return Ok(outcome);
            };
            let miss = miss.clone();
            drop(outcome);
            for change in live.look_up(&miss).await? {
                Arc::make_mut(&mut state).apply(change);
            }
            asked.push(miss);
        }
    }
}
