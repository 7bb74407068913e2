//! What a new quota gets if it does not say.

use berthd_model::quota::ROOT;
use berthd_model::records::{Quota, keys};
use berthd_model::{Kind, ResourceList};

use super::{Settings, rules, tree};
use crate::document::Path;
use crate::{Miss, Review, Stop};

pub(super) fn fill_in(settings: &Settings, review: &mut Review<'_>) -> Result<(), Stop> {
    let quota = Quota::read_declared(review.doc.root())?;
    tree::spec_holds_quantities(&quota)?;
    if review.doc.get(Path::METADATA.key("name")).str() == ROOT {
        return Ok(());
    }
    default_parent(review, &quota);
    inherit_tree_id(settings, review, &quota)?;
    default_shared_weight(review, &quota)
}

fn default_parent(review: &mut Review<'_>, quota: &Quota) {
    if quota.parent == ROOT {
        review.doc.by(rules::DEFAULT_PARENT).set(Path::LABELS.key(keys::PARENT), ROOT);
    }
}

fn inherit_tree_id(settings: &Settings, review: &mut Review<'_>, quota: &Quota) -> Result<(), Stop> {
    if !quota.tree.is_empty() || quota.parent == ROOT {
        return Ok(());
    }
    let Some(parent) = review.view.read(&[Kind::Quota]).quota_tree().stored(&quota.parent) else {
        review.view.miss(Miss::Quota(quota.parent.clone()));
        if review.request.dry_run && settings.dry_run_allows_missing_parent {
            warn_of_assumed_parent(review, &quota.parent);
            return Ok(());
        }
        return Err(tree::parent_not_found(&quota.parent, review.request.dry_run).into());
    };
    if !parent.tree.is_empty() {
        let doc = review.doc.by_for(rules::INHERIT_TREE_ID, &parent.key.name);
        doc.set(Path::LABELS.key(keys::TREE_ID), &parent.tree);
    }
    Ok(())
}

/// The weight has exactly the keys of max, and max's values where it has none of its own.
fn default_shared_weight(review: &mut Review<'_>, quota: &Quota) -> Result<(), Stop> {
    tree::weight_is_readable(quota)?;
    let weight: Option<ResourceList> = match quota.shared_weight.value() {
        Some(weight) if weight.keys().eq(quota.max.keys()) => return Ok(()),
        Some(weight) => Some(quota.max.map(|resource, max| *weight.get(resource).unwrap_or(max))),
        None => review.doc.get(Path::SPEC.key("max")).exists().then(|| quota.max.clone()),
    };
    let text = serde_json::to_string(&weight).expect("keys are strings");
    review.doc.by(rules::DEFAULT_SHARED_WEIGHT).set(Path::ANNOTATIONS.key(keys::SHARED_WEIGHT), text);
    Ok(())
}

pub(super) fn warn_of_assumed_parent(review: &mut Review<'_>, parent: &str) {
    review.warn(
        rules::DRY_RUN_WITHOUT_PARENT,
        format_args!(
            "the parent {parent:?} does not exist yet, so nothing was checked against it; apply it first"
        ),
    );
}
