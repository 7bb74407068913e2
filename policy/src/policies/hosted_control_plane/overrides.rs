//! Requests that the HostedControlPlane's annotations give single containers.

use std::collections::BTreeMap;

use berthd_model::Quantity;

use super::{Hosted, keys, rules};
use crate::Review;
use crate::document::Path;

/// Requests by container and resource.
pub(super) struct Overrides<'a>(BTreeMap<&'a str, BTreeMap<&'a str, Quantity>>);

impl<'a> Hosted<'a> {
    /// Reads the annotations that name this workload, and warns of what is wrong in them.
    pub(super) fn overrides(&self, review: &mut Review<'a>) -> Overrides<'a> {
        let mut overrides = Overrides(BTreeMap::new());
        for (key, value) in self.plane.annotations.iter() {
            let Some(target) = key.strip_prefix(keys::REQUEST_OVERRIDE) else { continue };
            let mut skip = |what: std::fmt::Arguments<'_>| {
                review.warn(
                    rules::REQUEST_OVERRIDE,
                    format_args!("HostedControlPlane annotation {key:?}: {what}"),
                );
            };
            match target.split_once('.') {
                None if target == self.name => {
                    skip(format_args!("skipped; it must end in WORKLOAD.CONTAINER"))
                }
                Some((workload, container)) if workload == self.name => {
                    let requests = overrides.0.entry(container).or_default();
                    for entry in value.split(',').map(str::trim_ascii).filter(|entry| !entry.is_empty()) {
                        match request(entry) {
                            Some(request) => requests.extend([request]),
                            None => skip(format_args!("skipped {entry:?}; write a request such as cpu=500m")),
                        }
                    }
                }
                _ => {}
            }
        }
        overrides
    }
}

/// Reads `cpu=500m`.
fn request(entry: &str) -> Option<(&str, Quantity)> {
    let (resource, quantity) = entry.split_once('=')?;
    let (resource, quantity): (_, Quantity) = (resource.trim_ascii(), quantity.trim_ascii().parse().ok()?);
    (!resource.is_empty() && !quantity.is_negative()).then_some((resource, quantity))
}

impl<'a> Overrides<'a> {
    pub(super) fn apply(&self, review: &mut Review<'a>, container: Path<'a>) {
        let Some((name, requests)) = self.0.get_key_value(review.doc.get(container.key("name")).str()) else {
            return;
        };
        let limits = review.doc.get(container.key("resources").key("limits")).clone();
        let limits = limits.finder();
        let mut within_limits = Vec::with_capacity(requests.len());
        for (&resource, &request) in requests {
            match Some(limits(resource)).filter(|limit| limit.exists()).and_then(|limit| limit.quantity().ok()) {
                Some(limit) if request > limit => review.warn(
                    rules::REQUEST_OVERRIDE,
                    format_args!("container {name:?}: skipped a request of {request} for {resource:?}, above its limit of {limit}"),
                ),
                _ => within_limits.push((resource, request)),
            }
        }
        review
            .doc
            .by(rules::REQUEST_OVERRIDE)
            .set_each(container.key("resources").key("requests"), within_limits);
    }
}
