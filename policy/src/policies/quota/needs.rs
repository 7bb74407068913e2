//! The requests that the policy needs to see.

use berthd_model::records::keys;
use berthd_model::{Kind, KindSet};

use super::Settings;
use crate::webhook::condition::{Condition, annotation, label};
use crate::webhook::{Need, Subject};

pub fn of(settings: &Settings, absent: KindSet) -> Vec<Need> {
    let has_quotas = !absent.contains(Kind::Quota);
    let has_trees = has_quotas && settings.multi_quota_tree && !absent.contains(Kind::QuotaProfile);
    let guards_parents = has_quotas && !settings.support_parent_quota_submit_pod;
    let has_a_quota =
        label(keys::NAME).exists().or(Condition::Always.provided(!settings.disable_default_quota));
    let pod_changed =
        label(keys::PREEMPTIBLE).changes().or(label(keys::NAME).changes().provided(guards_parents));

    // koord-scheduler writes its figures to every quota, up to once a second.
    let mut quota_changed =
        vec![Condition::field_is("request.operation", "UPDATE").not(), Condition::changes("?spec")];
    quota_changed.extend([keys::PARENT, keys::IS_PARENT, keys::TREE_ID].map(|key| label(key).changes()));
    quota_changed.extend(
        [keys::NAMESPACES, keys::SHARED_WEIGHT, keys::STRICT_KEYS].map(|key| annotation(key).changes()),
    );

    // The entries for quotas cost nothing while there is no definition, and must be there for the first
    // quota, which may follow its definition at once.
    vec![
        Need::new(Subject::NewQuotas, Condition::Always),
        Need::new(Subject::Quotas, Condition::any(quota_changed)),
        Need::new(Subject::NewPods, Condition::Always.provided(has_trees)),
        Need::new(Subject::MutatedPods, has_a_quota.provided(guards_parents)),
        Need::new(Subject::PodUpdates, pod_changed),
    ]
}
