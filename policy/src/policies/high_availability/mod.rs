//! The `highAvailability` policy: a Namespace says which failures its workloads must survive, and they get
//! the replicas, zones, spread and tolerations for it. It reads Gardener's labels and annotations.

pub(crate) mod needs;
mod placement;
mod replicas;

use berthd_model::{Json, Kind, KindSet, StringMap};
use serde::Deserialize;

use super::Logic;
use crate::document::Path;
use crate::{ConfigError, Review, Stop, Target, workload};

pub mod rules {
    crate::rule::rules! { HighAvailability:
        NAMESPACE_MISSING = "high-availability-namespace-missing",
        REPLICAS_INVALID = "high-availability-replicas-invalid",
        AUTOSCALER = "high-availability-autoscaler",
        REPLICAS = "high-availability-replicas",
        REPLICAS_LOWERED = "high-availability-replicas-lowered",
        ZONE_PINNING = "high-availability-zone-pinning",
        SPREAD = "high-availability-spread",
        SPREAD_PER_REVISION = "high-availability-spread-per-revision",
        TOLERATIONS = "high-availability-tolerations",
    }
}

/// The labels and annotations that steer the policy.
pub mod keys {
    pub const CONSIDER: &str = "high-availability-config.resources.gardener.cloud/consider";
    pub const TOLERANCE: &str = "high-availability-config.resources.gardener.cloud/failure-tolerance-type";
    pub const ZONES: &str = "high-availability-config.resources.gardener.cloud/zones";
    pub const ZONE_PINNING: &str = "high-availability-config.resources.gardener.cloud/zone-pinning";
    pub const TYPE: &str = "high-availability-config.resources.gardener.cloud/type";
    pub const SKIP: &str = "high-availability-config.resources.gardener.cloud/skip";
    pub const REPLICAS: &str = "high-availability-config.resources.gardener.cloud/replicas";
    pub const HOST_SPREAD: &str = "high-availability-config.resources.gardener.cloud/host-spread";
}

/// The `highAvailability` section of the configuration.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub enabled: bool,
    pub shadow: Option<bool>,
    #[serde(deserialize_with = "crate::config::null_is_default")]
    pub webhook: crate::webhook::Settings,
    /// For how long pods stay on a node that is not ready.
    pub default_not_ready_toleration_seconds: Option<i64>,
    /// For how long pods stay on a node that cannot be reached.
    pub default_unreachable_toleration_seconds: Option<i64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            shadow: None,
            webhook: Default::default(),
            default_not_ready_toleration_seconds: None,
            default_unreachable_toleration_seconds: None,
        }
    }
}

/// What the Namespace and the object ask for.
struct Wishes<'a> {
    /// The object's own.
    metadata: &'a Json<'a>,
    /// The Namespace's annotations.
    namespace: &'a StringMap,
    /// Unset, empty and non-empty all mean different things.
    tolerance: Option<&'a str>,
}

impl<'a> Wishes<'a> {
    /// `None` unless the Namespace opts in and the object does not opt out.
    fn of(review: &mut Review<'a>) -> Option<Self> {
        let metadata = review.request.object.get("metadata");
        if !metadata.at(&["labels", keys::SKIP]).is_absent() {
            return None;
        }
        let namespace = workload::namespace(review, rules::NAMESPACE_MISSING)?;
        (namespace.labels.str(keys::CONSIDER) == "true").then(|| Self {
            metadata,
            namespace: &namespace.annotations,
            tolerance: namespace.annotations.get(keys::TOLERANCE),
        })
    }

    fn annotation(&self, key: &str) -> &'a str {
        self.metadata.at(&["annotations", key]).str()
    }

    fn zones(&self) -> Vec<&'a str> {
        let parts = self.namespace.str(keys::ZONES).split(',').map(str::trim_ascii);
        let mut zones: Vec<_> = parts.filter(|zone| !zone.is_empty()).collect();
        zones.sort_unstable();
        zones.dedup();
        zones
    }
}

impl Logic for Settings {
    fn kinds(&self) -> KindSet {
        [Kind::Namespace, Kind::Node, Kind::Hpa, Kind::Hvpa].into_iter().collect()
    }

    fn check(&self) -> Result<(), ConfigError> {
        [
            ("defaultNotReadyTolerationSeconds", self.default_not_ready_toleration_seconds),
            ("defaultUnreachableTolerationSeconds", self.default_unreachable_toleration_seconds),
        ]
        .into_iter()
        .try_for_each(|(key, seconds)| {
            ConfigError::unless(seconds.unwrap_or(0) >= 0, key, "must not be negative")
        })
    }

    fn mutate<'a>(&'a self, review: &mut Review<'a>) -> Result<(), Stop> {
        let outcome = match review.request.target {
            _ if !review.request.writes() => Ok(()),
            Target::Deployment | Target::StatefulSet => self.mutate_workload(review),
            Target::Hpa => mutate_autoscaler(review, Path::SPEC),
            Target::Hvpa => mutate_autoscaler(review, Path::SPEC.key("hpa").key("template").key("spec")),
            _ => Ok(()),
        };
        match outcome {
            Err(Stop::Denied(_)) if replicas::is_let_off(&review.request) => Ok(()),
            outcome => outcome,
        }
    }
}

fn mutate_autoscaler<'a>(review: &mut Review<'a>, spec: Path<'a>) -> Result<(), Stop> {
    let current = review.doc.get(spec.key("minReplicas")).as_i64().unwrap_or(0);
    // Most autoscalers have no type, and those need no Namespace.
    if let Some(kind) = replicas::counted_type(review, current)
        && let Some(wishes) = Wishes::of(review)
    {
        replicas::raise_autoscaler(&mut review.doc, spec, current.max(replicas::wanted(&wishes, kind)?));
    }
    Ok(())
}

impl Settings {
    fn mutate_workload<'a>(&self, review: &mut Review<'a>) -> Result<(), Stop> {
        let Some(wishes) = Wishes::of(review) else { return Ok(()) };
        let mut count = review.doc.get(workload::REPLICAS).as_i64().unwrap_or(0);
        if let Some(kind) = replicas::counted_type(review, count) {
            count = replicas::scale(review, count, replicas::wanted(&wishes, kind)?);
        }
        let zones = wishes.zones();
        placement::pin_to_zones(&mut review.doc, &wishes, &zones);
        placement::spread(review, &wishes, zones.len() as i64, count);
        if review.request.target == Target::Deployment {
            placement::spread_per_revision(&mut review.doc);
        }
        placement::tolerate_evictions(&mut review.doc, self);
        Ok(())
    }
}
