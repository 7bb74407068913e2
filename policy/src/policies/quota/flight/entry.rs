//! One allowed write, as the Lease lists it.

use std::fmt;
use std::sync::Arc;

use berthd_model::records::{Annotation, Quota};
use berthd_model::{Key, Name, Quantity, ResourceList};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Mirrored;
use crate::policies::quota::{Action, Pending, Write};

/// Tells one answer from another, even to the very same request. It is always as long, so that the size
/// of an entry is known before it has one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EntryId(Name);

impl From<u64> for EntryId {
    fn from(random: u64) -> Self {
        Self(format!("{random:016x}").into())
    }
}

impl Default for EntryId {
    fn default() -> Self {
        0.into()
    }
}

/// A write that was allowed. Clones share it.
#[derive(Clone, Debug)]
pub struct Entry(Arc<Prepared>);

#[derive(Debug)]
struct Prepared {
    listed: Listed,
    key: Key,
    /// `listed.leaves`, in the form that rules read.
    quota: Option<Quota>,
    bytes: usize,
}

#[derive(Debug, Serialize, Deserialize)]
struct Listed {
    id: EntryId,
    namespace: Name,
    name: Name,
    #[serde(flatten)]
    basis: Basis,
    /// Absent for a deletion.
    #[serde(skip_serializing_if = "Option::is_none")]
    leaves: Option<Shape>,
}

/// What ties a write to one moment in its object's life.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Basis {
    /// It creates the object with this uid.
    Uid(Name),
    /// It lands only on the object at this resourceVersion.
    Replaces(u64),
}

/// What the rules read of a quota other than the one being written.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Shape {
    parent: Name,
    is_parent: bool,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    tree: Name,
    min: ResourceList,
    max_keys: Vec<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    namespaces: Vec<Name>,
}

impl Shape {
    fn of(quota: &Quota) -> Self {
        Self {
            parent: quota.parent.clone(),
            is_parent: quota.is_parent,
            tree: quota.tree.clone(),
            min: quota.min.clone(),
            max_keys: quota.max.keys().cloned().collect(),
            namespaces: quota.bound_namespaces().to_vec(),
        }
    }

    fn quota(&self) -> Quota {
        Quota {
            parent: self.parent.clone(),
            is_parent: self.is_parent,
            tree: self.tree.clone(),
            min: self.min.clone(),
            max: self.max_keys.iter().map(|key| (key.clone(), Quantity::default())).collect(),
            namespaces: Annotation::Value(self.namespaces.clone()),
            ..Quota::default()
        }
    }
}

impl Entry {
    /// The entry for a write, unless that changes nothing.
    pub(super) fn of(write: &Write, id: EntryId) -> Option<Self> {
        let basis = match &write.action {
            _ if write.dry_run => return None,
            // It waits for its finalizers already. The namespace controller asks again and again.
            Action::Delete { old } if old.terminating => return None,
            Action::Create { new } => Basis::Uid(new.uid.clone()),
            Action::Update { .. } | Action::Delete { .. } => Basis::Replaces(write.old_version()),
        };
        let Key { namespace, name } = write.key.clone();
        Some(Self::new(Listed { id, namespace, name, basis, leaves: write.action.proposed().map(Shape::of) }))
    }

    fn new(listed: Listed) -> Self {
        Self(Arc::new(Prepared {
            key: Key { namespace: listed.namespace.clone(), name: listed.name.clone() },
            quota: listed.leaves.as_ref().map(Shape::quota),
            bytes: serde_json::to_vec(&listed).expect("keys are strings").len(),
            listed,
        }))
    }

    pub fn id(&self) -> &EntryId {
        &self.0.listed.id
    }

    /// The quota that it writes.
    pub fn key(&self) -> &Key {
        &self.0.key
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.bytes
    }

    pub(super) fn pending(&self) -> Pending<'_> {
        Pending { key: &self.0.key, quota: self.0.quota.as_ref() }
    }

    /// Whether the mirror shows all that will ever come of the write, be that nothing.
    pub(super) fn is_settled(&self, mirror: &Mirrored) -> bool {
        let held = mirror.state.tables().quotas.get(self.key());
        match &self.0.listed.basis {
            Basis::Uid(uid) => held.is_some_and(|quota| quota.uid == *uid),
            // A mirror that is behind does not hold that version either, but only not yet.
            Basis::Replaces(version) => {
                mirror.version >= *version
                    && held.is_none_or(|quota| quota.resource_version.parse() != Ok(*version))
            }
        }
    }
}

/// `update of "team-a/web" (entry 00c0ffee00c0ffee)`
impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match (&self.0.listed.basis, &self.0.quota) {
            (Basis::Uid(_), _) => "creation",
            (Basis::Replaces(_), Some(_)) => "update",
            (Basis::Replaces(_), None) => "deletion",
        };
        write!(out, "{what} of {:?} (entry {})", self.key().to_string(), self.id().0.escape_debug())
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.listed.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Listed::deserialize(deserializer).map(Self::new)
    }
}
