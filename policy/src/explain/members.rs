//! The pods and children that make up a quota's figures. The tree's groups tell which namespaces hold its
//! pods, so no others are visited.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use berthd_model::quota::{DEFAULT, Group, GroupNames, Link, QuotaTree, Usage};
use berthd_model::records::keys;
use berthd_model::{Amount, Key, Name, ResourceList, Resources, State};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Paging;

/// Pods that belong to a quota for the same reason.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PodGroup {
    /// The quota label that they have; null for the unlabelled pods of a namespace.
    #[schema(value_type = Option<String>)]
    pub label: Option<Name>,
    /// Their namespace, if they are unlabelled.
    #[schema(value_type = Option<String>)]
    pub namespace: Option<Name>,
    pub request: Resources,
    pub used: Resources,
}

/// A page of the pods that are charged to the quota itself, in order of namespace and name.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Members {
    pub items: Vec<Member>,
    /// Present when more follow: pass it as `podsAfter`.
    #[serde(rename = "continue", default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// A pod that is charged to a quota.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Member {
    #[schema(value_type = String)]
    pub namespace: Name,
    #[schema(value_type = String)]
    pub name: Name,
    /// Empty while it is pending, and so adds to `request` but not to `used`.
    #[schema(value_type = String)]
    pub node: Name,
    pub charged: Resources,
}

/// A page of a quota's children, in order of name.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Children {
    pub items: Vec<Child>,
    pub total: usize,
    /// Present when more follow: pass it as `childrenAfter`.
    #[serde(rename = "continue", default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub next: Option<Name>,
}

/// What a child adds to its parent.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Child {
    #[schema(value_type = String)]
    pub name: Name,
    /// Its figures do not flow into the parent's.
    pub detached: bool,
    pub min: ResourceList,
    /// Its request, cut to its max.
    pub request: Resources,
    pub used: Resources,
    pub guaranteed: Resources,
}

fn masked(amounts: &Resources, max: &ResourceList) -> Resources {
    let named = amounts.iter().filter(|(resource, _)| max.contains(resource));
    named.map(|(resource, amount)| (resource.clone(), *amount)).collect()
}

/// The groups that are charged something, and charged it to one quota.
pub(super) struct Owned<'s> {
    state: &'s State,
    quota: &'s str,
    groups: GroupNames,
}

impl<'s> Owned<'s> {
    pub fn of(state: &'s State, quota: &'s str) -> Self {
        let (tree, own) = (state.quota_tree(), Name::new(quota));
        if quota == DEFAULT {
            return Self { state, quota, groups: tree.strays().clone() };
        }
        let charged = |group: Option<&Group>| group.is_some_and(|group| !group.sums.is_empty());
        let bound = tree.stored(quota).map_or(&[][..], |quota| quota.bound_namespaces());
        let namespaces = bound.iter().chain([&own]).filter(|namespace| {
            charged(tree.namespaced(namespace)) && tree.owner(namespace, "").is_some_and(|owner| owner == own)
        });
        let labels = charged(tree.labelled(quota)).then(|| own.clone()).into_iter().collect();
        Self { state, quota, groups: GroupNames { labels, namespaces: namespaces.cloned().collect() } }
    }

    pub fn groups(&self, limit: usize) -> Vec<PodGroup> {
        let tree = self.state.quota_tree();
        let summary = |label: Option<&Name>, namespace: Option<&Name>, group: &Group| {
            let sum = |part: fn(&Usage) -> Amount| {
                masked(&group.sums.map(|_, usage| part(usage)), tree.max(self.quota))
            };
            let (request, used) = (sum(|usage| usage.request), sum(|usage| usage.used));
            PodGroup { label: label.cloned(), namespace: namespace.cloned(), request, used }
        };
        let GroupNames { labels, namespaces } = &self.groups;
        let labelled =
            labels.iter().filter_map(|label| Some(summary(Some(label), None, tree.labelled(label)?)));
        let unlabelled =
            namespaces.iter().filter_map(|name| Some(summary(None, Some(name), tree.namespaced(name)?)));
        labelled.chain(unlabelled).take(limit).collect()
    }

    pub fn pods(&self, paging: &Paging) -> Members {
        let Self { state, quota, groups } = self;
        let (tree, after) = (state.quota_tree(), &paging.pods_after);
        // Each namespace holds a pod at least, so a page needs no more of them than this. The one that the last page
        // ended in may be used up.
        let enough = paging.limit + 2;
        // With the most that each may hold, so that a few labelled pods need not cost a whole namespace.
        let mut namespaces: BTreeMap<&Name, usize> = BTreeMap::new();
        for (namespace, pods) in groups
            .labels
            .iter()
            .filter_map(|label| tree.labelled(label))
            .flat_map(|group| group.namespaces.iter())
        {
            *namespaces.entry(namespace).or_default() += pods;
        }
        namespaces.extend(
            groups.namespaces.range(after.namespace.clone()..).take(enough).map(|name| (name, usize::MAX)),
        );
        let owned = namespaces.range::<&Name, _>(&after.namespace..).flat_map(|(&namespace, &most)| {
            let start = Key::new(namespace, "").max(after.clone());
            let pods = state.tables().pods.range((Excluded(start), Unbounded)).map(|(_, pod)| pod);
            pods.take_while(move |pod| pod.key.namespace == *namespace)
                .filter(move |pod| {
                    tree.owner(namespace, pod.labels.str(keys::NAME)).is_some_and(|owner| owner == *quota)
                })
                .take(most)
        });
        let mut counted =
            owned.filter(|pod| tree.counts_until(pod).is_some_and(|until| until >= state.now()));
        let page: Vec<_> = counted.by_ref().take(paging.limit).collect();
        let items = page.iter().map(|pod| Member {
            namespace: pod.key.namespace.clone(),
            name: pod.key.name.clone(),
            node: Name::clone(&pod.node),
            charged: masked(&tree.charge(pod), tree.max(quota)),
        });
        Members {
            items: items.collect(),
            next: counted.next().and(page.last()).map(|pod| pod.key.to_string()),
        }
    }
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
