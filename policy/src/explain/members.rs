//! The pods and children that make up a quota's figures. The tree's groups tell which namespaces hold its
//! pods, so no others are visited.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use berthd_model::quota::{DEFAULT, Group, Link, QuotaTree, Usage};
use berthd_model::records::keys;
use berthd_model::{Amount, Key, Name, ResourceList, Resources, State};
use serde::{Deserialize, Serialize};

use super::Paging;

/// Pods that belong to a quota for the same reason.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PodGroup {
    /// The quota label that they have; null for the unlabelled pods of a namespace.
    pub label: Option<Name>,
    /// Their namespace, if they are unlabelled.
    pub namespace: Option<Name>,
    pub request: Resources,
    pub used: Resources,
}

/// A page of the pods that are charged to the quota itself, in order of namespace and name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Members {
    pub items: Vec<Member>,
    /// Present when more follow: pass it as `podsAfter`.
    #[serde(rename = "continue", default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// A pod that is charged to a quota.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub namespace: Name,
    pub name: Name,
    /// Empty while it is pending, and so adds to `request` but not to `used`.
    pub node: Name,
    pub charged: Resources,
}

/// A page of a quota's children, in order of name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Children {
    pub items: Vec<Child>,
    pub total: usize,
    /// Present when more follow: pass it as `childrenAfter`.
    #[serde(rename = "continue", default, skip_serializing_if = "Option::is_none")]
    pub next: Option<Name>,
}

/// What a child adds to its parent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Child {
    pub name: Name,
    /// Its figures do not flow into the parent's.
    pub detached: bool,
    pub min: ResourceList,
    /// Its request, cut to its max.
    pub request: Resources,
    pub used: Resources,
    pub guaranteed: Resources,
}

/// One of the tree's groups. Either the namespace or the label is empty.
pub(super) struct Owned<'s> {
    namespace: Name,
    label: Name,
    group: &'s Group,
}

impl Owned<'_> {
    pub fn summary(&self, max: &ResourceList) -> PodGroup {
        let named = |name: &Name| Some(name.clone()).filter(|name| !name.is_empty());
        let sum = |part: fn(&Usage) -> Amount| masked(&self.group.sums.map(|_, usage| part(usage)), max);
        PodGroup {
            label: named(&self.label),
            namespace: named(&self.namespace),
            request: sum(|usage| usage.request),
            used: sum(|usage| usage.used),
        }
    }
}

fn masked(amounts: &Resources, max: &ResourceList) -> Resources {
    let named = amounts.iter().filter(|(resource, _)| max.contains(resource));
    named.map(|(resource, amount)| (resource.clone(), *amount)).collect()
}

/// The groups that are charged something, and charged it to `quota`.
pub(super) fn groups<'s>(state: &'s State, quota: &str) -> Vec<Owned<'s>> {
    let (tree, own) = (state.quota_tree(), Name::new(quota));
    // Whatever no other quota claims is the default one's, so only there must every group be asked.
    let (labels, namespaces): (BTreeSet<&Name>, BTreeSet<&Name>) = if quota == DEFAULT {
        (tree.labels().map(|(label, _)| label).collect(), tree.namespaces().collect())
    } else {
        let bound = tree.stored(quota).map_or(&[][..], |quota| quota.bound_namespaces());
        ([&own].into(), bound.iter().chain([&own]).collect())
    };
    let labelled = labels.into_iter().filter_map(|label| {
        Some(Owned { namespace: Name::default(), label: label.clone(), group: tree.labelled(label)? })
    });
    let unlabelled = namespaces.into_iter().filter_map(|namespace| {
        Some(Owned {
            namespace: namespace.clone(),
            label: Name::default(),
            group: tree.namespaced(namespace)?,
        })
    });
    let ours =
        |owned: &Owned<'_>| tree.owner(&owned.namespace, &owned.label).is_some_and(|owner| owner == own);
    labelled.chain(unlabelled).filter(|owned| !owned.group.sums.is_empty() && ours(owned)).collect()
}

pub(super) fn pods(state: &State, quota: &str, groups: &[Owned<'_>], paging: &Paging) -> Members {
    let (tree, after) = (state.quota_tree(), &paging.pods_after);
    // With the most that each may hold, so that a few labelled pods need not cost a whole namespace.
    let mut namespaces: BTreeMap<&Name, usize> = BTreeMap::new();
    for Owned { namespace, label, group } in groups {
        let whole = label.is_empty().then_some((namespace, group.pods));
        for (namespace, pods) in whole.into_iter().chain(group.namespaces.iter()) {
            *namespaces.entry(namespace).or_default() += pods;
        }
    }
    let owned = namespaces.range::<&Name, _>(&after.namespace..).flat_map(|(&namespace, &most)| {
        let start = Key::new(namespace, "").max(after.clone());
        let pods = state.tables().pods.range((Excluded(start), Unbounded)).map(|(_, pod)| pod);
        pods.take_while(move |pod| pod.key.namespace == *namespace)
            .filter(move |pod| {
                tree.owner(namespace, pod.labels.str(keys::NAME)).is_some_and(|owner| owner == quota)
            })
            .take(most)
    });
    let mut counted = owned.filter(|pod| tree.counts_until(pod).is_some_and(|until| until >= state.now()));
    let page: Vec<_> = counted.by_ref().take(paging.limit).collect();
    let items = page.iter().map(|pod| Member {
        namespace: pod.key.namespace.clone(),
        name: pod.key.name.clone(),
        node: pod.node.clone(),
        charged: masked(&tree.charge(pod), tree.max(quota)),
    });
    Members { items: items.collect(), next: counted.next().and(page.last()).map(|pod| pod.key.to_string()) }
}

pub(super) fn children(tree: &QuotaTree, quota: &str, paging: &Paging) -> Children {
    let family = tree.family(quota);
    let start = (Excluded(paging.children_after.clone()), Unbounded);
    let mut names = family.into_iter().flat_map(|family| family.names.range(start.clone()));
    let child = |name: &Name| {
        let account = tree.account(name)?;
        Some(Child {
            name: name.clone(),
            detached: !matches!(account.link(), Link::Below(_)),
            min: account.object()?.min.clone(),
            request: account.figure(|figures| figures.capped),
            used: account.figure(|figures| figures.used),
            guaranteed: account.figure(|figures| figures.guaranteed),
        })
    };
    let items: Vec<Child> = names.by_ref().take(paging.limit).filter_map(child).collect();
    let next = names.next().and(items.last()).map(|child| child.name.clone());
    Children { items, total: family.map_or(0, |family| family.len()), next }
}
