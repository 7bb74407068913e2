//! Quotas that admission would not let in as they are, and figures that the scheduler sees otherwise.

use berthd_model::quota::Link;
use berthd_model::records::{Quota, keys};
use berthd_model::{Amount, Kind, Object};

use super::rules::SCHEDULER_DISAGREES;
use super::{Finding, Scope, ignored_field};
use crate::Context;
use crate::policies::quota::{rules, violations};

pub(super) fn audit(context: Context<'_>, scope: &Scope, findings: &mut Vec<Finding>) {
    let Context { config, state, .. } = context;
    let mut judged = Vec::new();
    for quota in state.tables().quotas.values().filter(|quota| scope.holds(&quota.key, &quota.labels)) {
        match state.quota_tree().stored(&quota.key.name).filter(|counted| counted.key != quota.key) {
            Some(older) => findings.push(duplicate(quota, older)),
            None => judged.push((quota, violations(&config.quota, state, quota))),
        }
    }
    // An overcommitted parent is one fault, however many children it has.
    let mut overcommitted: foldhash::HashSet<_> = (judged.iter())
        .filter(|(_, broken)| broken.iter().any(|denial| denial.rule == rules::MIN_BELOW_CHILDREN))
        .map(|(quota, _)| &quota.key.name)
        .collect();
    for (quota, broken) in &judged {
        let finding = |rule: &str, text: &str| Finding::of_denial(rule, Kind::Quota, &quota.key, text);
        for denial in broken {
            if denial.rule != rules::MIN_SUM_ABOVE_PARENT || overcommitted.insert(&quota.parent) {
                findings.push(finding(denial.rule.id, &denial.message));
            }
        }
        findings.extend(quota.namespaces.flaw(keys::NAMESPACES).map(|flaw| {
            let text = format!(r#"no namespace is bound, as {flaw}; write a JSON array such as ["team-a"]"#);
            finding(rules::NAMESPACES_UNREADABLE.id, &text)
        }));
        let total = quota.total_resource.flaw(keys::TOTAL_RESOURCE);
        findings.extend(total.map(|flaw| ignored_field(Kind::Quota, &quota.key, flaw)));
        findings.extend(disagreement(context, quota));
    }
}

fn duplicate(quota: &Object<Quota>, older: &Object<Quota>) -> Finding {
    let message = format!("it is ignored, because names are cluster-wide and {} came first", older.key);
    Finding::new(rules::ALREADY_EXISTS.id, Kind::Quota, &quota.key, message, "create it under another name")
}

fn disagreement(context: Context<'_>, quota: &Object<Quota>) -> Option<Finding> {
    let (tables, tree, name) = (context.state.tables(), context.state.quota_tree(), &quota.key.name);
    // A file of quotas alone says nothing about their pods.
    let account = tree.account(name).filter(|_| !tables.pods.is_empty())?;
    let shares = !tables.nodes.is_empty() && *account.link() != Link::Apart;
    // The scheduler keeps these two only while guarantees bind.
    let binding = context.config.quota.guarantee_usage;
    let theirs = &quota.reported;
    let figures = [
        theirs.request.as_ref().map(|theirs| ("request", theirs, account.figure(|figures| figures.request))),
        theirs.used.as_ref().map(|theirs| ("used", theirs, account.figure(|figures| figures.used))),
        (theirs.allocated.as_ref().filter(|_| binding))
            .map(|theirs| ("allocated", theirs, account.figure(|figures| figures.allocated))),
        (theirs.guaranteed.as_ref().filter(|_| binding))
            .map(|theirs| ("guaranteed", theirs, account.figure(|figures| figures.guaranteed))),
        theirs.runtime.as_ref().filter(|_| shares).map(|theirs| ("runtime", theirs, tree.runtime(name))),
    ];
    let mut differences = Vec::new();
    for (figure, theirs, ours) in figures.iter().flatten() {
        for (resource, ours) in ours.iter() {
            let (theirs, units) =
                (theirs.of(resource), if resource == "cpu" { Amount::millis } else { Amount::units });
            if units(theirs.amount()) != units(*ours) {
                differences.push(format!("{figure} {resource} {theirs} against {}", ours.quantity(resource)));
            }
        }
    }
    (!differences.is_empty()).then(|| {
        Finding::new(
            SCHEDULER_DISAGREES,
            Kind::Quota,
            &quota.key,
            format!("koord-scheduler's figures are not berthd's: {}", differences.join(", ")),
            "audit again, as it lags by seconds; if this stays, match the quota settings to its feature gates, or \
             restart it",
        )
    })
}
