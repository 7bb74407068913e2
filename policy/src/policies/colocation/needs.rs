//! The requests that the policy needs to see.

use berthd_model::{Kind, KindSet};

use super::class::{CLASS_LABEL, PRIORITY_LABEL, QOS_LABEL};
use super::{Settings, extended_spec, validation};
use crate::webhook::condition::{Condition, annotation, label};
use crate::webhook::{Need, Subject};

/// Whether the resource `name` is a batch one or one of Koordinator's GPUs.
const IS_SPECIAL: &str = "name.startsWith('kubernetes.io/batch-') || name.startsWith('koordinator.sh/gpu')";

pub fn of(settings: &Settings, absent: KindSet) -> Vec<Need> {
    // A profile may be created at any moment, and select any pod.
    let mutated = Condition::any([
        Condition::Always.provided(!absent.contains(Kind::Profile)),
        annotation(extended_spec::ANNOTATION).exists(),
        has_special_resources("containers"),
    ]);
    let may_contradict_itself = Condition::any([
        label(QOS_LABEL).exists(),
        annotation(validation::RESERVE_POD).exists(),
        has_special_resources("containers"),
        has_special_resources("initContainers"),
        Condition::Cel(format!("object.spec.?overhead.orValue({{}}).exists(name, {IS_SPECIAL})")),
    ]);
    let changed = Condition::any([
        label(QOS_LABEL).changes(),
        label(CLASS_LABEL).changes(),
        label(PRIORITY_LABEL).changes().provided(!settings.skip_validating_priority),
        annotation(validation::RESERVE_POD).changes(),
        // Before `pods/resize`, a plain update resized a pod.
        label(QOS_LABEL).exists().and(Condition::changes("spec.containers.map(c, c.?resources)")),
    ]);
    vec![
        Need::new(Subject::NewPods, mutated),
        Need::new(Subject::MutatedPods, may_contradict_itself),
        Need::new(Subject::PodUpdates, changed),
    ]
}

fn has_special_resources(list: &str) -> Condition {
    let [requests, limits] = ["requests", "limits"]
        .map(|map| format!("c.?resources.?{map}.orValue({{}}).exists(name, {IS_SPECIAL})"));
    Condition::Cel(format!("object.?spec.?{list}.orValue([]).exists(c, {requests} || {limits})"))
}
