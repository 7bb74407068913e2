//! What a stored tree must never look like. It shares no code with the rules or the accounting.

use berthd_model::quota::ROOT;
use berthd_model::records::Quota;
use berthd_model::{Object, State};
use berthd_policy::policies::quota::Settings;

use super::workload::{BUSY, HEAD};

/// The first thing that is wrong with the stored quotas.
pub fn flaw(settings: &Settings, state: &State) -> Option<String> {
    let quotas: Vec<&Object<Quota>> = state.tables().quotas.values().map(|quota| &**quota).collect();
    quotas.iter().find_map(|quota| Some(format!("{} {}", quota.key, flaw_of(settings, &quotas, quota)?)))
}

fn flaw_of(settings: &Settings, quotas: &[&Object<Quota>], quota: &Object<Quota>) -> Option<&'static str> {
    let named = |name: &str| quotas.iter().copied().find(|other| other.key.name == name);
    let others = || quotas.iter().filter(|other| other.key != quota.key);
    let children = || quotas.iter().filter(|child| child.parent == quota.key.name);
    let ancestors = std::iter::successors(named(&quota.parent), |above| named(&above.parent));
    let shares_binding =
        |other: &Quota| other.bound_namespaces().iter().any(|bound| quota.bound_namespaces().contains(bound));
    let overcommitted =
        |resource| children().map(|child| min(child, resource)).sum::<i64>() > min(quota, resource);
    let keys_differ = |child: &Quota| {
        child.max.keys().any(|key| !quota.max.contains(key))
            || child.min.keys().any(|key| !quota.min.contains(key))
            || (!settings.enable_update_resource_key && !child.max.keys().eq(quota.max.keys()))
    };
    let flaws = [
        ("shares its name", others().any(|other| other.key.name == quota.key.name)),
        ("shares a namespace", others().any(|other| shares_binding(other))),
        ("is an orphan", quota.parent != ROOT && named(&quota.parent).is_none()),
        ("is a leaf with children", !quota.is_parent && children().next().is_some()),
        ("has a child in another tree", children().any(|child| child.tree != quota.tree)),
        ("is its own ancestor", ancestors.take(quotas.len()).any(|above| above.key == quota.key)),
        ("has a child with other resources", children().any(|child| keys_differ(child))),
        ("is overcommitted", ["cpu", "gpu"].into_iter().any(overcommitted)),
        ("guarantees more than it has", quota.key.name == HEAD.0 && guaranteed(quotas, quota) > HEAD.1),
    ];
    flaws.into_iter().find_map(|(flaw, found)| found.then_some(flaw))
}

fn min(quota: &Quota, resource: &str) -> i64 {
    quota.min.of(resource).units().unwrap()
}

fn guaranteed(quotas: &[&Object<Quota>], quota: &Object<Quota>) -> i64 {
    let own = if quota.key.name == BUSY.0 { BUSY.1 } else { 0 };
    let children = quotas.iter().filter(|child| child.parent == quota.key.name);
    min(quota, "cpu").max(own + children.map(|child| guaranteed(quotas, child)).sum::<i64>())
}
