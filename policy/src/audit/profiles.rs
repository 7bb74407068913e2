//! Profiles that match nothing, or that deny the pods which they match.

use std::sync::Arc;

use berthd_model::records::{Probability, Profile};
use berthd_model::{Json, Key, Kind, Object, Record, Selector, State, object};

use super::{Finding, Scope};
use crate::explain::Remark;
use crate::policies::colocation::rules;
use crate::{Context, Stage, stored};

pub(super) fn audit(context: Context<'_>, scope: &Scope, findings: &mut Vec<Finding>) {
    let profiles = context.state.tables().profiles.values();
    for profile in profiles.filter(|profile| scope.holds(&profile.key, &profile.labels)) {
        for (field, selector) in
            [("namespaceSelector", &profile.namespace_selector), ("selector", &profile.selector)]
        {
            findings.extend(selector.invalid.as_ref().map(|cause| {
                let (message, remedy) =
                    (format!("it matches no pod: {cause}"), format!("correct spec.{field}"));
                Finding::new(rules::SELECTOR_INVALID.id, Kind::Profile, &profile.key, message, remedy)
            }));
        }
        findings.extend(probe(context, profile).map(|Remark { rule, message, .. }| {
            Finding::of_denial(&rule, Kind::Profile, &profile.key, &format!("its pods are denied: {message}"))
        }));
    }
}

/// Applies the profile, and no other, to a bare pod.
fn probe(context: Context<'_>, profile: &Object<Profile>) -> Option<Remark> {
    let mut certain = profile.clone();
    (certain.body.selector, certain.body.namespace_selector) = (Selector::default(), Selector::default());
    if stored::is_chancy(profile) {
        certain.body.probability = Probability::Percent(100);
    }
    let mut state = State::new(context.state.settings().clone(), context.state.now());
    let class = context.state.tables().get(Kind::PriorityClass, &Key::new("", &profile.priority_class_name));
    for record in class.into_iter().chain([Record::Profile(Arc::new(certain))]) {
        state.apply(record.into());
    }
    let pod = object! {
        "metadata": object! { "name": "probe" },
        "spec": object! { "containers": Json::array([object! { "name": "probe" }]) },
    };
    let context = Context { state: &state, ..context };
    let review = |stages| stored::colocate(context, "default", &pod, stages);
    // What validation says depends on the pod, unless the profile sets both classes itself.
    let sets_both = !profile.qos_class.is_empty() && !profile.priority_class_name.is_empty();
    Remark::denial_of(&review(&[Stage::Mutate])?).or_else(|| {
        let contradiction =
            |denial: &Remark| [rules::BE_PRIORITY.id, rules::LSR_PRIORITY.id].contains(&&*denial.rule);
        Remark::denial_of(&review(Stage::BOTH).filter(|_| sets_both)?).filter(contradiction)
    })
}
