//! The thread that owns the store: it loads it, writes to it, and gets it back when it is lost.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use berthd_model::{Change, Kind, Phase, StoreHealth, StoreMode};
use berthd_store::{Checkpoint, DataDir, Error, Loader, Store};
use tokio::sync::oneshot;
use tracing::{info, warn};

use super::{Pending, Writer, health_at};
use crate::pace::Pace;

/// How long changes gather before they are written together.
const GATHER: Duration = Duration::from_millis(300);

/// How often checkpoints are stored while no entry changes. The stored last contact lags by this much.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// How soon a store that cannot be used is tried again.
const RETRY: Duration = Duration::from_secs(1);

/// The disk thread. Dropping it writes what is pending and releases the store.
pub(crate) struct Disk {
    writer: Arc<Writer>,
    thread: Option<JoinHandle<()>>,
}

impl Disk {
    /// Loads the kinds that are stored under these `projections` into the mirror, then says so on `loaded`.
    pub fn start(
        writer: Arc<Writer>,
        path: PathBuf,
        projections: BTreeMap<Kind, String>,
        loaded: oneshot::Sender<()>,
    ) -> std::io::Result<Self> {
        let mut keeper =
            Keeper { writer: writer.clone(), path, custody: Custody::None, notice: None, retry: RETRY };
        keeper.report(StoreMode::Memory, None);
        let thread = std::thread::Builder::new().name("store".into()).spawn(move || {
            keeper.load(projections);
            let _ = loaded.send(());
            berthd_api::give_way();
            keeper.run();
        })?;
        Ok(Self { writer, thread: Some(thread) })
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.writer.journal.lock().closing = true;
        self.writer.work.notify_one();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// How much of the data folder we have. Without a store, berthd serves from memory.
enum Custody {
    /// The folder is another process's, or its store cannot be opened. Both are tried again.
    None,
    /// Changes are written. The store must close before the lock is released.
    Open(Store, DataDir),
    /// A write failed. What was stored stays for a restart, until there is room to start over.
    Failed(DataDir),
}

struct Keeper {
    writer: Arc<Writer>,
    path: PathBuf,
    custody: Custody,
    /// Why the store was rebuilt. It is reported for as long as the process runs.
    notice: Option<String>,
    retry: Duration,
}

impl Keeper {
    fn load(&mut self, projections: BTreeMap<Kind, String>) {
        let writer = self.writer.clone();
        let mut loader = Restorer { writer: &writer, projections, loaded: Vec::new() };
        self.open(&mut loader);
        let trusted = matches!(self.custody, Custody::Open(..)) && self.notice.is_none();
        for (kind, checkpoint) in loader.loaded {
            if trusted {
                writer.set_health(kind, |health| *health = health_at(&checkpoint, Phase::Syncing));
                let pending =
                    Pending { checkpoint: Some(checkpoint), changes: Some(Vec::new()), disowned: false };
                writer.journal.lock().kinds.insert(kind, pending);
            } else {
                writer.forget(kind, Phase::Syncing);
            }
        }
    }

    fn run(&mut self) {
        loop {
            let closing = self.wait();
            match std::mem::replace(&mut self.custody, Custody::None) {
                Custody::None if !closing => self.open(&mut KeepAll),
                Custody::Failed(dir) if !closing => match dir.start_over() {
                    Ok(store) => self.adopt(store, dir),
                    Err(error) => self.lose(Custody::Failed(dir), &error),
                },
                other => self.custody = other,
            }
            self.write();
            if closing {
                return;
            }
        }
    }

    /// Returns when there may be something to do, and tells whether it is for the last time.
    fn wait(&self) -> bool {
        let (work, mut journal) = (&self.writer.work, self.writer.journal.lock());
        if matches!(self.custody, Custody::Open(..)) {
            work.wait_while_for(&mut journal, |journal| !journal.urgent && !journal.closing, HEARTBEAT);
            work.wait_while_for(&mut journal, |journal| journal.urgent && !journal.closing, GATHER);
        } else {
            work.wait_while_for(&mut journal, |journal| !journal.closing, self.retry);
        }
        journal.closing
    }

    fn open(&mut self, loader: &mut impl Loader) {
        match DataDir::lock(&self.path).and_then(|dir| Ok((dir.open(loader)?, dir))) {
            Ok((opened, dir)) => {
                if let Some(why) = opened.set_aside {
                    warn!(reason = why, "rebuilding the store from the cluster");
                    self.notice = Some(why);
                }
                self.adopt(opened.store, dir);
            }
            Err(error) => self.lose(Custody::None, &error),
        }
    }

    fn adopt(&mut self, mut store: Store, dir: DataDir) {
        let mut pace = Pace::default();
        store.pace_by(move || pace.step());
        info!(path = ?self.path, "the store is open");
        self.custody = Custody::Open(store, dir);
        self.report(StoreMode::Durable, self.notice.clone());
    }

    fn lose(&mut self, custody: Custody, error: &Error) {
        self.custody = custody;
        // Trying a lock costs nothing; trying a bad disk does.
        self.retry = if matches!(error, Error::Locked(_)) { RETRY } else { (self.retry * 2).min(RETRY * 30) };
        self.writer.journal.lock().kinds.values_mut().for_each(|pending| pending.changes = None);
        let reason = Some(error.to_string());
        if self.writer.snapshot().store_health().error != reason {
            warn!(reason, "serving from memory until the store can be used");
            self.report(StoreMode::Memory, reason);
        }
    }

    fn write(&mut self) {
        let Custody::Open(store, _) = &mut self.custody else { return };
        match write_pending(&self.writer, store) {
            Ok(false) => {}
            Ok(true) => {
                self.retry = RETRY;
                self.report(StoreMode::Durable, self.notice.clone());
            }
            Err(error) => {
                if let Custody::Open(store, dir) = std::mem::replace(&mut self.custody, Custody::None) {
                    store.abandon();
                    self.lose(Custody::Failed(dir), &error);
                }
            }
        }
    }

    fn report(&self, mode: StoreMode, error: Option<String>) {
        let health =
            StoreHealth { mode, path: Some(self.path.display().to_string()), bytes: size(&self.path), error };
        self.writer.update(|state| *state.store_health_mut() = health);
    }
}

/// Brings the store up to the journal, and tells whether that took a write.
fn write_pending(writer: &Writer, store: &mut Store) -> Result<bool, Error> {
    let (mut due, mut removed) = (Vec::new(), false);
    let mut journal = writer.journal.lock();
    journal.urgent = false;
    let state = writer.snapshot();
    for kind in Kind::ALL {
        let Some(pending) = journal.kinds.get_mut(&kind) else { continue };
        if std::mem::take(&mut pending.disowned) {
            removed |= store.remove(kind);
        }
        let Some(checkpoint) = &pending.checkpoint else { continue };
        let changes =
            pending.changes.replace(Vec::new()).filter(|_| store.can_append(kind, state.tables().len(kind)));
        if !changes.as_ref().is_some_and(Vec::is_empty) || store.checkpoint(kind) != Some(checkpoint) {
            due.push((kind, changes, checkpoint.clone()));
        }
    }
    drop(journal);
    if due.is_empty() && !removed {
        return Ok(false);
    }
    // While a snapshot lives, each change of the mirror copies what it touches.
    let state = due.iter().any(|(_, changes, _)| changes.is_none()).then_some(state);
    for (kind, changes, checkpoint) in due {
        match (changes, &state) {
            (None, Some(state)) => store.replace(kind, state, checkpoint)?,
            (changes, _) => store.append(kind, changes.unwrap_or_default(), checkpoint)?,
        }
    }
    drop(state);
    store.commit().map(|()| true)
}

fn size(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    entries.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()).sum()
}

/// Loads a store into the mirror. No kind counts as loaded until all of the store has passed its checks.
struct Restorer<'w> {
    writer: &'w Writer,
    projections: BTreeMap<Kind, String>,
    loaded: Vec<(Kind, Checkpoint)>,
}

impl Loader for Restorer<'_> {
    fn wants(&mut self, kind: Kind, checkpoint: &Checkpoint) -> bool {
        let wanted = self.projections.get(&kind) == Some(&checkpoint.projection);
        self.loaded.extend(wanted.then(|| (kind, checkpoint.clone())));
        wanted
    }

    fn load(&mut self, changes: Vec<Change>) {
        self.writer.update(|state| changes.into_iter().for_each(|change| _ = state.apply(change)));
    }
}

/// For a store that opens late, when memory is ahead of it: each kind stays until memory's replaces it.
struct KeepAll;

impl Loader for KeepAll {
    fn wants(&mut self, _: Kind, _: &Checkpoint) -> bool {
        true
    }

    fn load(&mut self, _: Vec<Change>) {}
}
