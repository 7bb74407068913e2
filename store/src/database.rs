//! sled, with its sharp edges covered.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use berthd_migrations::Pairs;
use sled::IVec;

use crate::error::damaged;

/// A store is read once, in order, so a cache buys nothing. sled's default is 1 GiB.
const CACHE_BYTES: u64 = 256 << 10;

/// An open sled database.
pub(crate) struct Database {
    db: sled::Db,
    operations: u32,
    pub after_write: Box<dyn FnMut() + Send>,
}

impl Database {
    /// Opens or creates the database in `folder`, which only its owner may enter.
    pub fn open(folder: &Path) -> io::Result<Self> {
        create_private(folder)?;
        // Without its timer sled never wakes by itself; every commit flushes.
        let config = sled::Config::new().path(folder).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        // sled's threads keep its own lock for a moment after a database of this process is dropped. Only
        // the text tells that error from others.
        for _ in 0..100 {
            match config.open() {
                Err(error) if error.to_string().contains("could not acquire lock") => {
                    collect_garbage();
                    std::thread::sleep(Duration::from_millis(20));
                }
                opened => return Ok(Self { db: opened?, operations: 0, after_write: Box::new(|| ()) }),
            }
        }
        Err(io::Error::new(io::ErrorKind::WouldBlock, "its database is open in another program"))
    }

    pub fn get(&self, key: &[u8]) -> io::Result<Option<IVec>> {
        Ok(self.db.get(key)?)
    }

    /// The first key from `start` on.
    pub fn first_key_from(&self, start: &[u8]) -> io::Result<Option<IVec>> {
        Ok(self.db.range(start..).keys().next().transpose()?)
    }

    pub fn insert(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        self.db.insert(key, value)?;
        (self.after_write)();
        self.pace();
        Ok(())
    }

    pub fn remove_prefix(&mut self, prefix: &[u8]) -> io::Result<()> {
        for key in self.db.scan_prefix(prefix).keys() {
            self.db.remove(key?)?;
            (self.after_write)();
            self.pace();
        }
        Ok(())
    }

    /// Returns once all writes so far are on disk. After a crash sled holds a prefix of its writes.
    pub fn flush(&self) -> io::Result<()> {
        self.db.flush()?;
        collect_garbage();
        Ok(())
    }

    /// Counts an operation, and now and then frees what the last ones left behind.
    pub fn pace(&mut self) {
        self.operations = self.operations.wrapping_add(1);
        if self.operations.is_multiple_of(32) {
            collect_garbage();
        }
    }
}

/// sled frees old pages by epochs, which a lone writer outruns: memory then grows without bound.
fn collect_garbage() {
    for _ in 0..64 {
        crossbeam_epoch::pin().flush();
    }
}

/// Creates a folder, and any missing parents, for this user alone.
pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Runs `work`, turning a panic into an error: that is how sled reports most damaged files.
pub(crate) fn guarded<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(damaged(format!("sled panicked: {:.200}", text.unwrap_or("no message"))))
    })
}

/// Gives migrations whole databases.
pub(crate) struct WholeDatabases;

impl berthd_migrations::Database for WholeDatabases {
    fn read(&mut self, folder: &Path) -> io::Result<Pairs> {
        guarded(|| {
            let database = Database::open(folder)?;
            database
                .db
                .iter()
                .map(|pair| Ok(pair.map(|(key, value)| (key.to_vec(), value.to_vec()))?))
                .collect()
        })
    }

    fn write(&mut self, folder: &Path, pairs: Pairs) -> io::Result<()> {
        guarded(|| {
            let mut database = Database::open(folder)?;
            pairs.into_iter().try_for_each(|(key, value)| database.insert(&key, &value))?;
            database.flush()
        })
    }
}

#[cfg(test)]
mod tests {
    use berthd_migrations::{Database as _, Step, folder, upgrade};

    use super::*;

    #[test]
    fn a_migration_step_runs_on_sled() {
        let dir = tempfile::tempdir().unwrap();
        let pairs = |value: &[u8]| (0..=255).map(|key| (vec![key], value.to_vec())).collect::<Pairs>();
        WholeDatabases.write(&folder(dir.path(), 1), pairs(b"old")).unwrap();
        let shout: Step =
            |old| Ok(old.into_iter().map(|(key, value)| (key, value.to_ascii_uppercase())).collect());
        upgrade(dir.path(), &[shout], &mut WholeDatabases).unwrap();
        assert_eq!(WholeDatabases.read(&folder(dir.path(), 2)).unwrap(), pairs(b"OLD"));
    }
}
