//! The mirrored kinds. A new one is a record type and a line in the table at the end of this file.

use std::fmt;
use std::ops::Bound;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::{RefOr, Schema};

use crate::json::Misread;
use crate::object::Item;
use crate::records::*;
use crate::{Json, Key, Object, Settings, StringMap};

/// The records of one kind, in order of key.
pub type Table<T> = imbl::OrdMap<Key, Arc<Object<T>>>;

/// What a record holds besides its key and labels.
pub trait Body: Sized + Clone + PartialEq {
    fn read(object: &Json<'_>, settings: &Settings) -> Result<Self, Misread>;

    /// The labels that the API server would store for an object written with these.
    fn labels(_key: &Key, written: StringMap) -> StringMap {
        written
    }

    /// What is wrong with an object that could be read all the same.
    fn flaws(&self) -> Vec<String> {
        Vec::new()
    }
}

struct Names {
    group: &'static str,
    version: &'static str,
    kind: &'static str,
    plural: &'static str,
    route: &'static str,
    namespaced: bool,
}

// `$kind` is a `tt` because utoipa does not see a `literal` in `serde(rename)`.
macro_rules! kinds {
    ($($type:ident, $table:ident: $group:literal $version:literal $kind:tt $plural:literal, $route:literal, $namespaced:literal;)+) => {
        /// A kind of object that berthd can mirror.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        pub enum Kind { $(#[serde(rename = $kind)] $type),+ }

        impl Kind {
            pub const ALL: [Self; [$($kind),+].len()] = [$(Self::$type),+];

            /// The schemas of its record's body and of all that refers to, by name. The body's is first.
            pub fn schemas(self) -> Vec<(String, RefOr<Schema>)> {
                match self { $(Self::$type => crate::schema::with_parts::<$type>()),+ }
            }

            fn names(self) -> &'static Names {
                match self {
                    $(Self::$type => &Names {
                        group: $group, version: $version, kind: $kind, plural: $plural, route: $route,
                        namespaced: $namespaced,
                    }),+
                }
            }
        }

        /// A record of any kind.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Record { $($type(Arc<Object<$type>>)),+ }

        impl Record {
            pub fn read(kind: Kind, key: Key, object: &Json<'_>, settings: &Settings) -> Result<Self, Misread> {
                Ok(match kind { $(Kind::$type => Self::$type(Arc::new(Object::read(key, object, settings)?))),+ })
            }

            pub fn kind(&self) -> Kind {
                match self { $(Self::$type(_) => Kind::$type),+ }
            }

            pub fn key(&self) -> &Key {
                match self { $(Self::$type(object) => &object.key),+ }
            }

            pub fn labels(&self) -> &StringMap {
                match self { $(Self::$type(object) => &object.labels),+ }
            }

            /// What is wrong with the object, though it could be read.
            pub fn flaws(&self) -> Vec<String> {
                match self { $(Self::$type(object) => object.flaws()),+ }
            }

            /// The flat form that the query API serves.
            pub fn item(&self) -> impl Serialize {
                #[derive(Serialize)]
                #[serde(untagged)]
                enum Any<'o> { $($type(Item<'o, $type>)),+ }
                match self { $(Self::$type(object) => Any::$type(object.item())),+ }
            }
        }

        /// Every record, by kind.
        #[derive(Clone, Debug, Default)]
        pub struct Tables { $(pub $table: Table<$type>),+ }

        impl Tables {
            pub fn len(&self, kind: Kind) -> usize {
                match kind { $(Kind::$type => self.$table.len()),+ }
            }

            pub fn get(&self, kind: Kind, key: &Key) -> Option<Record> {
                match kind { $(Kind::$type => self.$table.get(key).cloned().map(Record::$type)),+ }
            }

            /// The records of `kind` in order of key, from `start` on.
            pub fn range(&self, kind: Kind, start: Bound<Key>) -> Box<dyn Iterator<Item = Record> + '_> {
                let range = (start, Bound::Unbounded);
                match kind {
                    $(Kind::$type => Box::new(self.$table.range(range).map(|(_, object)| Record::$type(object.clone())))),+
                }
            }

            pub(crate) fn insert(&mut self, record: Record) -> Option<Record> {
                match record {
                    $(Record::$type(object) => self.$table.insert(object.key.clone(), object).map(Record::$type)),+
                }
            }

            pub(crate) fn remove(&mut self, kind: Kind, key: &Key) -> Option<Record> {
                match kind { $(Kind::$type => self.$table.remove(key).map(Record::$type)),+ }
            }
        }
    };
}

impl Kind {
    /// The API group; empty for the core one.
    pub fn group(self) -> &'static str {
        self.names().group
    }

    /// The version that berthd asks the API server for.
    pub fn version(self) -> &'static str {
        self.names().version
    }

    /// The `kind` of a manifest.
    pub fn kind(self) -> &'static str {
        self.names().kind
    }

    /// The resource's name on the API server.
    pub fn plural(self) -> &'static str {
        self.names().plural
    }

    /// The resource's name in berthd's query API.
    pub fn route(self) -> &'static str {
        self.names().route
    }

    pub fn namespaced(self) -> bool {
        self.names().namespaced
    }

    /// The kind of a manifest. Any version will do: the fields that berthd reads are the same in all.
    pub fn of_manifest(api_version: &str, kind: &str) -> Option<Self> {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        Self::ALL.into_iter().find(|known| known.kind() == kind && known.group() == group)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.kind())
    }
}

/// A set of kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KindSet(u32);

impl KindSet {
    pub fn with(self, kind: Kind) -> Self {
        Self(self.0 | 1 << kind as u32)
    }

    pub fn contains(self, kind: Kind) -> bool {
        self == self.with(kind)
    }

    pub fn iter(self) -> impl Iterator<Item = Kind> {
        Kind::ALL.into_iter().filter(move |kind| self.contains(*kind))
    }
}

impl FromIterator<Kind> for KindSet {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        kinds.into_iter().fold(Self::default(), Self::with)
    }
}

// Type, table: group, version, kind, plural; query route; namespaced. The store numbers kinds by this order.
kinds! {
    Namespace, namespaces: "" "v1" "Namespace" "namespaces", "namespaces", false;
    Profile, profiles: "config.koordinator.sh" "v1alpha1" "ClusterColocationProfile" "clustercolocationprofiles", "profiles", false;
    PriorityClass, priority_classes: "scheduling.k8s.io" "v1" "PriorityClass" "priorityclasses", "priorityclasses", false;
    Hpa, hpas: "autoscaling" "v2" "HorizontalPodAutoscaler" "horizontalpodautoscalers", "hpas", true;
    Hvpa, hvpas: "autoscaling.k8s.io" "v1alpha1" "Hvpa" "hvpas", "hvpas", true;
    HostedControlPlane, hosted_control_planes: "hypershift.openshift.io" "v1beta1" "HostedControlPlane" "hostedcontrolplanes", "hostedcontrolplanes", true;
    Quota, quotas: "scheduling.sigs.k8s.io" "v1alpha1" "ElasticQuota" "elasticquotas", "quotas", true;
    QuotaProfile, quota_profiles: "quota.koordinator.sh" "v1alpha1" "ElasticQuotaProfile" "elasticquotaprofiles", "quotaprofiles", true;
    Node, nodes: "" "v1" "Node" "nodes", "nodes", false;
    Pod, pods: "" "v1" "Pod" "pods", "pods", true;
    ResourceQuota, resource_quotas: "" "v1" "ResourceQuota" "resourcequotas", "resourcequotas", true;
}
