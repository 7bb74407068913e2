//! What all records have in common, and the changes that carry them.

use std::fmt;
use std::hash::Hash;
use std::ops::Deref;

use internment::ArcIntern;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

use crate::json::{Misread, ReadError};
use crate::{Body, Json, Kind, Name, Record, Settings, StringMap};

/// An object's identity within its kind. The namespace of a cluster-scoped object is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub namespace: Name,
    pub name: Name,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// The key of an object of `kind`. One that names no namespace is in `default`, as with kubectl.
    pub fn read(kind: Kind, object: &Json<'_>) -> Result<Self, ReadError> {
        let read = || -> Result<Self, Misread> {
            let metadata = object.field("metadata")?;
            let namespace = match metadata.field("namespace")?.text()? {
                _ if !kind.namespaced() => "",
                "" => "default",
                namespace => namespace,
            };
            Ok(Self::new(namespace, metadata.field("name")?.text()?))
        };
        match read() {
            Ok(key) if key.name.is_empty() => {
                Err(ReadError { path: "metadata.name".into(), cause: "missing".into() })
            }
            key => key.map_err(|misread| misread.within(object)),
        }
    }
}

/// `namespace/name`, or the name alone.
impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.namespace.is_empty() {
            write!(out, "{}/", self.namespace)?;
        }
        out.write_str(&self.name)
    }
}

/// A value that all equal values share, as the labels of a ReplicaSet's pods do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interned<T: Eq + Hash + Send + Sync + 'static>(ArcIntern<T>);

impl<T: Eq + Hash + Send + Sync> From<T> for Interned<T> {
    fn from(value: T) -> Self {
        Self(ArcIntern::new(value))
    }
}

impl<T: Eq + Hash + Send + Sync> Deref for Interned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Eq + Hash + Send + Sync + Serialize> Serialize for Interned<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        T::serialize(self, serializer)
    }
}

impl<'de, T: Eq + Hash + Send + Sync + Deserialize<'de>> Deserialize<'de> for Interned<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self::from)
    }
}

/// The few fields that berthd keeps of one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object<T> {
    pub key: Key,
    pub labels: Interned<StringMap>,
    pub body: T,
}

impl<T: Body> Object<T> {
    pub(crate) fn read(key: Key, object: &Json<'_>, settings: &Settings) -> Result<Self, Misread> {
        let labels = T::labels(&key, object.dig(&["metadata", "labels"])?.string_map()?);
        Ok(Self { key, labels: labels.into(), body: T::read(object, settings)? })
    }

    /// The flat form that the query API serves.
    pub fn item(&self) -> Item<'_, T> {
        Item { name: &self.key.name, namespace: &self.key.namespace, labels: &self.labels, body: &self.body }
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.body
    }
}

/// An [`Object`] as people read it.
#[derive(Serialize, ToSchema)]
pub struct Item<'o, T> {
    name: &'o str,
    /// Absent for a cluster-scoped object.
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'o str,
    labels: &'o StringMap,
    #[serde(flatten)]
    body: &'o T,
}

/// What berthd holds for one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    Record(Record),
    /// Why the object could not be read. It takes no part in any decision.
    Unreadable(String),
}

/// An object was written or, with no entry, deleted.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub kind: Kind,
    pub key: Key,
    pub entry: Option<Entry>,
}

impl Change {
    /// The change that writes `object`. Only an object without a usable name is an error.
    pub fn read(kind: Kind, object: &Json<'_>, settings: &Settings) -> Result<Self, ReadError> {
        let key = Key::read(kind, object)?;
        let entry = match Record::read(kind, key.clone(), object, settings) {
            Ok(record) => Entry::Record(record),
            Err(misread) => Entry::Unreadable(misread.within(object).to_string()),
        };
        Ok(Self { kind, key, entry: Some(entry) })
    }

    /// The change that writes a manifest; `None` if berthd does not read its kind.
    pub fn of_manifest(manifest: &Json<'_>, settings: &Settings) -> Result<Option<Self>, ReadError> {
        let kind = Kind::of_manifest(manifest.get("apiVersion").str(), manifest.get("kind").str());
        kind.map(|kind| Self::read(kind, manifest, settings)).transpose()
    }

    pub fn delete(kind: Kind, key: Key) -> Self {
        Self { kind, key, entry: None }
    }
}

impl From<Record> for Change {
    fn from(record: Record) -> Self {
        Self { kind: record.kind(), key: record.key().clone(), entry: Some(Entry::Record(record)) }
    }
}
