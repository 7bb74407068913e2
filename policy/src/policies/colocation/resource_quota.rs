//! A ResourceQuota on CPU or memory makes the API server refuse any container that does not state them, as
//! a translated one no longer does. Its message gives no hint of why they are missing, so berthd warns.

use berthd_model::selector::Term;
use berthd_model::{Json, Kind, in_namespace};

use super::class::is_best_effort;
use super::rules;
use super::translation::{NATIVE, Taken};
use crate::Review;
use crate::pod_spec::{PREFERRED, REQUIRED};

pub fn warn_of_refusal(review: &mut Review<'_>, taken: Taken) {
    if taken == Taken::default() {
        return;
    }
    // A warning is not worth a failed request, so the kind is not declared as read: a stale copy is ignored.
    let state = review.view.read(&[]);
    let age = state.health(Kind::ResourceQuota).age(state.now());
    let pod = review.doc.root().clone();
    if age.is_none_or(|age| age > review.context.config.max_staleness.as_secs())
        || has_pod_level_resources(&pod)
    {
        return;
    }
    for quota in in_namespace(&state.tables().resource_quotas, review.request.namespace) {
        let lost: Vec<&str> =
            quota.required.iter().map(|name| name.as_str()).filter(|name| was_taken(name, taken)).collect();
        if !lost.is_empty() && quota.scopes.iter().all(|scope| is_in_scope(&pod, scope)) {
            review.warn(
                rules::RESOURCE_QUOTA,
                format_args!(
                    "ResourceQuota {:?} will refuse this pod: it requires {}, which colocation translated to \
                     reclaimed resources; give the quota the scope NotBestEffort",
                    quota.key.name,
                    lost.join(", ")
                ),
            );
        }
    }
}

/// Takes a name from a quota's `hard`, where a bare resource means its request.
fn was_taken(name: &str, taken: Taken) -> bool {
    let (map, resource) = name.split_once('.').unwrap_or(("requests", name));
    let taken = if map == "limits" { taken.limits } else { taken.requests };
    NATIVE.into_iter().zip(taken).any(|(native, taken)| taken && native == resource)
}

/// The API server asks nothing of the containers of such a pod.
fn has_pod_level_resources(pod: &Json<'_>) -> bool {
    ["requests", "limits"]
        .into_iter()
        .any(|map| pod.at(&["spec", "resources", map]).members().next().is_some())
}

fn is_in_scope(pod: &Json<'_>, scope: &Term) -> bool {
    let spec = pod.get("spec");
    let terminating = || spec.get("activeDeadlineSeconds").as_i64().is_some_and(|seconds| seconds >= 0);
    match scope.key.as_str() {
        "Terminating" => terminating(),
        "NotTerminating" => !terminating(),
        "BestEffort" => is_best_effort(pod),
        "NotBestEffort" => !is_best_effort(pod),
        "PriorityClass" => {
            scope.holds(spec.get("priorityClassName").as_str().filter(|name| !name.is_empty()))
        }
        "CrossNamespacePodAffinity" => has_cross_namespace_affinity(spec.get("affinity")),
        _ => false,
    }
}

fn has_cross_namespace_affinity(affinity: &Json<'_>) -> bool {
    ["podAffinity", "podAntiAffinity"].into_iter().any(|kind| {
        let preferred =
            affinity.at(&[kind, PREFERRED]).items().iter().map(|term| term.get("podAffinityTerm"));
        let mut terms = affinity.at(&[kind, REQUIRED]).items().iter().chain(preferred);
        terms.any(|term| !term.get("namespaces").items().is_empty() || term.get("namespaceSelector").exists())
    })
}
