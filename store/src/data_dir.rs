//! The data folder: its lock, and getting a sound store out of it.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use berthd_migrations as migrations;

use crate::database::{WholeDatabases, create_private, guarded};
use crate::error::{blames_surroundings, damaged};
use crate::{Error, FORMAT, Loader, Store};

/// sled writes while it opens, and corrupts the store if the disk is full then.
const ROOM_TO_OPEN: usize = 2 << 20;

/// After this many starts in a row that ended while opening the store, the store is taken for the cause.
const UNFINISHED_OPENINGS: u64 = 5;

/// A data folder that this process alone holds.
pub struct DataDir {
    path: PathBuf,
    /// Its length counts unfinished openings; setting a length needs no room on the disk.
    lock: File,
}

/// A store that has been read and checked.
pub struct Opened {
    /// The store, ready for writing.
    pub store: Store,
    /// What was wrong with the store that was found, if it was set aside. `store` is then empty, and
    /// whatever the loader was given must be forgotten.
    pub set_aside: Option<String>,
}

impl DataDir {
    /// Creates the folder if need be, and locks it until the value is dropped or the process ends.
    pub fn lock(path: &Path) -> Result<Self, Error> {
        let disk = |source| Error::Disk { folder: path.to_owned(), source };
        create_private(path).map_err(disk)?;
        let lock = open_private(&path.join("lock")).map_err(disk)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.to_owned(), lock }),
            Err(TryLockError::WouldBlock) => Err(Error::Locked(path.to_owned())),
            Err(TryLockError::Error(error)) => Err(disk(error)),
        }
    }

    /// Upgrades the store if it is old, and reads it into `loader`.
    ///
    /// After an error, too, whatever the loader was given must be forgotten.
    pub fn open(&self, loader: &mut impl Loader) -> Result<Opened, Error> {
        self.check_room().map_err(|error| self.disk(error))?;
        let unfinished = self.lock.metadata().map_err(|error| self.disk(error))?.len();
        self.lock.set_len(unfinished + 1).map_err(|error| self.disk(error))?;
        let opened = self.open_or_replace(loader, unfinished);
        self.lock.set_len(0).map_err(|error| self.disk(error))?;
        opened
    }

    /// Replaces a store whose write failed with an empty one, once the disk has room. sled refuses all
    /// writes after a failed one.
    pub fn start_over(&self) -> Result<Store, Error> {
        let folder = migrations::folder(&self.path, FORMAT);
        self.check_room()
            .and_then(|()| remove_if_present(&folder))
            .and_then(|()| guarded(|| Store::open(&folder, &mut ())))
            .map_err(|error| self.disk(error))
    }

    fn open_or_replace(&self, loader: &mut impl Loader, unfinished: u64) -> Result<Opened, Error> {
        let current = migrations::folder(&self.path, FORMAT);
        let (folder, error) = match migrations::upgrade(&self.path, migrations::STEPS, &mut WholeDatabases) {
            Err(newer @ migrations::Error::Newer { .. }) => return Err(Error::Newer(newer)),
            Err(migrations::Error::Failed { folder, source }) => (folder, source),
            // An allocation that fails ends the process, and no guard catches that.
            Ok(()) if unfinished >= UNFINISHED_OPENINGS && current.exists() => {
                (current, damaged(format!("{unfinished} starts in a row ended while reading it")))
            }
            Ok(()) => match guarded(|| Store::open(&current, loader)) {
                Ok(store) => return Ok(Opened { store, set_aside: None }),
                Err(error) => (current, error),
            },
        };
        if blames_surroundings(&error) || folder == self.path {
            return Err(self.disk(error));
        }
        // Only the latest is kept, so that a bad disk does not fill up with them.
        let aside = self.path.join("damaged");
        remove_if_present(&aside)
            .and_then(|()| fs::rename(&folder, &aside))
            .map_err(|error| self.disk(error))?;
        let why = format!("{} was damaged and is now {}: {error}", folder.display(), aside.display());
        Ok(Opened { store: self.start_over()?, set_aside: Some(why) })
    }

    fn check_room(&self) -> io::Result<()> {
        let probe = self.path.join("probe");
        let mut file = open_private(&probe)?;
        fs::remove_file(probe)?;
        (0..ROOM_TO_OPEN >> 16).try_for_each(|_| file.write_all(&[0xff; 1 << 16]))
    }

    fn disk(&self, source: io::Error) -> Error {
        Error::Disk { folder: self.path.clone(), source }
    }
}

impl Drop for DataDir {
    /// Closing is not enough: a child that is being started shares the file, and with it the lock.
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}

fn open_private(path: &Path) -> io::Result<File> {
    File::options().create(true).write(true).truncate(false).mode(0o600).open(path)
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
