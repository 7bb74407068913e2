//! What the policies for Deployments, StatefulSets and DaemonSets share.

use std::fmt;

use berthd_model::records::Namespace;
use berthd_model::{Json, Kind, Object, Scaler, ScalerKind};

use crate::document::Path;
use crate::policies::{high_availability, hosted_control_plane};
use crate::{Miss, Operation, Review, Rule};

pub(crate) const REPLICAS: Path<'_> = Path::SPEC.key("replicas");
pub(crate) const TEMPLATE_METADATA: Path<'_> = Path::SPEC.key("template").key("metadata");

pub(crate) const HPAS: &[Kind] = &[Kind::Hpa];
pub(crate) const ALL_SCALERS: &[Kind] = &[Kind::Hpa, Kind::Hvpa];

/// The warnings that [`set_replicas`] gives.
const LOWERED: [Rule; 2] =
    [hosted_control_plane::rules::REPLICAS_LOWERED, high_availability::rules::REPLICAS_LOWERED];

/// The request's Namespace. Without it a policy cannot know whether it applies, and `missing` says so.
pub(crate) fn namespace<'a>(review: &mut Review<'a>, missing: Rule) -> Option<&'a Object<Namespace>> {
    let name = review.request.namespace;
    let namespace = review.view.namespace(name);
    if namespace.is_none() {
        review
            .warn(missing, format_args!("Namespace {name:?} was not found, so this policy changed nothing"));
    }
    namespace
}

/// The scaler of the workload under review, among `kinds`: [`HPAS`] or [`ALL_SCALERS`]. Without one it would
/// get `count` replicas.
///
/// A scaler may be too new for the mirror. The API server is worth asking if the workload is new too, since
/// its first placement lasts, or if it would lose pods.
pub(crate) fn scaler<'a>(
    review: &mut Review<'a>,
    kinds: &[Kind],
    name: &str,
    count: i64,
) -> Option<&'a Scaler> {
    let request = review.request;
    let found = review.view.read(HPAS).scalers().of(request.namespace, request.kind, name);
    if found.is_some_and(|scaler| scaler.kind == ScalerKind::HorizontalPodAutoscaler) {
        return found;
    }
    review.view.read(kinds);
    let found = found.filter(|_| kinds.contains(&Kind::Hvpa));
    if found.is_none() && (request.operation == Operation::Create || lowered_from(review, count).is_some()) {
        review.view.miss(Miss::within(kinds, request.namespace));
    }
    found
}

/// The count that the writer sent, if `count` is less.
fn lowered_from(review: &Review<'_>, count: i64) -> Option<i64> {
    review.request.object.at(&["spec", "replicas"]).as_i64().filter(|sent| count < *sent)
}

/// Sets `spec.replicas` by the current rule, with the warning `lowered` if the writer asked for more.
pub(crate) fn set_replicas(review: &mut Review<'_>, count: i64, lowered: Rule, why: impl fmt::Display) {
    if review.doc.get(REPLICAS).as_i64() == Some(count) {
        return;
    }
    review.doc.set(REPLICAS, count);
    // What an earlier policy said about its own count is no longer true.
    review.warnings.retain(|(rule, _)| !LOWERED.contains(rule));
    if let Some(sent) = lowered_from(review, count) {
        review.warn(lowered, format_args!("spec.replicas was lowered from {sent} to {count}: {why}"));
    }
}

/// The label keys that a `LabelSelector` uses.
pub(crate) fn selector_keys<'j>(selector: &'j Json<'_>) -> impl Iterator<Item = &'j str> {
    let expressions = selector.get("matchExpressions").items().iter();
    let labels = selector.get("matchLabels").members();
    labels.map(|(key, _)| &**key).chain(expressions.map(|expression| expression.get("key").str()))
}
