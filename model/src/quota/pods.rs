//! Whose pod is whose.
//!
//! Pods are summed in groups that always share an owner: those with one quota label, and the unlabelled
//! ones of a namespace. When a quota or a binding comes or goes, whole groups move and no pod is visited.

use std::sync::Arc;

use imbl::OrdSet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{DEFAULT, Flow, QuotaTree, ROOT, Usage, is_built_in};
use crate::records::{Pod, PodPhase, keys};
use crate::tally::Sign;
use crate::{Amount, Name, Object, ResourceMap, Resources, SharedMap, Tally, Time};

/// The pods with one quota label, or those of one namespace.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// In any phase.
    pub pods: usize,
    /// For a label: how many of them live in each namespace.
    pub namespaces: Tally,
    pub sums: ResourceMap<Usage>,
}

/// Some groups: by their label, and by their namespace.
#[derive(Clone, Debug, Default)]
pub struct GroupNames {
    pub labels: OrdSet<Name>,
    pub namespaces: OrdSet<Name>,
}

/// Why a pod wants the quota that it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Assignment {
    /// Its label names the quota.
    Label,
    /// The quota has the name of the pod's namespace, and lives there.
    NamespaceName,
    /// The quota binds the pod's namespace.
    Binding,
    /// Nothing else applies.
    Default,
}

/// A group, by its namespace or label, and the quota that it falls to.
pub(super) struct Ownership {
    namespace: Name,
    label: Name,
    owner: Option<Name>,
}

impl QuotaTree {
    /// The quota that a pod asks for, whether or not it exists. `label` is empty if the pod has none.
    pub fn wanted<'t>(&'t self, namespace: &'t str, label: &'t str) -> Option<(&'t str, Assignment)> {
        if !label.is_empty() {
            Some((label, Assignment::Label))
        } else if self.settings.disable_default_quota {
            None
        } else if self.stored(namespace).is_some_and(|quota| quota.key.namespace == namespace) {
            Some((namespace, Assignment::NamespaceName))
        } else if let Some(binder) = self.binders(namespace).first() {
            Some((binder, Assignment::Binding))
        } else {
            Some((DEFAULT, Assignment::Default))
        }
    }

    /// The quota that a pod is charged to.
    pub fn owner(&self, namespace: &str, label: &str) -> Option<Name> {
        let (wanted, _) = self.wanted(namespace, label)?;
        match self.stored(wanted) {
            Some(_) if wanted == ROOT => None,
            Some(quota) => Some(quota.key.name.clone()),
            None if is_built_in(wanted) => Some(Name::new(wanted)),
            None => (!self.settings.disable_default_quota).then(|| Name::new_static(DEFAULT)),
        }
    }

    /// The pods whose label names `quota`.
    pub fn labelled(&self, quota: &str) -> Option<&Group> {
        self.labelled.get(quota).map(Arc::as_ref)
    }

    /// Each quota name that a pod's label gives, with its pods, in no order.
    pub fn labels(&self) -> impl Iterator<Item = (&Name, &Group)> {
        self.labelled.iter().map(|(label, group)| (label, &**group))
    }

    /// The pods of a namespace. All are counted, but the sums are those of the unlabelled.
    pub fn namespaced(&self, namespace: &str) -> Option<&Group> {
        self.namespaced.get(namespace).map(Arc::as_ref)
    }

    /// The groups that are charged something and fall to the default quota. Any other quota names its own.
    pub fn strays(&self) -> &GroupNames {
        &self.strays
    }

    /// To be called when a group changes its owner, or begins or ceases to be charged.
    fn note_stray(&mut self, namespace: &str, label: &str) {
        let group = if label.is_empty() { self.namespaced(namespace) } else { self.labelled(label) };
        let stray = group.is_some_and(|group| !group.sums.is_empty())
            && self.owner(namespace, label).is_some_and(|owner| owner == DEFAULT);
        let GroupNames { labels, namespaces } = &mut self.strays;
        let (set, name) = if label.is_empty() { (namespaces, namespace) } else { (labels, label) };
        if stray {
            set.insert(name.into());
        } else {
            set.remove(name);
        }
    }

    /// The last moment at which a pod is charged; `None` if it never is.
    pub fn counts_until(&self, pod: &Pod) -> Option<Time> {
        match pod.overdue_after {
            _ if matches!(pod.phase, PodPhase::Succeeded | PodPhase::Failed) => None,
            Some(_) if self.settings.immediate_ignore_terminating_pod => None,
            Some(overdue) if self.settings.ignore_terminating_pod => Some(overdue),
            _ => Some(Time(i64::MAX)),
        }
    }

    /// What a pod that counts is charged, before its quota's max masks it.
    pub fn charge(&self, pod: &Pod) -> Resources {
        let mut charge = Resources::new();
        self.terms(pod).for_each(|(resource, amount)| *charge.entry(resource) += *amount);
        charge
    }

    fn terms<'p>(&self, pod: &'p Pod) -> impl Iterator<Item = (&'p Name, &'p Amount)> + Clone + use<'p> {
        let with_overhead = !self.settings.ignore_pod_overhead;
        pod.spec.request.iter().chain(pod.spec.overhead.iter().filter(move |_| with_overhead))
    }

    /// Returns when the pod stops counting by the clock alone.
    pub(crate) fn count_pod(&mut self, pod: &Object<Pod>, now: Time, sign: Sign) -> Option<Time> {
        self.runtimes.clear();
        let (namespace, label) = (&pod.key.namespace, pod.labels.str(keys::NAME));
        let until = self.counts_until(pod).filter(|until| *until >= now);
        let usage = self.terms(pod).filter(|_| until.is_some()).map(|(resource, amount)| {
            (
                resource,
                sign.of(Usage {
                    request: *amount,
                    used: if pod.node.is_empty() { Amount::ZERO } else { *amount },
                }),
            )
        });
        let mut flipped = false;
        let mut sum = |group: &mut Group| {
            let was_empty = group.sums.is_empty();
            usage.clone().for_each(|(resource, usage)| group.sums.update(resource, |sum| *sum += usage));
            flipped = was_empty != group.sums.is_empty();
        };
        if label.is_empty() {
            count_in(&mut self.namespaced, namespace, sign, sum);
        } else {
            count_in(&mut self.namespaced, namespace, sign, |_| {});
            count_in(&mut self.labelled, label, sign, |group| {
                group.namespaces.count(namespace, sign);
                sum(group);
            });
        }
        if flipped {
            self.note_stray(namespace, label);
        }
        if let Some(owner) = until.and_then(|_| self.owner(namespace, label)) {
            usage.for_each(|(resource, usage)| self.post(&owner, resource, usage, Flow::default()));
        }
        until.and_then(|until| until.0.checked_add(1)).map(Time)
    }

    /// The present owners of the groups that a change to `quota`, which binds or bound `namespaces`, may move.
    pub(super) fn owners_around<'n>(
        &self,
        quota: &'n Name,
        namespaces: impl Iterator<Item = &'n Name>,
    ) -> Vec<Ownership> {
        let namespaces: std::collections::BTreeSet<&Name> = namespaces.chain([quota]).collect();
        let groups = namespaces.into_iter().map(|namespace| (namespace.clone(), Name::default()));
        groups
            .chain([(Name::default(), quota.clone())])
            .map(|(namespace, label)| Ownership { owner: self.owner(&namespace, &label), namespace, label })
            .collect()
    }

    /// Moves each of the groups whose owner is now another.
    pub(super) fn reassign(&mut self, before: Vec<Ownership>) {
        for Ownership { namespace, label, owner: old } in before {
            let new = self.owner(&namespace, &label);
            let group =
                if label.is_empty() { self.namespaced.get(&namespace) } else { self.labelled.get(&label) };
            let Some(group) = group.filter(|_| new != old).cloned() else { continue };
            self.note_stray(&namespace, &label);
            for (owner, sign) in [(old, Sign::Remove), (new, Sign::Add)] {
                let Some(owner) = owner else { continue };
                group.sums.iter().for_each(|(resource, usage)| {
                    self.post(&owner, resource, sign.of(*usage), Flow::default())
                });
            }
        }
    }
}

fn count_in(
    groups: &mut SharedMap<Name, Arc<Group>>,
    name: &str,
    sign: Sign,
    change: impl FnOnce(&mut Group),
) {
    let group = match groups.get_mut(name) {
        Some(group) => Arc::make_mut(group),
        None => Arc::make_mut(groups.entry(name.into()).or_default()),
    };
    sign.count(&mut group.pods);
    change(group);
    if group.pods == 0 {
        groups.remove(name);
    }
}
