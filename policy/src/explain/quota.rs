//! A quota: its place, its figures, and what they are made of.

use berthd_model::quota::{Link, QuotaTree};
use berthd_model::{Key, Name};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Children, Members, PodGroup, Remark, ResourceFigures, members};
use crate::Context;
use crate::policies::quota::violations;

/// How a quota's figures arise.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuotaExplanation {
    #[schema(value_type = String)]
    pub name: Name,
    /// Empty for a built-in quota that has no object.
    #[schema(value_type = String)]
    pub namespace: Name,
    /// The quotas that its figures flow into, its parent first.
    #[schema(value_type = Vec<String>)]
    pub ancestors: Vec<Name>,
    /// Empty for the default tree.
    #[schema(value_type = String)]
    pub tree: Name,
    pub is_parent: bool,
    /// Whether others may use the part of its min that it does not.
    pub lends: bool,
    /// Why its figures do not flow into its parent's.
    pub detached: Option<String>,
    pub resources: Vec<ResourceFigures>,
    /// Its own pods, summed by what makes them its own. At most a page of groups.
    pub groups: Vec<PodGroup>,
    pub pods: Members,
    pub children: Children,
    /// The rules that it breaks as it stands.
    pub violations: Vec<Remark>,
}

/// Which of a quota's pods and children to list.
#[derive(Clone, Debug)]
pub struct Paging {
    /// The most of each.
    pub limit: usize,
    pub pods_after: Key,
    pub children_after: Name,
}

/// Explains a quota; `None` if none of this name has figures.
pub fn quota(context: Context<'_>, name: &str, paging: &Paging) -> Option<QuotaExplanation> {
    let Context { config, state, .. } = context;
    let tree = state.quota_tree();
    let account = tree.account(name)?;
    let object = account.object();
    let broken = object.map(|quota| violations(&config.quota, state, quota)).unwrap_or_default();
    let owned = members::Owned::of(state, name);
    Some(QuotaExplanation {
        name: name.into(),
        namespace: object.map(|quota| quota.key.namespace.clone()).unwrap_or_default(),
        ancestors: std::iter::successors(above(tree, name), |name| above(tree, name)).cloned().collect(),
        tree: object.map(|quota| quota.tree.clone()).unwrap_or_default(),
        is_parent: object.is_some_and(|quota| quota.is_parent),
        lends: account.lends(),
        detached: account.link().detachment().map(str::to_owned),
        resources: ResourceFigures::all(context, name, account),
        pods: owned.pods(paging),
        groups: owned.groups(paging.limit),
        children: members::children(tree, name, paging),
        violations: broken.iter().map(|denial| Remark::new(denial.rule, "", &denial.message)).collect(),
    })
}

fn above<'t>(tree: &'t QuotaTree, name: &str) -> Option<&'t Name> {
    if let Link::Below(parent) = tree.account(name)?.link() { Some(parent) } else { None }
}
