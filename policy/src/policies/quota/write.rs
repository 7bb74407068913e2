//! One write to one quota, free of the request that carried it.

use berthd_model::json::Misread;
use berthd_model::records::{Quota, keys};
use berthd_model::{Json, Key};

use crate::{Operation, Request};

/// A proposed change to the tree.
#[derive(Clone, Debug)]
pub struct Write {
    pub key: Key,
    pub action: Action,
    pub dry_run: bool,
}

/// What a write does to its quota.
#[derive(Clone, Debug)]
pub enum Action {
    Create { new: Box<Quota> },
    Update { old: Box<Quota>, new: Box<Quota> },
    Delete { old: Box<Quota> },
}

impl Action {
    /// The quota as it would be afterwards.
    pub fn proposed(&self) -> Option<&Quota> {
        match self {
            Self::Create { new } | Self::Update { new, .. } => Some(new),
            Self::Delete { .. } => None,
        }
    }

    /// The quota that the API server holds now, which the mirror may not have yet.
    pub fn old(&self) -> Option<&Quota> {
        match self {
            Self::Update { old, .. } | Self::Delete { old } => Some(old),
            Self::Create { .. } => None,
        }
    }
}

impl Write {
    pub fn create(key: Key, new: Quota) -> Self {
        Self { key, action: Action::Create { new: new.into() }, dry_run: false }
    }

    pub fn update(key: Key, old: Quota, new: Quota) -> Self {
        Self { key, action: Action::Update { old: old.into(), new: new.into() }, dry_run: false }
    }

    pub fn delete(key: Key, old: Quota) -> Self {
        Self { key, action: Action::Delete { old: old.into() }, dry_run: false }
    }

    /// The resourceVersion of the object that it replaces or deletes; 0 if there is none.
    pub fn old_version(&self) -> u64 {
        self.action.old().and_then(|old| old.resource_version.parse().ok()).unwrap_or(0)
    }

    /// The write that `request` asks for, with `object` as mutation left it.
    pub(super) fn read<'a>(request: &Request<'a>, object: &Json<'a>) -> Result<Option<Self>, Misread> {
        let (new, old) = (|| Quota::read_declared(object), || Quota::read_declared(request.old_object));
        // The request itself has no name when a collection is deleted.
        let metadata = if request.writes() { object } else { request.old_object }.field("metadata")?;
        let or = |own, of_request| if str::is_empty(own) { of_request } else { own };
        let key = Key::new(
            or(metadata.field("namespace")?.text()?, request.namespace),
            or(metadata.field("name")?.text()?, request.name),
        );
        let write = match request.operation {
            Operation::Create => Self::create(key, new()?),
            Operation::Update => Self::update(key, old()?, new()?),
            Operation::Delete => Self::delete(key, old()?),
            Operation::Connect => return Ok(None),
        };
        Ok(Some(Self { dry_run: request.dry_run, ..write }))
    }

    /// Whether this is an update that leaves the quota's place and bounds alone, as the scheduler's do.
    pub(super) fn is_light(&self, object: &Json<'_>, old_object: &Json<'_>) -> bool {
        let Action::Update { old, new } = &self.action else { return false };
        (old.min == new.min && old.max == new.max)
            && [keys::PARENT, keys::IS_PARENT, keys::TREE_ID]
                .iter()
                .all(|key| label(object, key) == label(old_object, key))
            && annotation(object, keys::NAMESPACES) == annotation(old_object, keys::NAMESPACES)
    }
}

pub(super) fn label<'j>(object: &'j Json<'_>, key: &str) -> &'j str {
    object.at(&["metadata", "labels", key]).str()
}

pub(super) fn annotation<'j>(object: &'j Json<'_>, key: &str) -> &'j str {
    object.at(&["metadata", "annotations", key]).str()
}
