//! The bytes on disk. A change here or in a record needs a step in `berthd-migrations`.

use std::collections::BTreeMap;
use std::io;

use berthd_model::{Change, Entry, Key, Kind, Record, Time};
use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::damaged;

/// The key of the [`Index`]. It sorts before every segment's.
pub(crate) const INDEX_KEY: &[u8] = b"index";

/// etcd holds objects of 1.5 MiB by default, and a record is a part of one.
const MAX_ITEM_BYTES: usize = 16 << 20;

/// Without a limit, a wrong length makes bincode allocate until the process aborts. It counts a number as
/// eight bytes, however few it takes on disk.
const BINCODE: Configuration<LittleEndian, Varint, Limit<{ 8 * MAX_ITEM_BYTES }>> =
    bincode::config::standard().with_limit();

/// The moment of a cluster that a kind's entries show.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The UID of the cluster's `kube-system` Namespace, if it could be read.
    pub cluster: Option<String>,
    /// Names the fields that the records were made with.
    pub projection: String,
    /// The resourceVersion of the last event or whole list; 0 if the kind is not installed.
    pub version: u64,
    /// Where a watch goes on: `version`, or that of a later bookmark.
    pub resume: u64,
    /// When the entries were last known to be current.
    pub contact: Time,
}

/// What the store holds. Writing it is what commits the segments written before it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Index {
    /// By the kind's name, so that adding a kind changes no format.
    pub kinds: BTreeMap<String, (Checkpoint, Log)>,
    pub next_log: u64,
}

/// A run of segments, and the figures that prove it whole.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Log {
    pub id: u64,
    pub segments: u32,
    pub changes: u64,
    /// The sum of the segments' checksums.
    pub checksum: u64,
    /// How often changes were added after the copy that it starts with.
    pub appends: u32,
}

impl Log {
    pub fn empty(id: u64) -> Self {
        Self { id, ..Self::default() }
    }

    /// What the keys of a log's segments start with.
    pub fn prefix(id: u64) -> Vec<u8> {
        [b"log".as_slice(), &id.to_be_bytes()].concat()
    }

    /// The log that a segment's key belongs to.
    pub fn id_in(key: &[u8]) -> Option<u64> {
        key.strip_prefix(b"log")?.first_chunk().copied().map(u64::from_be_bytes)
    }

    /// The key of the segment that comes next.
    pub fn next_key(&self) -> Vec<u8> {
        [Self::prefix(self.id), self.segments.to_be_bytes().into()].concat()
    }

    /// Counts a segment in.
    pub fn add(&mut self, changes: usize, checksum: u32) {
        self.segments += 1;
        self.changes += changes as u64;
        self.checksum = self.checksum.wrapping_add(checksum.into());
    }
}

/// A change as a segment holds it: without its kind, and with its key only once.
#[derive(Serialize, Deserialize)]
pub(crate) enum Stored {
    Record(Record),
    Unreadable(Key, String),
    Deleted(Key),
}

impl Stored {
    pub fn into_change(self, kind: Kind) -> Change {
        match self {
            Self::Record(record) => record.into(),
            Self::Unreadable(key, reason) => Change { kind, key, entry: Some(Entry::Unreadable(reason)) },
            Self::Deleted(key) => Change::delete(kind, key),
        }
    }
}

impl From<Change> for Stored {
    fn from(Change { key, entry, .. }: Change) -> Self {
        match entry {
            Some(Entry::Record(record)) => Self::Record(record),
            Some(Entry::Unreadable(reason)) => Self::Unreadable(key, reason),
            None => Self::Deleted(key),
        }
    }
}

/// Appends an item's encoding to `bytes`.
pub(crate) fn encode(item: &impl Serialize, bytes: &mut Vec<u8>) -> io::Result<()> {
    let size = bincode::serde::encode_into_std_write(item, bytes, BINCODE).map_err(io::Error::other)?;
    if size > MAX_ITEM_BYTES {
        return Err(io::Error::other(format!(
            "a record of {size} bytes is over the limit of {MAX_ITEM_BYTES}"
        )));
    }
    Ok(())
}

/// Takes one item off the front of `bytes`.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &mut &[u8]) -> io::Result<T> {
    let (item, size) = bincode::serde::decode_from_slice(bytes, BINCODE).map_err(damaged)?;
    *bytes = &bytes[size..];
    Ok(item)
}

/// Ends `value` with its checksum, and returns that.
pub(crate) fn seal(key: &[u8], value: &mut Vec<u8>) -> u32 {
    let checksum = checksum(key, value);
    value.extend(checksum.to_le_bytes());
    checksum
}

/// The contents and checksum of a sealed value that is intact.
pub(crate) fn unseal<'a>(key: &[u8], value: &'a [u8]) -> io::Result<(&'a [u8], u32)> {
    let parts = value.split_last_chunk().map(|(contents, sum)| (contents, u32::from_le_bytes(*sum)));
    parts
        .filter(|&(contents, sum)| checksum(key, contents) == sum)
        .ok_or_else(|| damaged("a checksum is wrong"))
}

/// Covers the key too: a damaged sled can return a sound value under the wrong one.
fn checksum(key: &[u8], contents: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(contents);
    hasher.finalize()
}
