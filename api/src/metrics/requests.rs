//! Counts and times the webhooks' answers. Every series is found by an index worked out ahead.

use std::time::Duration;

use berthd_policy::{Decision, Policy, Stage, Target};
use http::StatusCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::rules::RuleHits;

/// From a decision made in memory to one that waited for the API server until the webhook timed out.
const BUCKETS: [f64; 14] =
    [25e-6, 5e-5, 1e-4, 25e-5, 5e-4, 1e-3, 25e-4, 5e-3, 0.01, 0.025, 0.1, 0.5, 2.5, 10.0];

type Labels<const N: usize> = [(&'static str, &'static str); N];
type Histograms<const N: usize> = Family<Labels<N>, Histogram>;

/// The metrics that requests add to.
pub struct Requests {
    /// By stage, then by target.
    series: [[Series; Target::ALL.len()]; 2],
    by_policy: [Histogram; Policy::ALL.len()],
    rules: RuleHits,
    verdicts: Family<Labels<3>, Counter>,
    durations: Histograms<2>,
    policy_durations: Histograms<1>,
    errors: Family<[(&'static str, String); 2], Counter>,
}

/// Those of one stage and kind.
struct Series {
    duration: Histogram,
    allowed: Counter,
    changed: Counter,
    denied: Counter,
}

fn stage_name(stage: Stage) -> &'static str {
    match stage {
        Stage::Mutate => "mutate",
        Stage::Validate => "validate",
    }
}

impl Requests {
    pub fn new() -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(BUCKETS);
        let (durations, policy_durations) =
            (Histograms::new_with_constructor(histogram), Histograms::new_with_constructor(histogram));
        let verdicts = Family::default();
        let series = |stage, target: Target| {
            let (stage, kind) = (("stage", stage_name(stage)), ("kind", target.kind()));
            let [allowed, changed, denied] = ["allowed", "changed", "denied"]
                .map(|verdict| verdicts.get_or_create_owned(&[stage, kind, ("verdict", verdict)]));
            Series { duration: durations.get_or_create_owned(&[stage, kind]), allowed, changed, denied }
        };
        let requests = Self {
            series: [Stage::Mutate, Stage::Validate]
                .map(|stage| Target::ALL.map(|target| series(stage, target))),
            by_policy: Policy::ALL
                .map(|policy| policy_durations.get_or_create_owned(&[("policy", policy.name())])),
            rules: RuleHits::new(),
            verdicts,
            durations,
            policy_durations,
            errors: Family::default(),
        };
        // A counter that begins at 1 shows no increase, and an alert would miss the first failure.
        for &stage in Stage::BOTH {
            for status in [StatusCode::INTERNAL_SERVER_ERROR, StatusCode::SERVICE_UNAVAILABLE] {
                requests.errors_of(stage, status);
            }
        }
        requests
    }

    pub fn count_decision(&self, stage: Stage, decision: &Decision, took: Duration) {
        let (series, seconds) = (&self.series[stage as usize][decision.target as usize], took.as_secs_f64());
        series.duration.observe(seconds);
        match decision.denial {
            Some(_) => series.denied.inc(),
            None if decision.patch.is_empty() => series.allowed.inc(),
            None => series.changed.inc(),
        };
        let acted = self.rules.count(decision);
        for (histogram, _) in self.by_policy.iter().zip(acted).filter(|(_, acted)| *acted) {
            histogram.observe(seconds);
        }
    }

    pub fn count_error(&self, stage: Stage, status: StatusCode) {
        self.errors_of(stage, status).inc();
    }

    fn errors_of(&self, stage: Stage, status: StatusCode) -> Counter {
        self.errors
            .get_or_create_owned(&[("stage", stage_name(stage).into()), ("code", status.as_str().into())])
    }

    pub(super) fn register(&self, registry: &mut Registry) {
        registry.register("admission_requests", "Reviews that got a verdict", self.verdicts.clone());
        registry.register("admission_errors", "Reviews that got an HTTP error instead", self.errors.clone());
        registry.register(
            "admission_duration_seconds",
            "From the end of a review's body to its verdict",
            self.durations.clone(),
        );
        registry.register(
            "policy_duration_seconds",
            "The same, of the reviews that a policy changed, warned of or denied",
            self.policy_durations.clone(),
        );
        registry.register_collector(Box::new(self.rules.clone()));
    }
}
