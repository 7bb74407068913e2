//! The rules about a quota's name, its namespaces and its place in the tree.

use berthd_model::Kind;
use berthd_model::quota::{ROOT, SYSTEM};
use berthd_model::records::{Quota, keys};

use super::{Case, Outcome, broken, count, for_example, rules};
use crate::Denial;

pub fn reserved_is_not_updated(case: &Case<'_>, _: &Quota) -> Outcome {
    if case.write.action.old().is_some() && [ROOT, SYSTEM].contains(&case.name().as_str()) {
        return broken(
            rules::RESERVED,
            "the min, max, place and namespaces of this quota are fixed; leave them as they are",
        );
    }
    Ok(())
}

pub fn name_is_free(case: &Case<'_>, _: &Quota) -> Outcome {
    if case.write.action.old().is_some() {
        return Ok(());
    }
    let stored = case.versions.tree.stored(case.name()).map(|quota| &quota.key);
    let holder =
        stored.or_else(|| case.versions.proposed().map(|(key, _)| key).find(|key| key.name == *case.name()));
    holder.map_or(Ok(()), |holder| {
        let namespace = &holder.namespace;
        broken(
            rules::ALREADY_EXISTS,
            format!("a quota of this name exists in the namespace {namespace:?}, and names are cluster-wide; choose another"),
        )
    })
}

pub fn namespaces_are_free(case: &Case<'_>, quota: &Quota) -> Outcome {
    let bound = quota.bound_namespaces();
    let stored = bound.iter().flat_map(|namespace| {
        case.versions.tree.binders(namespace).iter().map(move |binder| (namespace, binder))
    });
    let proposed = case.versions.proposed().flat_map(|(key, other)| {
        let shared =
            other.bound_namespaces().iter().filter(|namespace| bound.binary_search(namespace).is_ok());
        shared.map(|namespace| (namespace, &key.name))
    });
    stored.chain(proposed).find(|(_, binder)| *binder != case.name()).map_or(Ok(()), |(namespace, binder)| {
        broken(
            rules::NAMESPACE_TAKEN,
            format!(
                "the namespace {namespace:?} is bound to the quota {binder:?}; take it out of one quota's annotation {}",
                keys::NAMESPACES
            ),
        )
    })
}

pub fn updated_is_stored(case: &Case<'_>, _: &Quota) -> Outcome {
    if case.write.action.old().is_some() { case.is_stored() } else { Ok(()) }
}

pub fn new_leaf_has_no_children(case: &Case<'_>, quota: &Quota) -> Outcome {
    if quota.is_parent || !case.stored().is_some_and(|stored| stored.is_parent) {
        return Ok(());
    }
    let family = case.versions.family(case.name());
    match family.map_or(0, |family| family.len()) + case.versions.proposed_children(case.name()).count() {
        0 => Ok(()),
        children => {
            let (children, names) = (count(children, "child", "children"), for_example(family));
            broken(
                rules::HAS_CHILDREN,
                format!("it cannot become a leaf while it has {children}{names}; delete or move them first"),
            )
        }
    }
}

pub fn new_parent_has_no_pods(case: &Case<'_>, quota: &Quota) -> Outcome {
    if !quota.is_parent || case.stored().is_none_or(|stored| stored.is_parent) {
        return Ok(());
    }
    let tree = case.read(Kind::Pod).quota_tree();
    let bound = case.write.action.old().map_or(&[][..], Quota::bound_namespaces);
    let labelled =
        tree.labelled(case.name()).map(|group| (group.pods, "with its name in their label".to_owned()));
    let found = labelled.or_else(|| {
        let mut namespaces = [case.name()].into_iter().chain(bound);
        namespaces.find_map(|namespace| {
            Some((tree.namespaced(namespace)?.pods, format!("in the namespace {namespace:?}")))
        })
    });
    found.map_or(Ok(()), |(pods, which)| {
        broken(
            rules::HAS_PODS,
            format!("it cannot become a parent while there are pods {which} ({pods}, finished ones included); remove them first"),
        )
    })
}

pub fn tree_id_is_unchanged(case: &Case<'_>, quota: &Quota) -> Outcome {
    case.stored().filter(|stored| stored.tree != quota.tree).map_or(Ok(()), |stored| {
        let (old, new) = (&stored.tree, &quota.tree);
        broken(
            rules::TREE_ID_CHANGED,
            format!(
                "the label {} cannot change from {old:?} to {new:?}; keep it, or create the quota anew",
                keys::TREE_ID
            ),
        )
    })
}

pub fn tree_id_matches_relatives(case: &Case<'_>, quota: &Quota) -> Outcome {
    let mismatch = |whose: &str, other: &str| {
        let (ours, key) = (&quota.tree, keys::TREE_ID);
        broken(
            rules::TREE_ID_MISMATCH,
            format!(
                "its tree id is {ours:?}, but that of {whose} is {other:?}; give both the same label {key}"
            ),
        )
    };
    if let Some(parent) = case.parents(quota).find(|parent| parent.tree != quota.tree) {
        return mismatch(&format!("its parent {:?}", quota.parent), &parent.tree);
    }
    let stored = case
        .versions
        .family(case.name())
        .into_iter()
        .flat_map(|family| family.trees.iter().map(|(tree, _)| tree));
    let proposed = case.versions.proposed_children(case.name()).map(|(_, child)| &child.tree);
    stored.chain(proposed).find(|tree| **tree != quota.tree).map_or(Ok(()), |tree| mismatch("a child", tree))
}

pub fn parent_not_found(parent: &str, dry_run: bool) -> Denial {
    let hint = if dry_run { " (quota.dryRunAllowsMissingParent lets a dry run pass without it)" } else { "" };
    let key = keys::PARENT;
    rules::PARENT_NOT_FOUND.denial(format!(
        "its parent {parent:?} does not exist; create that first, or correct the label {key}{hint}"
    ))
}

pub fn parent_takes_children(case: &Case<'_>, quota: &Quota) -> Outcome {
    let name = &quota.parent;
    if name == ROOT {
        return Ok(());
    }
    if case.assumed_parent().is_none() && case.versions.of(name).any(|parent| parent.is_none()) {
        return Err(parent_not_found(
            name,
            case.write.dry_run && !case.settings.dry_run_allows_missing_parent,
        ));
    }
    if case.parents(quota).any(|parent| !parent.is_parent) {
        let key = keys::IS_PARENT;
        return broken(
            rules::PARENT_IS_LEAF,
            format!("its parent {name:?} is a leaf; label that {key}=true first"),
        );
    }
    // Such a parent goes when its last finalizer does, and nobody is asked again.
    let arrives = case.stored().is_none_or(|stored| stored.parent != *name);
    if arrives && case.parents(quota).any(|parent| parent.terminating) {
        return broken(
            rules::PARENT_TERMINATING,
            format!("its parent {name:?} is being deleted; choose another"),
        );
    }
    Ok(())
}

pub fn is_not_its_own_ancestor(case: &Case<'_>, quota: &Quota) -> Outcome {
    let name = case.name();
    let childless =
        case.versions.family(name).is_none() && case.versions.proposed_children(name).next().is_none();
    if childless && quota.parent != *name {
        return Ok(());
    }
    // The set ends the walk on a stored cycle of others.
    let mut seen = foldhash::HashSet::default();
    let mut above = vec![&quota.parent];
    while let Some(ancestor) = above.pop() {
        if ancestor == name {
            let parent = &quota.parent;
            return broken(
                rules::PARENT_CYCLE,
                format!(
                    "under {parent:?} it would be its own ancestor; choose a parent that is not it or below it"
                ),
            );
        }
        if ancestor != ROOT && seen.insert(ancestor) {
            above.extend(case.versions.of(ancestor).flatten().map(|version| &version.parent));
        }
    }
    Ok(())
}
