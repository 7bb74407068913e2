//! What several policies do to a pod's spec, whether it is a pod's own or a workload's template.

use berthd_model::{Json, object};

use crate::document::{Document, Path};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// Where a `PodSpec` is.
#[derive(Clone, Copy, Debug)]
pub struct PodSpec(Path<'static>);

impl PodSpec {
    pub const OF_POD: Self = Self(Path::SPEC);
    pub const OF_TEMPLATE: Self = Self(Path::SPEC.key("template").key("spec"));

    pub const fn key(self, key: &str) -> Path<'_> {
        self.0.key(key)
    }

    /// The init containers, then the containers.
    pub fn all_containers(self, doc: &Document<'_>) -> impl Iterator<Item = Path<'static>> + use<> {
        doc.items(self.key("initContainers")).chain(doc.items(self.key("containers")))
    }

    /// One list of `affinity`, such as `("nodeAffinity", PREFERRED)`.
    pub const fn affinity(self, kind: &'static str, strength: &'static str) -> Path<'static> {
        self.key("affinity").key(kind).key(strength)
    }

    /// The required node terms. They are alternatives, so a constraint must go into each.
    pub const fn node_terms(self) -> Path<'static> {
        self.affinity("nodeAffinity", REQUIRED).key("nodeSelectorTerms")
    }

    /// Calls `constrain` with the `matchExpressions` of each required node term that `takes`. A pod without
    /// terms gets one.
    pub fn constrain_nodes<'a>(
        self,
        doc: &mut Document<'a>,
        takes: impl Fn(&Json<'a>) -> bool,
        mut constrain: impl FnMut(&mut Document<'a>, Path<'a>),
    ) {
        let terms = self.node_terms();
        let count = doc.get(terms).items().len();
        for term in (0..count.max(1)).map(|index| terms.index(index)) {
            if count == 0 || takes(doc.get(term)) {
                constrain(doc, term.key("matchExpressions"));
            }
        }
    }
}

/// A `NodeSelectorRequirement`.
pub fn expression<'a, V: Into<Json<'a>>>(
    key: &'a str,
    operator: &'a str,
    values: impl IntoIterator<Item = V>,
) -> Json<'a> {
    let values = Some(Json::array(values)).filter(|values| !values.items().is_empty());
    object! { "key": key, "operator": operator, "values": values }
}

/// A `PreferredSchedulingTerm` for the nodes whose label `key` is `value`.
pub fn node_preference<'a>(weight: i64, key: &'a str, value: &'a str) -> Json<'a> {
    let preference = object! { "matchExpressions": Json::array([expression(key, "In", [value])]) };
    object! { "weight": weight, "preference": preference }
}
