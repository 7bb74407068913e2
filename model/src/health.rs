//! How current the mirror is, kind by kind, and how its store is doing.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;

/// Where the source of one kind stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    /// Read from manifests, which cannot fall behind.
    #[default]
    Files,
    /// Not mirrored, because nothing that is enabled reads it.
    Off,
    /// Listing, or resuming from the store.
    Syncing,
    /// The watch is known to work.
    Watching,
    /// The cluster has no such definition, so there are no such objects.
    NotInstalled,
    /// The last attempt failed; another follows.
    Retrying,
}

/// The state of one kind's copy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Health {
    pub phase: Phase,
    /// The resourceVersion of the last event or whole list.
    pub version: Option<String>,
    /// When the copy was last known to be current. Unset until a whole one has been listed or loaded.
    pub last_contact: Option<Time>,
    /// What last went wrong, until it works again.
    pub error: Option<String>,
}

impl Health {
    /// For how many seconds the copy has been out of touch; `None` if there is no whole copy.
    pub fn age(&self, now: Time) -> Option<u64> {
        match self.phase {
            Phase::Files | Phase::Watching | Phase::NotInstalled => Some(0),
            Phase::Off => None,
            Phase::Syncing | Phase::Retrying => self.last_contact.map(|contact| now.since(contact)),
        }
    }

    /// Whether the copy is known to be current.
    pub fn is_fresh(&self) -> bool {
        matches!(self.phase, Phase::Files | Phase::Watching | Phase::NotInstalled)
    }

    /// Whether start-up has nothing more to wait for: the kind is loaded, unwanted, or has failed.
    pub fn is_settled(&self) -> bool {
        self.phase != Phase::Syncing || self.last_contact.is_some() || self.error.is_some()
    }
}

/// Whether changes reach the disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum StoreMode {
    /// No store was asked for.
    #[default]
    Off,
    /// Changes are written.
    Durable,
    /// The store cannot be used for now, and berthd serves from memory.
    Memory,
}

/// The state of the durable copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoreHealth {
    pub mode: StoreMode,
    pub path: Option<String>,
    /// The size on disk.
    pub bytes: u64,
    /// Why the store is not in use, or why it was rebuilt.
    pub error: Option<String>,
}
