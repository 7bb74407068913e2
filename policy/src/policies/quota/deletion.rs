//! The rules for deleting a quota.

use berthd_model::quota::{DEFAULT, ROOT, SYSTEM};
use berthd_model::{Kind, Name};

use super::rules;
use super::tree::{Case, Outcome, broken, count, for_example};

pub(super) fn check(case: &Case<'_>) -> Outcome {
    is_not_reserved(case)?;
    case.is_stored()?;
    leaves_no_children(case)?;
    leaves_no_pods(case)
}

/// The quota's namespace, if that is being deleted. Whatever lives there goes too, in any order, and to
/// hold one object back for another would keep the namespace for ever.
fn doomed_namespace<'a>(case: &Case<'a>) -> Option<&'a Name> {
    let namespace = &case.write.key.namespace;
    case.read(Kind::Namespace).namespace(namespace).filter(|found| found.terminating).map(|_| namespace)
}

fn is_not_reserved(case: &Case<'_>) -> Outcome {
    if [ROOT, SYSTEM, DEFAULT].contains(&case.name().as_str()) && doomed_namespace(case).is_none() {
        return broken(rules::RESERVED, "the scheduler needs this quota; it goes only with its namespace");
    }
    Ok(())
}

fn leaves_no_children(case: &Case<'_>) -> Outcome {
    let (name, versions) = (case.name(), &case.versions);
    let family = versions.family(name);
    if family.is_none() && versions.proposed_children(name).next().is_none() {
        return Ok(());
    }
    let doomed = doomed_namespace(case);
    let stored =
        family.map_or(0, |family| family.len() - doomed.map_or(0, |doomed| family.namespaces.of(doomed)));
    let proposed = versions.proposed_children(name).filter(|(key, _)| Some(&key.namespace) != doomed).count();
    match stored + proposed {
        0 => Ok(()),
        children => {
            let which = if doomed.is_some() { " in other namespaces".into() } else { for_example(family) };
            let children = count(children, "child", "children");
            broken(rules::HAS_CHILDREN, format!("it has {children}{which}; delete or move them first"))
        }
    }
}

/// Pods that belong to the quota only through their namespace fall back to the default quota.
fn leaves_no_pods(case: &Case<'_>) -> Outcome {
    let Some(group) = case.read(Kind::Pod).quota_tree().labelled(case.name()) else { return Ok(()) };
    let doomed = doomed_namespace(case);
    let Some((namespace, _)) = group.namespaces.iter().find(|(namespace, _)| Some(*namespace) != doomed)
    else {
        return Ok(());
    };
    let pods = count(group.pods - doomed.map_or(0, |doomed| group.namespaces.of(doomed)), "pod", "pods");
    broken(
        rules::HAS_PODS,
        format!(
            "it is named in the label of {pods}, finished ones included; delete or relabel them first, starting \
             in the namespace {namespace:?}"
        ),
    )
}
