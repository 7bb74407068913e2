//! Whose pod is whose.
//!
//! Pods are summed in groups that always share an owner: those with one quota label, and the unlabelled
//! ones of a namespace. When a quota or a binding comes or goes, whole groups move and no pod is visited.

use std::sync::Arc;

use imbl::OrdSet;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use utoipa::ToSchema;

use super::ledger::Posting;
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
            stored if stored.is_some() || is_built_in(wanted) => Some(Name::new(wanted)),
            _ => (!self.settings.disable_default_quota).then(|| Name::new_static(DEFAULT)),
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

    /// When a pod stops counting by the clock alone.
    pub(crate) fn deadline(&self, pod: &Pod) -> Option<Time> {
        self.counts_until(pod)?.0.checked_add(1).map(Time)
    }

    /// Takes `old` out and puts `new` in. Most often they are in one group, and only their difference travels.
    pub(crate) fn replace_pod(&mut self, old: Option<&Object<Pod>>, new: Option<&Object<Pod>>, now: Time) {
        self.runtimes.clear();
        match [old, new].map(|pod| pod.map(|pod| (pod, pod.labels.str(keys::NAME)))) {
            [Some((old, was)), Some((new, label))] if was == label => {
                self.charge_group(label, &[(old, Sign::Remove), (new, Sign::Add)], now);
            }
            [old, new] => {
                if let Some((pod, label)) = old {
                    self.charge_group(label, &[(pod, Sign::Remove)], now);
                    self.count_pod(&pod.key.namespace, label, Sign::Remove);
                }
                if let Some((pod, label)) = new {
                    self.count_pod(&pod.key.namespace, label, Sign::Add);
                    self.charge_group(label, &[(pod, Sign::Add)], now);
                }
            }
        }
    }

    /// A group exists while it has pods.
    fn count_pod(&mut self, namespace: &Name, label: &str, sign: Sign) {
        count_in(&mut self.namespaced, namespace, sign, |_| {});
        if !label.is_empty() {
            count_in(&mut self.labelled, label, sign, |group| group.namespaces.count(namespace, sign));
        }
    }

    /// Adds or removes what some versions of one pod are charged, in their group and in its owner.
    fn charge_group(&mut self, label: &str, versions: &[(&Object<Pod>, Sign)], now: Time) {
        let mut usage: SmallVec<(&Name, Usage), 4> = SmallVec::new();
        for (pod, sign) in versions.iter().filter(|(pod, _)| self.counts_until(pod) >= Some(now)) {
            for (resource, &request) in self.terms(pod) {
                let term = sign
                    .of(Usage { request, used: if pod.node.is_empty() { Amount::ZERO } else { request } });
                // Only the first few are searched, to stay linear. Any others are posted term by term.
                match usage.iter_mut().take(4).find(|(known, _)| *known == resource) {
                    Some((_, sum)) => *sum += term,
                    None => usage.push((resource, term)),
                }
            }
        }
        usage.retain(|(_, sum)| *sum != Usage::default());
        let Some((pod, _)) = versions.first().filter(|_| !usage.is_empty()) else { return };
        let namespace = pod.key.namespace.as_str();
        let group =
            if label.is_empty() { self.namespaced.get_mut(namespace) } else { self.labelled.get_mut(label) };
        let sums = &mut Arc::make_mut(group.expect("a pod is counted while it is charged")).sums;
        let was_empty = sums.is_empty();
        usage.iter().for_each(|(resource, term)| sums.update(resource, |sum| *sum += *term));
        if was_empty != sums.is_empty() {
            self.note_stray(namespace, label);
        }
        if let Some(owner) = self.owner(namespace, label) {
            self.post(&owner, usage.into_iter().map(own));
        }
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
                self.post(
                    &owner,
                    group.sums.iter().map(|(resource, usage)| own((resource, sign.of(*usage)))),
                );
            }
        }
    }
}

fn own((resource, own): (&Name, Usage)) -> Posting<'_> {
    Posting { resource, own, children: Flow::default() }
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
