//! Keeps one kind current: the list and watch protocol.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use berthd_model::{Change, Kind, Phase, Settings};
use berthd_store::Checkpoint;
use futures::FutureExt;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{debug, info, warn};

use super::backoff::Backoff;
use super::list::{List, collection_path, is_not_installed, present_version, read_identity, read_object};
use super::progress::Ticket;
use super::{Action, ApiError, Client, Events, Shared};
use crate::pace::Pace;
use crate::writer::{BATCH, now};

const CHECK_DEADLINE: Duration = Duration::from_secs(10);

/// A watch from too old a version is accepted first and refused a moment later, so the answer alone is no
/// sign that it works.
const PROBATION: Duration = Duration::from_millis(500);

/// The longest pause after a failure, and between two looks for a missing definition.
const MAX_PAUSE: Duration = Duration::from_secs(5);

/// Pods and Nodes are most of the work, and no decision waits for them to arrive.
pub(super) fn is_bulk(kind: Kind) -> bool {
    matches!(kind, Kind::Pod | Kind::Node)
}

/// What a follower does next.
enum Step {
    /// Makes sure that the copy belongs to this cluster and is not ahead of it. A watch would tell
    /// neither: from a version in the future it answers 200 and stays silent. Every interruption leads
    /// here, since whatever answers afterwards may be another cluster or a restored etcd.
    Resume(Checkpoint),
    /// Lists, upserting page by page, then deletes what the list lacked. No entry goes before the last
    /// page is in. A failure starts it over.
    List,
    /// Watches for one period. Then it watches again from where it got to; 410 leads to a list.
    Watch(Checkpoint),
    /// The definition is not installed. Asks now and then, and lists once it is.
    AwaitDefinition(Checkpoint),
    /// Pauses, for longer after each failure in a row. Then it resumes if the copy is still whole.
    BackOff { relist: bool },
}

pub(super) struct Follower {
    shared: Arc<Shared>,
    client: Client,
    kind: Kind,
    settings: Arc<Settings>,
    backoff: Backoff,
    pace: Option<Pace>,
    /// The latest request for a relist that the present attempt can answer.
    ticket: Ticket,
}

impl Follower {
    pub fn new(shared: Arc<Shared>, client: Client, kind: Kind, settings: Arc<Settings>) -> Self {
        Self {
            shared,
            client,
            kind,
            settings,
            backoff: Backoff::new(),
            pace: is_bulk(kind).then(Pace::default),
            ticket: Ticket::default(),
        }
    }

    pub async fn run(mut self) {
        let mut step = self.resume_or_list();
        loop {
            let attempt = AssertUnwindSafe(self.take(step)).catch_unwind().await;
            let panicked = |_| Err(ApiError::Invalid("berthd panicked; its log has the place".into()));
            step = attempt.unwrap_or_else(panicked).unwrap_or_else(|error| self.recover(error));
        }
    }

    async fn take(&mut self, step: Step) -> Result<Step, ApiError> {
        let shared = self.shared.clone();
        let relist_wanted = shared.progress(self.kind).relist_wanted();
        let interruptible = match step {
            Step::List => return self.list().await,
            Step::Resume(checkpoint) => self.resume(checkpoint).boxed(),
            Step::Watch(checkpoint) => self.watch(checkpoint).boxed(),
            Step::AwaitDefinition(checkpoint) => self.await_definition(checkpoint).boxed(),
            Step::BackOff { relist } => self.back_off(relist).boxed(),
        };
        tokio::select! {
            biased;
            () = relist_wanted => Ok(Step::List),
            next = interruptible => next,
        }
    }

    fn resume_or_list(&self) -> Step {
        let projection = self.settings.projection(self.kind);
        let checkpoint = self.shared.writer.checkpoint(self.kind);
        let usable =
            checkpoint.filter(|checkpoint| checkpoint.projection == projection && checkpoint.version > 0);
        usable.map_or(Step::List, Step::Resume)
    }

    async fn resume(&mut self, checkpoint: Checkpoint) -> Result<Step, ApiError> {
        let cluster = self.identify().await?;
        if cluster.is_none() || cluster != checkpoint.cluster {
            return Ok(Step::List);
        }
        // A `NotOlderThan` list would ask the watch cache, which for a quiet kind is behind any list.
        match present_version(&self.client, self.kind, CHECK_DEADLINE).await {
            Ok(present) if present >= checkpoint.resume => Ok(Step::Watch(checkpoint)),
            Ok(present) => {
                let (kind, ours) = (self.kind, checkpoint.resume);
                warn!(%kind, ours, present, "the cluster is behind our copy, as after a restore of etcd; listing again");
                Ok(Step::List)
            }
            Err(error) if is_not_installed(self.kind, &error) => Ok(Step::List),
            Err(error) => Err(error),
        }
    }

    /// The cluster's identity, unless we may not read it. A copy of another cluster is dropped at once.
    async fn identify(&self) -> Result<Option<String>, ApiError> {
        let (client, writer) = (&self.client, &self.shared.writer);
        let cluster = match client.get::<Value>("/api/v1/namespaces/kube-system", CHECK_DEADLINE).await {
            Ok(namespace) => namespace["metadata"]["uid"].as_str().map(str::to_owned),
            Err(error) if error.code() == Some(403) => None,
            Err(error) => return Err(error),
        };
        let ours = writer.checkpoint(self.kind).and_then(|checkpoint| checkpoint.cluster);
        if ours.is_some() && cluster.is_some() && ours != cluster {
            warn!(kind = %self.kind, "our copy is of another cluster; dropping it");
            writer.forget(self.kind, Phase::Syncing);
            self.shared.progress(self.kind).reach(0);
        }
        Ok(cluster)
    }

    async fn list(&mut self) -> Result<Step, ApiError> {
        let (kind, shared) = (self.kind, self.shared.clone());
        self.ticket = shared.progress(kind).begin_list();
        // With the watch given up, the copy ages until the list is whole.
        shared.writer.set_health(kind, |health| {
            if health.phase == Phase::Watching {
                health.phase = Phase::Syncing;
            }
        });
        let (cluster, contact) = (self.identify().await?, now());

        // Hashes, because a second set of all keys would be the largest thing that a relist allocates.
        let (hasher, mut seen) = (RandomState::new(), HashSet::new());
        let mut list = List::new(&self.client, kind, None, &self.settings).paced(is_bulk(kind));
        let installed = loop {
            match list.page().await {
                Ok(Some(changes)) => {
                    seen.extend(changes.iter().map(|change| hasher.hash_one(&change.key)));
                    self.apply_listed(changes).await;
                }
                Ok(None) => break true,
                Err(error) if is_not_installed(kind, &error) && seen.is_empty() => break false,
                Err(error) => return Err(error),
            }
        };
        let vanished = |key: &_| !seen.contains(&hasher.hash_one(key));
        let deletions = shared
            .writer
            .snapshot()
            .keys(kind)
            .filter(vanished)
            .map(|key| Change::delete(kind, key))
            .collect();
        self.apply_listed(deletions).await;

        let (version, projection) = (list.version, self.settings.projection(kind));
        let checkpoint = Checkpoint { cluster, projection, version, resume: version, contact };
        self.reach(Vec::new(), &checkpoint, if installed { Phase::Watching } else { Phase::NotInstalled });
        shared.progress(kind).end_list(self.ticket, Ok(version));
        info!(%kind, installed, objects = seen.len(), version, "listed");
        Ok(if installed { Step::Watch(checkpoint) } else { Step::AwaitDefinition(checkpoint) })
    }

    async fn apply_listed(&self, mut changes: Vec<Change>) {
        // A relist brings little that is new. The rest needs no lock, and keeps its place in memory.
        let state = self.shared.writer.snapshot();
        changes.retain(move |change| state.entry(change.kind, &change.key) != change.entry);
        for batch in changes.chunks(BATCH) {
            self.shared.writer.apply_listed(self.kind, batch.to_vec());
            tokio::task::yield_now().await;
        }
    }

    async fn watch(&mut self, mut checkpoint: Checkpoint) -> Result<Step, ApiError> {
        let path = collection_path(self.kind, None);
        let mut watch = self.client.watch(&path, Some(checkpoint.resume), self.shared.period()).await?;
        let (answered, probation_ends, mut on_probation) = (now(), Instant::now() + PROBATION, true);
        loop {
            tokio::select! {
                biased;
                events = watch.next() => match events? {
                    Some(events) => self.apply_events(&events, &mut checkpoint).await?,
                    None => break,
                },
                () = sleep_until(probation_ends), if on_probation => {
                    on_probation = false;
                    checkpoint.contact = checkpoint.contact.max(answered);
                    self.reach(Vec::new(), &checkpoint, Phase::Watching);
                }
            }
        }
        if !watch.has_run_its_course() {
            // The API server is shutting down, or the definition has changed or gone.
            self.shared.writer.set_health(self.kind, |health| health.phase = Phase::Syncing);
            return Ok(Step::BackOff { relist: false });
        }
        self.backoff = Backoff::new();
        checkpoint.contact = now();
        self.reach(Vec::new(), &checkpoint, Phase::Watching);
        Ok(Step::Watch(checkpoint))
    }

    async fn apply_events(&mut self, events: &Events, checkpoint: &mut Checkpoint) -> Result<(), ApiError> {
        let (mut events, mut changes) = (events.iter().peekable(), Vec::new());
        while let Some(event) = events.next() {
            let event = event?;
            self.pace.iter_mut().for_each(Pace::step);
            let (change, version) = match event.action {
                Action::Added | Action::Modified => read_object(self.kind, event.object, &self.settings)
                    .map(|(change, version)| (Some(change), version))?,
                Action::Deleted => read_identity(event.object)
                    .map(|(key, version)| (Some(Change::delete(self.kind, key)), version))?,
                Action::Bookmark | Action::Error => (None, read_identity(event.object)?.1),
            };
            checkpoint.resume = checkpoint.resume.max(version);
            if let Some(change) = change {
                checkpoint.version = version;
                changes.push(change);
            }
            if changes.len() == BATCH || !matches!(events.peek(), Some(Ok(_))) {
                checkpoint.contact = now();
                self.reach(std::mem::take(&mut changes), checkpoint, Phase::Watching);
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    async fn await_definition(&mut self, mut checkpoint: Checkpoint) -> Result<Step, ApiError> {
        self.backoff = Backoff::new();
        sleep(self.shared.period().min(MAX_PAUSE)).await;
        match present_version(&self.client, self.kind, CHECK_DEADLINE).await {
            Ok(_) => Ok(Step::List),
            Err(error) if is_not_installed(self.kind, &error) => {
                checkpoint.contact = now();
                self.reach(Vec::new(), &checkpoint, Phase::NotInstalled);
                Ok(Step::AwaitDefinition(checkpoint))
            }
            Err(error) => Err(error),
        }
    }

    async fn back_off(&mut self, relist: bool) -> Result<Step, ApiError> {
        sleep(self.backoff.delay(self.shared.period().min(MAX_PAUSE))).await;
        Ok(if relist { Step::List } else { self.resume_or_list() })
    }

    fn reach(&self, changes: Vec<Change>, checkpoint: &Checkpoint, phase: Phase) {
        if self.shared.writer.snapshot().health(self.kind).error.is_some() {
            info!(kind = %self.kind, "in touch with the API server again");
        }
        self.shared.writer.reach(self.kind, changes, checkpoint, phase);
        self.shared.progress(self.kind).reach(checkpoint.version);
    }

    fn recover(&mut self, error: ApiError) -> Step {
        let (kind, writer) = (self.kind, &self.shared.writer);
        self.shared.progress(kind).end_list(self.ticket, Err(error.clone()));
        if error.code() == Some(410) {
            debug!(%kind, %error, "our version is too old; listing again");
            writer.set_health(kind, |health| health.phase = Phase::Syncing);
            return Step::BackOff { relist: true };
        }
        let reason = Some(error.to_string());
        if writer.snapshot().health(kind).error != reason {
            warn!(%kind, reason, "cannot list or watch; trying again");
        }
        writer.set_health(kind, |health| (health.phase, health.error) = (Phase::Retrying, reason));
        Step::BackOff { relist: false }
    }
}
