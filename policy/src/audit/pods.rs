//! Pods in a quota that cannot hold them, and pods that the profiles passed by.

use std::collections::BTreeSet;

use berthd_model::records::{Pod, PodPhase, keys};
use berthd_model::{Kind, Name, Object};

use super::rules::{POD_NOT_MUTATED, POD_QUOTA_MISSING};
use super::{Finding, Scope};
use crate::policies::quota::rules::POD_IN_PARENT;
use crate::{Context, Policy, Stage, stored};

pub(super) fn audit(context: Context<'_>, scope: &Scope, findings: &mut Vec<Finding>) {
    // Replicas share their labels and spec, and so their findings; and equal findings are reported once.
    let mut judged: foldhash::HashMap<_, Vec<usize>> = Default::default();
    let mut reported: foldhash::HashMap<(Name, String), usize> = Default::default();
    let mut namespace = "";
    for pod in context.state.tables().pods.values() {
        if matches!(pod.phase, PodPhase::Succeeded | PodPhase::Failed) || !scope.holds(&pod.key, &pod.labels)
        {
            continue;
        }
        if pod.key.namespace != namespace {
            (namespace, judged, reported) = (&pod.key.namespace, Default::default(), Default::default());
        }
        let first_new = findings.len();
        let shared = (std::ptr::from_ref(&*pod.labels), std::ptr::from_ref(&*pod.spec));
        let its = judged.entry(shared).or_insert_with(|| {
            let found = [misplaced(context, pod), unmutated(context, pod)].into_iter().flatten();
            let report = |finding: Finding| {
                *reported.entry((finding.rule.clone(), finding.message.clone())).or_insert_with(|| {
                    findings.push(finding);
                    findings.len() - 1
                })
            };
            found.map(report).collect()
        });
        its.iter().filter(|at| **at < first_new).for_each(|at| findings[*at].others += 1);
    }
}

fn misplaced(context: Context<'_>, pod: &Object<Pod>) -> Option<Finding> {
    let (settings, tree) = (&context.config.quota, context.state.quota_tree());
    let (namespace, label) = (&pod.key.namespace, pod.labels.str(keys::NAME));
    let (wanted, _) = tree.wanted(namespace, label).filter(|_| settings.enabled)?;
    let finding = |rule, message, remedy| Some(Finding::new(rule, Kind::Pod, &pod.key, message, remedy));
    if tree.stored(wanted).is_none() && tree.account(wanted).is_none() {
        let charged = tree.owner(namespace, label).unwrap_or(Name::new_static("no quota"));
        let message = format!("its quota {wanted:?} does not exist, so it is charged to {charged}");
        return finding(
            POD_QUOTA_MISSING,
            message,
            format!("create the quota, or correct the label {}", keys::NAME),
        );
    }
    if settings.keeps_pods_out_of(tree, wanted) {
        let message = format!("its quota {wanted:?} is a parent, and only leaves hold pods");
        return finding(POD_IN_PARENT.id, message, format!("name a leaf in the label {}", keys::NAME));
    }
    None
}

fn unmutated(context: Context<'_>, pod: &Object<Pod>) -> Option<Finding> {
    let matched = stored::profiles(context.state, pod);
    if !context.config.is_enabled(Policy::Colocation)
        || matched.is_empty()
        || stored::exemption(context, Policy::Colocation, &pod.key.namespace).is_some()
        || matched.iter().any(|profile| stored::is_chancy(profile))
    {
        return None;
    }
    let object = stored::pod(context.state, pod);
    // A profile that denies is a finding of its own.
    let review = stored::colocate(context, &pod.key.namespace, &object, &[Stage::Mutate])?;
    let lacks =
        Some(stored::lacks(&review)).filter(|lacks| review.denial().is_none() && !lacks.is_empty())?;
    let fields: BTreeSet<String> = lacks
        .iter()
        .filter_map(|change| change.path.rsplit('/').next())
        .map(|key| key.replace("~1", "/"))
        .collect();
    let names: Vec<String> = matched.iter().map(|profile| format!("{:?}", profile.key.name)).collect();
    let (names, fields) = (names.join(" and "), Vec::from_iter(fields).join(", "));
    Some(Finding::new(
        POD_NOT_MUTATED,
        Kind::Pod,
        &pod.key,
        format!("it matches the profile {names}, but was not given {fields}"),
        "recreate it: profiles apply only to new pods",
    ))
}
