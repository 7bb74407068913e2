//! Koordinator's two classifications of a pod.

use std::fmt;

use berthd_model::Json;

pub(super) const QOS_LABEL: &str = "koordinator.sh/qosClass";
pub(super) const CLASS_LABEL: &str = "koordinator.sh/priority-class";
pub(super) const PRIORITY_LABEL: &str = "koordinator.sh/priority";

pub(super) fn label<'j, 'a>(pod: &'j Json<'a>, key: &str) -> &'j Json<'a> {
    pod.at(&["metadata", "labels", key])
}

/// How koordlet treats a pod on its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qos {
    None,
    Lse,
    Lsr,
    Ls,
    Be,
    System,
}

impl Qos {
    /// What the pod's label says.
    pub fn of(pod: &Json<'_>) -> Self {
        let label = label(pod, QOS_LABEL).str();
        let known = [Self::Lse, Self::Lsr, Self::Ls, Self::Be, Self::System];
        known.into_iter().find(|qos| qos.name() == label).unwrap_or(Self::None)
    }

    fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Lse => "LSE",
            Self::Lsr => "LSR",
            Self::Ls => "LS",
            Self::Be => "BE",
            Self::System => "SYSTEM",
        }
    }
}

impl fmt::Display for Qos {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// A pod's band of priority, which decides what resources it runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    None,
    Prod,
    Mid,
    Batch,
    Free,
}

impl Class {
    /// What the pod's label says or, without one, its `spec.priority`.
    pub fn declared(pod: &Json<'_>) -> Self {
        let label = label(pod, CLASS_LABEL);
        if !label.is_absent() {
            let known = [Self::Prod, Self::Mid, Self::Batch, Self::Free];
            return known.into_iter().find(|class| class.name() == label.str()).unwrap_or(Self::None);
        }
        match pod.at(&["spec", "priority"]).as_i64() {
            Some(9000..=9999) => Self::Prod,
            Some(7000..=7999) => Self::Mid,
            Some(5000..=5999) => Self::Batch,
            Some(3000..=3999) => Self::Free,
            _ => Self::None,
        }
    }

    /// The declared class, or else the one that follows from Koordinator's QoS or from Kubernetes'.
    pub fn effective(pod: &Json<'_>) -> Self {
        match (Self::declared(pod), Qos::of(pod)) {
            (Self::None, Qos::Be) => Self::Batch,
            (Self::None, Qos::None) if is_best_effort(pod) => Self::Batch,
            (Self::None, _) => Self::Prod,
            (declared, _) => declared,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Prod => "koord-prod",
            Self::Mid => "koord-mid",
            Self::Batch => "koord-batch",
            Self::Free => "koord-free",
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// Whether Kubernetes' own QoS class is `BestEffort`.
pub(super) fn is_best_effort(pod: &Json<'_>) -> bool {
    let asks = |holder: &Json<'_>| {
        let maps = ["requests", "limits"].map(|map| holder.at(&["resources", map]));
        let mut values = maps.into_iter().flat_map(|map| [map.get("cpu"), map.get("memory")]);
        values.any(|value| {
            value.quantity().is_ok_and(|quantity| !quantity.is_zero() && !quantity.is_negative())
        })
    };
    let spec = pod.get("spec");
    match pod.at(&["status", "qosClass"]).str() {
        "" if spec.get("resources").exists() => !asks(spec),
        "" => !["initContainers", "containers"].into_iter().flat_map(|list| spec.get(list).items()).any(asks),
        reported => reported == "BestEffort",
    }
}
