//! Reading and writing the kinds' logs.

use std::io;
use std::path::{Path, PathBuf};

use berthd_model::{Change, Kind, State};

use crate::database::{Database, guarded};
use crate::error::damaged;
use crate::format::{INDEX_KEY, Index, Log, Stored, decode, encode, seal, unseal};
use crate::{Checkpoint, Error};

/// A segment is closed once it has this size. sled rewrites pages of 16 values and keeps 256 of them in
/// memory whatever its cache size, so larger ones cost more than they save.
const SEGMENT_BYTES: usize = 1024;

/// Takes a store's contents while it opens.
pub trait Loader {
    /// Whether to load this kind. One that is not wanted is dropped from the store unread.
    fn wants(&mut self, kind: Kind, checkpoint: &Checkpoint) -> bool;
    /// Takes a few changes. Applying all of them in order gives the stored entries.
    fn load(&mut self, changes: Vec<Change>);
}

/// Wants nothing.
impl Loader for () {
    fn wants(&mut self, _: Kind, _: &Checkpoint) -> bool {
        false
    }

    fn load(&mut self, _: Vec<Change>) {}
}

/// An open store. Writes take effect together, at [`Store::commit`]. After an error it must be abandoned.
pub struct Store {
    database: Database,
    index: Index,
    folder: PathBuf,
}

impl Store {
    pub(crate) fn open(folder: &Path, loader: &mut impl Loader) -> io::Result<Self> {
        let existed = folder.join("db").exists();
        let database = Database::open(folder)?;
        let mut stored: Index = match database.get(INDEX_KEY)? {
            Some(value) => decode(&mut unseal(INDEX_KEY, &value)?.0)?,
            None if existed => return Err(damaged("it has no index")),
            None => Index::default(),
        };
        let index = Index { next_log: stored.next_log, ..Index::default() };
        let mut store = Self { database, index, folder: folder.to_owned() };
        for kind in Kind::ALL {
            let Some((name, (checkpoint, log))) = stored.kinds.remove_entry(kind.kind()) else { continue };
            if loader.wants(kind, &checkpoint) {
                store.read(kind, log, loader)?;
                store.index.kinds.insert(name, (checkpoint, log));
            }
        }
        store.write_index()?;
        Ok(store)
    }

    /// Has `step` called after each kilobyte or so that is written or removed, so that it can slow the work down.
    pub fn pace_by(&mut self, step: impl FnMut() + Send + 'static) {
        self.database.after_write = Box::new(step);
    }

    /// Where a kind's stored entries stand, if there are any.
    pub fn checkpoint(&self, kind: Kind) -> Option<&Checkpoint> {
        self.index.kinds.get(kind.kind()).map(|(checkpoint, _)| checkpoint)
    }

    /// Whether changes may be appended to a kind that now has `entries` entries. If not, it is not stored
    /// or its log has grown long, and [`Store::replace`] is due.
    pub fn can_append(&self, kind: Kind, entries: usize) -> bool {
        self.index.kinds.get(kind.kind()).is_some_and(|(_, log)| {
            // A trickle of changes makes many short segments, and each costs as much as a few changes.
            let cost = log.changes + 3 * u64::from(log.appends);
            cost <= 1000 + entries as u64 * 3 / 2
        })
    }

    /// Adds the changes that lead from a stored kind's checkpoint to a new one.
    pub fn append(&mut self, kind: Kind, changes: Vec<Change>, checkpoint: Checkpoint) -> Result<(), Error> {
        self.write(|store| {
            let (_, log) = store.index.kinds.get(kind.kind()).ok_or(io::ErrorKind::NotFound)?;
            let log = Log { appends: log.appends + u32::from(!changes.is_empty()), ..*log };
            store.extend(kind, log, changes.into_iter().map(Stored::from), checkpoint)
        })
    }

    /// Stores all entries that `state` has of a kind, in place of those it had.
    pub fn replace(&mut self, kind: Kind, state: &State, checkpoint: Checkpoint) -> Result<(), Error> {
        let log = Log::empty(self.index.next_log);
        self.index.next_log += 1;
        let unreadable =
            state.unreadable(kind).map(|(key, reason)| Stored::Unreadable(key.clone(), reason.into()));
        let entries = state.records(kind).map(Stored::Record).chain(unreadable);
        self.write(|store| store.extend(kind, log, entries, checkpoint))
    }

    /// Forgets a kind, and tells whether it was stored.
    pub fn remove(&mut self, kind: Kind) -> bool {
        self.index.kinds.remove(kind.kind()).is_some()
    }

    /// Closes a store whose write failed. sled tries to flush as it goes, and may panic again.
    pub fn abandon(self) {
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(self)));
    }

    /// Makes the writes since the last commit durable, all or none.
    pub fn commit(&mut self) -> Result<(), Error> {
        self.write(Self::write_index)
    }

    fn write(&mut self, work: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<(), Error> {
        guarded(|| work(self)).map_err(|source| Error::Disk { folder: self.folder.clone(), source })
    }

    fn read(&mut self, kind: Kind, expected: Log, loader: &mut impl Loader) -> io::Result<()> {
        let mut found = Log { appends: expected.appends, ..Log::empty(expected.id) };
        while found.segments < expected.segments {
            let key = found.next_key();
            let value = self.database.get(&key)?.ok_or_else(|| damaged("a segment is missing"))?;
            let (mut bytes, checksum) = unseal(&key, &value)?;
            let mut changes = Vec::new();
            while !bytes.is_empty() {
                changes.push(decode::<Stored>(&mut bytes)?.into_change(kind));
            }
            found.add(changes.len(), checksum);
            loader.load(changes);
            self.database.pace();
        }
        if found != expected {
            return Err(damaged(format!("its {} entries are not those that its index lists", kind.kind())));
        }
        Ok(())
    }

    fn extend(
        &mut self,
        kind: Kind,
        mut log: Log,
        changes: impl Iterator<Item = Stored>,
        checkpoint: Checkpoint,
    ) -> io::Result<()> {
        let mut changes = changes.peekable();
        let (mut segment, mut count) = (Vec::new(), 0);
        while let Some(change) = changes.next() {
            encode(&change, &mut segment)?;
            count += 1;
            if segment.len() >= SEGMENT_BYTES || changes.peek().is_none() {
                let key = log.next_key();
                log.add(std::mem::take(&mut count), seal(&key, &mut segment));
                self.database.insert(&key, &segment)?;
                segment.clear();
            }
        }
        self.index.kinds.insert(kind.kind().to_owned(), (checkpoint, log));
        Ok(())
    }

    fn write_index(&mut self) -> io::Result<()> {
        let mut value = Vec::new();
        encode(&self.index, &mut value)?;
        seal(INDEX_KEY, &mut value);
        self.database.insert(INDEX_KEY, &value)?;
        self.database.flush()?;
        self.remove_unlisted_logs()
    }

    /// Removes the logs that were replaced, and any that a killed process left unfinished.
    fn remove_unlisted_logs(&mut self) -> io::Result<()> {
        let mut from = 0;
        while let Some(key) = self.database.first_key_from(&Log::prefix(from))? {
            let id = Log::id_in(&key).filter(|id| (from..u64::MAX).contains(id));
            let id = id.ok_or_else(|| damaged("it holds a key that berthd did not write"))?;
            if !self.index.kinds.values().any(|(_, log)| log.id == id) {
                self.database.remove_prefix(&Log::prefix(id))?;
            }
            from = id + 1;
        }
        Ok(())
    }
}
