//! Puts a mirrored pod before the policies again. A record keeps only a few fields, so the object that is
//! rebuilt from it has those and no others.

use berthd_model::records::{Pod, Probability, Profile};
use berthd_model::{Json, Object, State, object};

use crate::explain::FieldChange;
use crate::policies::colocation::{self, rules};
use crate::{Context, Operation, Policy, Request, Review, Stage, Target};

/// Holds the requests of all of a pod's containers. No real container can have this name.
const CONTAINER: &str = "(all)";

/// The pod, as far as its record tells.
pub(crate) fn pod<'a>(state: &'a State, pod: &'a Object<Pod>) -> Json<'a> {
    let text = |name: &'a str| Some(name).filter(|name| !name.is_empty());
    let requests =
        pod.spec.request.iter().map(|(name, amount)| (name.as_str(), amount.quantity(name).into()));
    let container =
        object! { "name": CONTAINER, "resources": object! { "requests": Json::object(requests) } };
    object! {
        "metadata": object! { "name": &pod.key.name, "labels": &*pod.labels },
        "spec": object! {
            "schedulerName": text(&pod.spec.scheduler_name),
            "priorityClassName": text(&pod.spec.priority_class_name),
            "priority": state.priority_class(&pod.spec.priority_class_name).map(|class| class.value),
            "containers": Json::array([container]),
        },
    }
}

/// Runs `colocation` alone on a new pod, even if it is in shadow mode. `None` if the pod is malformed.
pub(crate) fn colocate<'a>(
    context: Context<'a>,
    namespace: &'a str,
    pod: &'a Json<'a>,
    stages: &[Stage],
) -> Option<Review<'a>> {
    let request = Request::simulated(Target::Pod, "Pod", Operation::Create, namespace, pod, Json::absent());
    let mut review = Review::new(context, request);
    stages.iter().try_for_each(|stage| review.step(Policy::Colocation, *stage)).ok()?;
    Some(review)
}

/// Says that the webhooks keep a policy away from the pods of a namespace, if they do.
pub(crate) fn exemption(context: Context<'_>, policy: Policy, namespace: &str) -> Option<String> {
    let request =
        Request::simulated(Target::Pod, "Pod", Operation::Create, namespace, Json::absent(), Json::absent());
    crate::webhook::is_exempt(context.config.webhook(policy), &request, context.home?)
        .then(|| format!("the pods of the namespace {namespace:?} are exempt from {policy}"))
}

/// The profiles that match a stored pod.
pub(crate) fn profiles<'s>(state: &'s State, pod: &Object<Pod>) -> Vec<&'s Object<Profile>> {
    let namespace = state.namespace(&pod.key.namespace).map(|namespace| &*namespace.labels);
    colocation::matching(state, namespace, &*pod.labels).collect()
}

/// Whether a draw decides if the profile applies. A record lacks what the draw was made from.
pub(crate) fn is_chancy(profile: &Profile) -> bool {
    matches!(profile.probability, Probability::Percent(1..100))
}

/// The changes of [`colocate`] that the stored pod is known not to have.
pub(crate) fn lacks(review: &Review<'_>) -> Vec<FieldChange> {
    let containers = review.doc.root().at(&["spec", "containers"]).items();
    let ours = containers.iter().position(|container| container.get("name").str() == CONTAINER);
    let requests = format!("/spec/containers/{}/resources/requests/", ours.unwrap_or(usize::MAX));
    let mut edits = review.doc.edits();
    edits.retain(|edit| {
        edit.path.starts_with("/metadata/labels")
            || ["/spec/schedulerName", "/spec/priorityClassName"].contains(&edit.path.as_str())
            || (edit.author.rule == rules::TRANSLATION
                && edit.new.exists()
                && edit.path.starts_with(&requests))
    });
    let of_whole_pod = |change: FieldChange| FieldChange {
        path: change.path.replacen(&requests, "/spec/containers/*/resources/requests/", 1),
        ..change
    };
    edits.iter().map(FieldChange::of).map(of_whole_pod).collect()
}

impl<'a> Request<'a> {
    /// A request that no API server sent. The object names itself.
    pub(crate) fn simulated(
        target: Target,
        kind: &'a str,
        operation: Operation,
        namespace: &'a str,
        object: &'a Json<'a>,
        old_object: &'a Json<'a>,
    ) -> Self {
        Self { uid: "", target, kind, operation, namespace, name: "", dry_run: false, object, old_object }
    }
}
