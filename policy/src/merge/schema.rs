//! Which of a pod's lists merge, and by what.

use berthd_model::Json;
use berthd_model::json::Value;

/// How two lists combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// The patch's list replaces the pod's.
    Atomic,
    /// The union of scalars.
    Union,
    /// Objects, matched by this field.
    Keyed(&'static str),
}

/// What tells a list's elements apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Id<'j> {
    Text(&'j str),
    Number(&'j str),
    Flag(bool),
    /// No scalar.
    Missing,
}

impl Strategy {
    pub fn id<'j>(self, element: &'j Json<'_>) -> Id<'j> {
        let scalar = if let Self::Keyed(key) = self { element.get(key) } else { element };
        match scalar.value() {
            Value::String(text) => Id::Text(text),
            Value::Number(text) => Id::Number(text),
            Value::Bool(flag) => Id::Flag(*flag),
            _ => Id::Missing,
        }
    }

    pub fn ids<'j, 'a: 'j>(
        self,
        list: impl IntoIterator<Item = &'j Json<'a>>,
    ) -> impl Iterator<Item = Id<'j>> {
        list.into_iter().map(move |element| self.id(element))
    }
}

/// A field that is, or leads to, a list that merges.
pub struct Field {
    name: &'static str,
    pub strategy: Strategy,
    /// Of the object, or of each of the list's elements.
    members: &'static [Field],
}

impl Field {
    pub fn member(&self, name: &str) -> &'static Self {
        const OTHER: &Field = &object("", &[]);
        self.members.iter().find(|field| field.name == name).unwrap_or(OTHER)
    }
}

const fn object(name: &'static str, members: &'static [Field]) -> Field {
    Field { name, strategy: Strategy::Atomic, members }
}

const fn keyed(name: &'static str, key: &'static str, members: &'static [Field]) -> Field {
    Field { name, strategy: Strategy::Keyed(key), members }
}

pub const POD: Field = object("", &[METADATA, object("spec", SPEC), object("status", STATUS)]);

const METADATA: Field = object(
    "metadata",
    &[
        keyed("ownerReferences", "uid", &[]),
        Field { name: "finalizers", strategy: Strategy::Union, members: &[] },
    ],
);

const SPEC: &[Field] = &[
    keyed("containers", "name", CONTAINER),
    keyed("initContainers", "name", CONTAINER),
    keyed("ephemeralContainers", "name", CONTAINER),
    keyed("volumes", "name", &[object("ephemeral", &[object("volumeClaimTemplate", &[METADATA])])]),
    keyed("resourceClaims", "name", &[]),
    keyed("imagePullSecrets", "name", &[]),
    keyed("schedulingGates", "name", &[]),
    keyed("hostAliases", "ip", &[]),
    keyed("topologySpreadConstraints", "topologyKey", &[]),
];

const CONTAINER: &[Field] = &[
    keyed("env", "name", &[]),
    keyed("ports", "containerPort", &[]),
    keyed("volumeMounts", "mountPath", &[]),
    keyed("volumeDevices", "devicePath", &[]),
];

// Container statuses are left out: those lists are atomic, so no merge reaches the lists inside them.
const STATUS: &[Field] = &[
    keyed("conditions", "type", &[]),
    keyed("hostIPs", "ip", &[]),
    keyed("podIPs", "ip", &[]),
    keyed("resourceClaimStatuses", "name", &[]),
];
