//! The load of each node in the CI pools, and so the node that new pods should avoid.

use std::sync::Arc;

use imbl::OrdMap;

use crate::records::{Activity, Node, Pod};
use crate::tally::Sign;
use crate::{Name, Object, PoolSettings, SharedMap, Time, is_true};

/// What a spot node's load starts at, so that dearer nodes drain first.
const SPOT_BIAS: usize = 100;

/// Load, creation time and name: the least is the node to avoid.
type Rank = (usize, Option<Time>, Name);

/// The nodes that may be drained, by class and in order of load.
#[derive(Clone, Debug, Default)]
pub struct Pools {
    /// By node name. A pod can be seen before its node.
    slots: SharedMap<Name, Slot>,
    ranked: SharedMap<Name, OrdMap<Rank, Arc<Object<Node>>>>,
}

#[derive(Clone, Debug, Default)]
struct Slot {
    /// Active pods with a class.
    pods: usize,
    candidate: Option<Candidate>,
}

#[derive(Clone, Debug)]
struct Candidate {
    node: Arc<Object<Node>>,
    class: Name,
    bias: usize,
}

impl Pools {
    /// The emptiest node of a class that has at least two to choose from.
    pub fn node_to_avoid(&self, class: &str) -> Option<&Object<Node>> {
        let ranked = self.ranked.get(class).filter(|ranked| ranked.len() >= 2)?;
        ranked.get_min().map(|(_, node)| &**node)
    }

    /// How many active pods with a class are bound to the node.
    pub fn pods_on(&self, node: &str) -> usize {
        self.slots.get(node).map_or(0, |slot| slot.pods)
    }

    /// Returns when the pod stops being active by the clock alone.
    pub(crate) fn count_pod(
        &mut self,
        settings: &PoolSettings,
        pod: &Object<Pod>,
        now: Time,
        sign: Sign,
    ) -> Option<Time> {
        if pod.node.is_empty() || pod.labels.get(&settings.class_label).is_none() {
            return None;
        }
        let until = match pod.activity {
            Activity::Active => None,
            Activity::Until(end) if end > now => Some(end),
            Activity::Until(_) | Activity::Over => return None,
        };
        self.update(&pod.node, |slot| sign.count(&mut slot.pods));
        until
    }

    /// Returns when a node that is too young comes of age.
    pub(crate) fn count_node(
        &mut self,
        settings: &PoolSettings,
        node: &Arc<Object<Node>>,
        now: Time,
        sign: Sign,
    ) -> Option<Time> {
        let class = node.labels.get(&settings.class_label)?;
        let annotated = settings.require_annotations.iter().all(|(key, wanted)| {
            node.annotations.get(key).is_some_and(|value| value.to_lowercase() == wanted.to_lowercase())
        });
        let kept =
            is_true(node.labels.str(&settings.keep_key)) || is_true(node.annotations.str(&settings.keep_key));
        if node.unschedulable || !node.ready || !annotated || kept {
            return None;
        }
        let of_age = node.created.map(|created| created.plus(settings.min_age_seconds));
        if of_age.is_some_and(|of_age| of_age > now) {
            return of_age;
        }
        let spot = settings.spot.as_ref().is_some_and(|(label, value)| node.labels.get(label) == Some(value));
        let candidate =
            Candidate { node: node.clone(), class: class.into(), bias: if spot { SPOT_BIAS } else { 0 } };
        self.update(&node.key.name, |slot| slot.candidate = (sign == Sign::Add).then_some(candidate));
        None
    }

    /// Changes a node's slot and moves it to its new rank.
    fn update(&mut self, name: &Name, change: impl FnOnce(&mut Slot)) {
        let slot = self.slots.entry(name.clone()).or_default();
        let rank = |pods: usize, candidate: &Candidate| {
            (pods + candidate.bias, candidate.node.created, name.clone())
        };
        if let Some(candidate) = &slot.candidate
            && let Some(ranked) = self.ranked.get_mut(&candidate.class)
        {
            ranked.remove(&rank(slot.pods, candidate));
            if ranked.is_empty() {
                self.ranked.remove(&candidate.class);
            }
        }
        change(slot);
        if let Some(candidate) = &slot.candidate {
            let ranked = self.ranked.entry(candidate.class.clone()).or_default();
            ranked.insert(rank(slot.pods, candidate), candidate.node.clone());
        } else if slot.pods == 0 {
            self.slots.remove(name);
        }
    }
}
