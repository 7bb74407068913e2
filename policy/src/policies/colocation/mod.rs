//! The `colocation` policy: profiles turn ordinary pods into Koordinator's, low-priority pods move to
//! reclaimed resources, and pods that contradict themselves are denied.
//!
//! ```text
//! match ─> draw ─> apply profiles ─> translate ─> annotate for koordlet ─> rewrite GPUs ─┐
//!   ^───────────────────────────── until nothing changes ────────────────────────────────┘
//! ```

mod class;
mod draw;
mod extended_spec;
mod gpu;
mod matching;
pub(crate) mod needs;
mod profile;
mod resource_quota;
pub mod rules;
pub(super) mod translation;
mod types;
mod validation;

use berthd_model::records::Profile;
use berthd_model::{Kind, KindSet, Object};
use serde::Deserialize;

pub use class::{Class, Qos};
pub use draw::{ANNOTATION as DRAW_ANNOTATION, identity, is_drawn};
pub use matching::{SelectorField, Verdict, contenders, matching, verdict};

use super::Logic;
use crate::{Operation, Review, Stop, Target};
use draw::Draw;
use translation::Taken;

/// Profiles that still change the pod in this pass never settle.
const LAST_PASS: usize = 5;

/// The profiles that match a pod, in order of name.
type Matched<'a> = smallvec::SmallVec<&'a Object<Profile>, 4>;

/// The `colocation` section of the configuration.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub enabled: bool,
    pub shadow: Option<bool>,
    #[serde(deserialize_with = "crate::config::null_is_default")]
    pub webhook: crate::webhook::Settings,
    /// Every pod keeps `cpu` and `memory`.
    pub skip_mutating_resources: bool,
    /// koordlet's annotation is neither checked nor written.
    pub disable_extended_resource_spec: bool,
    /// An update may change the label `koordinator.sh/priority`.
    pub skip_validating_priority: bool,
    /// GPU requests stay as written.
    pub disable_device_resource_spec: bool,
    /// GPU requests are validated.
    pub validate_pod_device_resource: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            shadow: None,
            webhook: Default::default(),
            skip_mutating_resources: false,
            disable_extended_resource_spec: false,
            skip_validating_priority: false,
            disable_device_resource_spec: false,
            validate_pod_device_resource: false,
        }
    }
}

impl Logic for Settings {
    fn kinds(&self) -> KindSet {
        let quotas = (!self.skip_mutating_resources).then_some(Kind::ResourceQuota);
        [Kind::Namespace, Kind::Profile, Kind::PriorityClass].into_iter().chain(quotas).collect()
    }

    fn mutate<'a>(&'a self, review: &mut Review<'a>) -> Result<(), Stop> {
        if !review.request.creates(Target::Pod) {
            return Ok(());
        }
        types::check_outline(review.doc.root())?;
        let taken = self.settle(review)?;
        resource_quota::warn_of_refusal(review, taken);
        Ok(())
    }

    fn validate<'a>(&'a self, review: &mut Review<'a>) -> Result<(), Stop> {
        let (request, pod) = (review.request, review.doc.root());
        if request.target != Target::Pod || !request.writes() {
            return Ok(());
        }
        types::check_outline(pod)?;
        if validation::only_drops_finalizers(&request, pod) {
            return Ok(());
        }
        validation::no_reserve_pod(pod)?;
        if request.operation == Operation::Update {
            let old = request.old_object;
            validation::qos_immutable(old, pod)?;
            validation::priority_class_immutable(old, pod)?;
            if !self.skip_validating_priority {
                validation::priority_label_immutable(old, pod)?;
            }
        }
        validation::batch_needs_be(pod)?;
        validation::qos_fits_priority(pod)?;
        validation::whole_cpus(pod)?;
        if self.validate_pod_device_resource {
            gpu::validate(pod)?;
        }
        Ok(())
    }
}

impl Settings {
    /// Repeats the pass until it changes nothing, so that a second call of the webhook changes nothing either.
    fn settle<'a>(&self, review: &mut Review<'a>) -> Result<Taken, Stop> {
        let (mut draw, mut taken) = (Draw::of(review), Taken::default());
        let mut matched = matching::decide(review)?;
        for pass in 1..=LAST_PASS {
            let before = review.doc.root().clone();
            self.pass(review, &matched, &mut draw, &mut taken)?;
            if *review.doc.root() == before {
                break;
            }
            if pass > 1 {
                feed_each_other(review, &matched, pass)?;
            }
            let last = std::mem::replace(&mut matched, matching::decide(review)?);
            if would_change_nothing(&last, &matched) {
                break;
            }
        }
        Ok(taken)
    }

    fn pass<'a>(
        &self,
        review: &mut Review<'a>,
        matched: &Matched<'a>,
        draw: &mut Draw<'a>,
        taken: &mut Taken,
    ) -> Result<(), Stop> {
        profile::apply_all(review, matched, draw)?;
        let doc = &mut review.doc;
        draw.record(doc);
        let skipped =
            self.skip_mutating_resources || matched.iter().any(|profile| profile.skip_update_resources);
        if !matched.is_empty() && !skipped {
            translation::translate(doc, taken)?;
        }
        if !self.disable_extended_resource_spec {
            extended_spec::annotate(doc)?;
        }
        if !self.disable_device_resource_spec {
            gpu::rewrite(doc)?;
        }
        Ok(())
    }
}

/// Whether a pass with the profiles `next` provably leaves the result of one with `last` as it is.
///
/// 1. The same profiles are drawn alike, because the pod's identity is fixed.
/// 2. They write constants, so the last writer of each place wins again, and none writes where the later
///    steps do. Those therefore see their own result.
/// 3. They leave it alone: translation keeps the pod's class and leaves nothing to move, the annotation is
///    a function of what it left, and GPU rewriting is idempotent and touches other names than either.
fn would_change_nothing(last: &Matched<'_>, next: &Matched<'_>) -> bool {
    last.iter().map(|profile| &profile.key).eq(next.iter().map(|profile| &profile.key))
        && next.iter().all(|profile| profile::writes_constants(profile))
}

fn feed_each_other(review: &mut Review<'_>, matched: &Matched<'_>, pass: usize) -> Result<(), Stop> {
    const ADVICE: &str = "let no profile write what another selects on, copies or patches";
    let names: Vec<&str> = matched.iter().map(|profile| profile.key.name.as_str()).collect();
    if pass == LAST_PASS {
        return rules::PROFILES_UNSETTLED
            .deny(format!("the profiles {names:?} still change the pod in pass {LAST_PASS}; {ADVICE}"));
    }
    review.warn(rules::PROFILES_FEED, format_args!("the profiles {names:?} changed the pod again; {ADVICE}"));
    Ok(())
}
