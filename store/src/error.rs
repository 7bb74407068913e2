//! What can go wrong with a store.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

/// Why a store cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Another process holds the data folder.
    #[error("another process is using {}", .0.display())]
    Locked(PathBuf),
    /// A later release wrote the store. It has not been touched.
    #[error("{0}; run the later release again, or remove that folder")]
    Newer(berthd_migrations::Error),
    /// The disk is full, read-only, forbidden or failing.
    #[error("cannot use {}: {source}", folder.display())]
    Disk { folder: PathBuf, source: io::Error },
}

/// An error that blames a store's contents.
pub(crate) fn damaged(why: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why.to_string())
}

/// Whether an error of opening is the fault of the surroundings, so that a sound store may lie behind it.
pub(crate) fn blames_surroundings(error: &io::Error) -> bool {
    // ENFILE and EMFILE have no `ErrorKind`.
    const OUT_OF_DESCRIPTORS: [i32; 2] = [23, 24];
    matches!(
        error.kind(),
        ErrorKind::PermissionDenied
            | ErrorKind::ReadOnlyFilesystem
            | ErrorKind::StorageFull
            | ErrorKind::QuotaExceeded
            | ErrorKind::FileTooLarge
            | ErrorKind::OutOfMemory
            | ErrorKind::WouldBlock
    ) || error.raw_os_error().is_some_and(|code| OUT_OF_DESCRIPTORS.contains(&code))
}
