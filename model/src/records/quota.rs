use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::json::Misread;
use crate::quota::ROOT;
use crate::{Body, Json, Name, ResourceList, Selector, Settings, Time};

/// The labels and annotations of quotas and their pods.
pub mod keys {
    macro_rules! keys {
        ($($name:ident = $suffix:literal),+) => {
            $(pub const $name: &str = concat!("quota.scheduling.koordinator.sh/", $suffix);)+
        };
    }

    keys! {
        PREFIX = "", PARENT = "parent", IS_PARENT = "is-parent", TREE_ID = "tree-id", IS_ROOT = "is-root",
        ALLOW_FORCE_UPDATE = "allow-force-update", ALLOW_LENT_RESOURCE = "allow-lent-resource",
        IGNORE_DEFAULT_TREE = "ignore-default-tree", SHARED_WEIGHT = "shared-weight",
        TOTAL_RESOURCE = "total-resource", NAMESPACES = "namespaces",
        STRICT_KEYS = "max-strict-check-resource-keys", NAME = "name", PREEMPTIBLE = "preemptible",
        REQUEST = "request", ALLOCATED = "allocated", GUARANTEED = "guaranteed", RUNTIME = "runtime"
    }
}

/// An annotation whose text is JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Annotation<T> {
    /// Missing or empty.
    #[default]
    Absent,
    /// Why the text cannot be read.
    Unreadable(String),
    Value(T),
}

impl<T> Annotation<T> {
    pub fn read(text: &str, read: impl FnOnce(&Json<'_>) -> Result<T, Misread>) -> Self {
        if text.is_empty() {
            return Self::Absent;
        }
        match Json::parse(text) {
            Ok(json) => read(&json)
                .map_or_else(|misread| Self::Unreadable(misread.within(&json).to_string()), Self::Value),
            Err(error) => Self::Unreadable(error.to_string()),
        }
    }

    pub fn value(&self) -> Option<&T> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    /// Says that the annotation `key` is unreadable, if it is.
    pub fn flaw(&self, key: &str) -> Option<String> {
        if let Self::Unreadable(cause) = self {
            Some(format!("annotation {key} is unreadable: {cause}"))
        } else {
            None
        }
    }
}

/// An `ElasticQuota`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Quota {
    #[schema(value_type = String)]
    pub uid: Name,
    #[schema(value_type = String)]
    pub resource_version: Name,
    pub created: Option<Time>,
    pub terminating: bool,
    /// Never empty, but for the root quota itself.
    #[schema(value_type = String)]
    pub parent: Name,
    pub is_parent: bool,
    /// Empty for the default tree.
    #[schema(value_type = String)]
    pub tree: Name,
    /// It heads its tree.
    pub is_root: bool,
    pub allow_force_update: bool,
    /// Others may use the part of its min that it does not.
    pub allow_lent_resource: bool,
    pub ignore_default_tree: bool,
    pub min: ResourceList,
    pub max: ResourceList,
    /// The parts of `spec` that are no quantities, and are left out of min and max.
    pub skipped: Vec<String>,
    pub shared_weight: Annotation<ResourceList>,
    pub total_resource: Annotation<ResourceList>,
    /// The namespaces that it binds, sorted.
    #[schema(value_type = Annotation<Vec<String>>)]
    pub namespaces: Annotation<Vec<Name>>,
    /// The resources whose max must cover what is used.
    #[schema(value_type = Annotation<Vec<String>>)]
    pub strict_keys: Annotation<Vec<Name>>,
    pub reported: Reported,
}

/// The figures that koord-scheduler last wrote to a quota. No decision reads them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reported {
    pub request: Option<ResourceList>,
    pub used: Option<ResourceList>,
    pub allocated: Option<ResourceList>,
    pub guaranteed: Option<ResourceList>,
    pub runtime: Option<ResourceList>,
}

impl Quota {
    /// Reads what admission judges: everything but the scheduler's figures.
    pub fn read_declared(object: &Json<'_>) -> Result<Self, Misread> {
        let metadata = object.field("metadata")?.map()?;
        let (labels, annotations) = (metadata.get("labels").map()?, metadata.get("annotations").map()?);
        let label = |key: &str| labels.get(key).text();
        let resources =
            |key: &str| Ok(Annotation::read(annotations.get(key).text()?, |json| json.resource_list()));
        let names = |key: &str| Ok(Annotation::read(annotations.get(key).text()?, read_names));
        let mut skipped = Vec::new();
        Ok(Self {
            uid: metadata.get("uid").name()?,
            resource_version: metadata.get("resourceVersion").name()?,
            created: metadata.get("creationTimestamp").time()?,
            terminating: metadata.get("deletionTimestamp").exists(),
            parent: match label(keys::PARENT)? {
                _ if metadata.get("name").str() == ROOT => Name::default(),
                "" => Name::new_static(ROOT),
                parent => parent.into(),
            },
            is_parent: label(keys::IS_PARENT)? == "true",
            tree: label(keys::TREE_ID)?.into(),
            is_root: label(keys::IS_ROOT)? == "true",
            allow_force_update: label(keys::ALLOW_FORCE_UPDATE)? == "true",
            allow_lent_resource: label(keys::ALLOW_LENT_RESOURCE)? != "false",
            ignore_default_tree: label(keys::IGNORE_DEFAULT_TREE)? == "true",
            min: read_bound(object, "min", &mut skipped),
            max: read_bound(object, "max", &mut skipped),
            skipped,
            shared_weight: resources(keys::SHARED_WEIGHT)?,
            total_resource: resources(keys::TOTAL_RESOURCE)?,
            namespaces: names(keys::NAMESPACES)?,
            strict_keys: names(keys::STRICT_KEYS)?,
            reported: Reported::default(),
        })
    }

    /// The namespaces whose pods fall to this quota. An unreadable list binds none.
    pub fn bound_namespaces(&self) -> &[Name] {
        self.namespaces.value().map_or(&[], Vec::as_slice)
    }

    /// Its weight when spare capacity is shared.
    pub fn weight(&self) -> &ResourceList {
        self.shared_weight
            .value()
            .filter(|weight| weight.iter().any(|(_, value)| !value.is_zero()))
            .unwrap_or(&self.max)
    }
}

fn read_names(json: &Json<'_>) -> Result<Vec<Name>, Misread> {
    let mut names: Vec<Name> = json.list()?.iter().map(Json::name).collect::<Result<_, _>>()?;
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

fn read_bound(object: &Json<'_>, field: &str, skipped: &mut Vec<String>) -> ResourceList {
    let mut skip = |misread: Misread| skipped.push(misread.within(object).to_string());
    let list = object.dig(&["spec", field]).and_then(Json::map).map_err(&mut skip).unwrap_or(Json::absent());
    let mut bound = Vec::new();
    for (name, value) in list.members() {
        match value.quantity() {
            Ok(quantity) => bound.push((Name::new(name), quantity)),
            Err(misread) => skipped.push(format!("spec.{field}.{name}: {}", misread.within(value))),
        }
    }
    bound.into_iter().collect()
}

impl Body for Quota {
    fn read(object: &Json<'_>, _: &Settings) -> Result<Self, Misread> {
        let annotation = |key: &str| {
            Json::parse(object.at(&["metadata", "annotations", key]).str()).ok()?.resource_list().ok()
        };
        let reported = Reported {
            request: annotation(keys::REQUEST),
            used: Some(object.at(&["status", "used"]))
                .filter(|used| used.exists())
                .and_then(|used| used.resource_list().ok()),
            allocated: annotation(keys::ALLOCATED),
            guaranteed: annotation(keys::GUARANTEED),
            runtime: annotation(keys::RUNTIME),
        };
        Ok(Self { reported, ..Self::read_declared(object)? })
    }

    fn flaws(&self) -> Vec<String> {
        let annotations = [
            self.shared_weight.flaw(keys::SHARED_WEIGHT),
            self.total_resource.flaw(keys::TOTAL_RESOURCE),
            self.namespaces.flaw(keys::NAMESPACES),
            self.strict_keys.flaw(keys::STRICT_KEYS),
        ];
        self.skipped.iter().cloned().chain(annotations.into_iter().flatten()).collect()
    }
}

/// An `ElasticQuotaProfile`: the nodes of the tree that it is labelled with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuotaProfile {
    pub node_selector: Selector,
}

impl Body for QuotaProfile {
    fn read(object: &Json<'_>, _: &Settings) -> Result<Self, Misread> {
        Ok(Self { node_selector: Selector::read(object.dig(&["spec", "nodeSelector"])?)? })
    }
}
