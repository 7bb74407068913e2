//! The rules for pods. None looks at a pod's size: that is the scheduler's job.

use berthd_model::quota::{Assignment, DEFAULT, QuotaTree};
use berthd_model::records::keys;
use berthd_model::{Json, Kind};

use super::write::label;
use super::{Settings, rules};
use crate::document::Path;
use crate::pod_spec::{PodSpec, expression};
use crate::{Operation, Review, Stop};

/// Requires the nodes that the ElasticQuotaProfile of the pod's tree selects.
pub(super) fn keep_on_tree_nodes(review: &mut Review<'_>) -> Result<(), Stop> {
    let namespace = review.request.namespace;
    let tree = review.view.read(&[Kind::Quota]).quota_tree();
    let named = Some(review.doc.get(Path::LABELS.key(keys::NAME)).text()?).filter(|name| !name.is_empty());
    let quota =
        tree.stored(named.unwrap_or(namespace)).or_else(|| tree.stored(tree.binders(namespace).first()?));
    let Some(quota) = quota.filter(|quota| !quota.tree.is_empty()) else { return Ok(()) };
    let profile = review.view.read(&[Kind::QuotaProfile]).quota_profile(&quota.tree);
    let Some(profile) = profile.filter(|profile| !profile.node_selector.terms.is_empty()) else {
        return Ok(());
    };

    // An empty term matches no node, and must not come to match some.
    let selects = |term: &Json<'_>| {
        ["matchExpressions", "matchFields"].iter().any(|list| !term.get(list).items().is_empty())
    };
    let doc = review.doc.by_for(rules::TREE_NODE_AFFINITY, &profile.key.name);
    PodSpec::OF_POD.constrain_nodes(doc, selects, |doc, expressions| {
        for term in &profile.node_selector.terms {
            doc.push_unless(
                expressions,
                expression(&term.key, term.operator.as_str(), &term.values),
                |a, b| {
                    ["key", "operator"].iter().all(|field| a.get(field).str() == b.get(field).str())
                        && a.get("values").items() == b.get("values").items()
                },
            );
        }
    });
    Ok(())
}

pub(super) fn preemptible_is_unchanged(review: &Review<'_>) -> Result<(), Stop> {
    if review.request.operation != Operation::Update {
        return Ok(());
    }
    let [old, new] = [review.request.old_object, review.doc.root()].map(|pod| label(pod, keys::PREEMPTIBLE));
    if old == new {
        return Ok(());
    }
    rules::POD_PREEMPTIBLE_CHANGED.deny(format!(
        "the label {} cannot change from {old:?} to {new:?}; replace the pod instead",
        keys::PREEMPTIBLE
    ))
}

impl Settings {
    /// Whether no pod may enter the quota of this name.
    pub(crate) fn keeps_pods_out_of(&self, tree: &QuotaTree, name: &str) -> bool {
        !self.support_parent_quota_submit_pod
            && name != DEFAULT
            && tree.stored(name).is_some_and(|quota| quota.is_parent)
    }
}

/// Only entering a parent is denied: a pod that is in one already must be able to lose its finalizers.
pub(super) fn stays_out_of_parents(settings: &Settings, review: &mut Review<'_>) -> Result<(), Stop> {
    let request = review.request;
    let named = review.doc.get(Path::LABELS.key(keys::NAME)).text()?;
    let named_before =
        (request.operation == Operation::Update).then(|| label(request.old_object, keys::NAME));
    if settings.support_parent_quota_submit_pod || named_before == Some(named) {
        return Ok(());
    }
    let tree = review.view.read(&[Kind::Quota]).quota_tree();
    let Some((wanted, why)) = tree.wanted(request.namespace, named) else { return Ok(()) };
    if !settings.keeps_pods_out_of(tree, wanted)
        || named_before
            .and_then(|named| tree.wanted(request.namespace, named))
            .is_some_and(|(before, _)| before == wanted)
    {
        return Ok(());
    }
    let why = match why {
        Assignment::Label | Assignment::Default => "which its label names",
        Assignment::NamespaceName => "which is named after its namespace",
        Assignment::Binding => "which binds its namespace",
    };
    rules::POD_IN_PARENT.deny(format!(
        "the quota {wanted:?}, {why}, is a parent, and only leaves hold pods; name a leaf in the label {}, or set \
         quota.supportParentQuotaSubmitPod",
        keys::NAME
    ))
}
