//! How many replicas a workload gets, and the floor under its autoscaler.

use super::{Wishes, keys, rules};
use crate::document::{Document, Path};
use crate::{Request, Review, Stop, workload};

/// The object's type, if the policy has a say in its count. A hibernated one, at 0, is left asleep.
pub(super) fn counted_type<'a>(review: &Review<'a>, current: i64) -> Option<&'a str> {
    let kind = review.request.object.at(&["metadata", "labels", keys::TYPE]).str();
    (current != 0 && !kind.is_empty()).then_some(kind)
}

pub(super) fn wanted(wishes: &Wishes<'_>, kind: &str) -> Result<i64, Stop> {
    match wishes.annotation(keys::REPLICAS) {
        "" if kind == "controller" && wishes.tolerance == Some("") => Ok(1),
        "" => Ok(2),
        text => match text.parse::<i32>() {
            Ok(count @ 0..) => Ok(count.into()),
            _ => rules::REPLICAS_INVALID.deny(format!(
                "the annotation {} is {text:?}; make it a whole number from 0 to {}, or remove it",
                keys::REPLICAS,
                i32::MAX
            )),
        },
    }
}

/// Whether a bad count is no reason to deny. The garbage collector cannot mend one that was stored before the
/// policy applied, and must still be able to finish a deletion.
pub(super) fn is_let_off(request: &Request<'_>) -> bool {
    let count = ["metadata", "annotations", keys::REPLICAS];
    request.drops_finalizers() && request.object.at(&count) == request.old_object.at(&count)
}

pub(super) fn raise_autoscaler<'a>(doc: &mut Document<'a>, spec: Path<'a>, floor: i64) {
    for bound in [spec.key("minReplicas"), spec.key("maxReplicas")] {
        if doc.get(bound).as_i64().unwrap_or(0) < floor {
            doc.by(rules::AUTOSCALER).set(bound, floor);
        }
    }
}

/// Gives the workload the wanted count, unless its scaler may have raised it. Returns the count that results.
pub(super) fn scale(review: &mut Review<'_>, current: i64, wanted: i64) -> i64 {
    if wanted < current
        && workload::scaler(review, workload::ALL_SCALERS, review.request.name, wanted).is_some()
    {
        return current;
    }
    review.doc.by(rules::REPLICAS);
    let why = format_args!("it has no autoscaler; to keep more, set the annotation {}", keys::REPLICAS);
    workload::set_replicas(review, wanted, rules::REPLICAS_LOWERED, why);
    wanted
}
