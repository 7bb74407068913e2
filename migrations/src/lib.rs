//! The store's format versions and the steps between them.
//!
//! ```text
//! store-v1 ──step──> store-v2.partial ──rename──> store-v2, and store-v1 is removed
//! ```
//!
//! A store's format is in its folder's name, so it is known before any file is opened. A step never
//! changes its input, and its output counts only once it is renamed: a kill at any moment leaves one whole
//! store, and the next start goes on from it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// Every key and value of a store.
pub type Pairs = BTreeMap<Vec<u8>, Vec<u8>>;

/// Turns the contents of one format into those of the next, or says what is wrong with them.
///
/// A step decodes with its own frozen copies of the old records, because the model's types move on.
pub type Step = fn(Pairs) -> Result<Pairs, String>;

/// The step from format 1 to 2, then from 2 to 3, and so on. Adding one makes a new format.
pub const STEPS: &[Step] = &[];

/// The format that this build reads and writes.
pub const FORMAT: u32 = format_after(STEPS);

const PREFIX: &str = "store-v";

/// Reads and writes the database in a folder.
pub trait Database {
    /// Everything in the database at `folder`.
    fn read(&mut self, folder: &Path) -> io::Result<Pairs>;
    /// Makes a database of `pairs` at `folder`, and returns once it is on disk.
    fn write(&mut self, folder: &Path, pairs: Pairs) -> io::Result<()>;
}

/// Why a store could not be brought to the current format.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A later release wrote it. It has not been touched.
    #[error("{} has format {found}, and this berthd reads formats up to {known}", folder.display())]
    Newer { folder: PathBuf, found: u32, known: u32 },
    /// Reading, converting or writing failed. A step's complaint is of the kind `InvalidData`.
    #[error("cannot upgrade {}: {source}", folder.display())]
    Failed { folder: PathBuf, source: io::Error },
}

/// The folder of the store in `format`.
pub fn folder(data_dir: &Path, format: u32) -> PathBuf {
    data_dir.join(format!("{PREFIX}{format}"))
}

/// Runs the `steps` that the store in `data_dir` still needs. No store at all needs none.
pub fn upgrade(data_dir: &Path, steps: &[Step], database: &mut impl Database) -> Result<(), Error> {
    let failed = |folder: PathBuf| move |source| Error::Failed { folder, source };
    let mut formats = formats_in(data_dir).map_err(failed(data_dir.to_owned()))?;
    let Some(found) = formats.pop() else { return Ok(()) };
    let known = format_after(steps);
    if found > known {
        return Err(Error::Newer { folder: folder(data_dir, found), found, known });
    }
    for superseded in formats.into_iter().map(|format| folder(data_dir, format)) {
        fs::remove_dir_all(&superseded).map_err(failed(superseded))?;
    }
    for format in found..known {
        let (old, new) = (folder(data_dir, format), folder(data_dir, format + 1));
        run(steps[format as usize - 1], data_dir, &old, &new, database).map_err(failed(old))?;
    }
    Ok(())
}

const fn format_after(steps: &[Step]) -> u32 {
    steps.len() as u32 + 1
}

/// The formats of the whole stores in `data_dir`, oldest first.
fn formats_in(data_dir: &Path) -> io::Result<Vec<u32>> {
    let mut formats = Vec::new();
    for entry in fs::read_dir(data_dir)? {
        let name = entry?.file_name();
        let format = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.parse().ok());
        formats.extend(format.filter(|&format: &u32| format > 0));
    }
    formats.sort_unstable();
    Ok(formats)
}

fn run(step: Step, data_dir: &Path, old: &Path, new: &Path, database: &mut impl Database) -> io::Result<()> {
    let partial = new.with_extension("partial");
    if partial.exists() {
        fs::remove_dir_all(&partial)?;
    }
    let pairs = step(database.read(old)?).map_err(|why| io::Error::new(io::ErrorKind::InvalidData, why))?;
    database.write(&partial, pairs)?;
    fs::rename(&partial, new)?;
    // The rename must be on disk before the only other copy goes.
    File::open(data_dir)?.sync_all()?;
    fs::remove_dir_all(old)
}

#[cfg(test)]
mod tests;
