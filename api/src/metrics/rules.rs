//! Counts what each rule did, and what it would have done if its policy were not in shadow.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use berthd_policy::{Changes, Decision, Denial, Policy, Rule, Shadowed};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;
use smallvec::SmallVec;

const MODES: [&str; 2] = ["on", "shadow"];
const EFFECTS: [&str; 3] = ["changed", "warned", "denied"];

/// One rule's counts, by mode and then by effect.
type Hits = [[AtomicU64; EFFECTS.len()]; MODES.len()];

/// A count for every rule. Most rules have only one effect, so a series is shown once it is above zero.
#[derive(Clone, Debug)]
pub(super) struct RuleHits(Arc<foldhash::HashMap<Rule, Hits>>);

/// For each policy, whether it did anything.
type Acted = [bool; Policy::ALL.len()];

impl RuleHits {
    pub fn new() -> Self {
        let rules = Policy::ALL.into_iter().flat_map(Policy::rules);
        Self(Arc::new(rules.map(|rule| (*rule, Hits::default())).collect()))
    }

    /// Counts each rule once for each effect that it had on this request.
    pub fn count(&self, decision: &Decision) -> Acted {
        for Shadowed { changes, warnings, denial, .. } in &decision.shadowed {
            self.count_effects(true, changes, warnings, denial.as_ref());
        }
        self.count_effects(false, &decision.changes, &decision.warnings, decision.denial.as_ref())
    }

    fn count_effects(
        &self,
        shadow: bool,
        changes: &Changes,
        warnings: &[(Rule, String)],
        denial: Option<&Denial>,
    ) -> Acted {
        let changed = changes.rules().iter().map(|rule| (*rule, 0));
        let warned = warnings.iter().map(|(rule, _)| (*rule, 1));
        let denied = denial.map(|denial| (denial.rule, 2));
        let (mut acted, mut counted) = (Acted::default(), SmallVec::<&AtomicU64, 16>::new());
        for (rule, effect) in changed.chain(warned).chain(denied) {
            acted[rule.policy as usize] = true;
            let Some(hits) = self.0.get(&rule) else { continue };
            let count = &hits[usize::from(shadow)][effect];
            if !counted.iter().any(|other| std::ptr::eq(*other, count)) {
                count.fetch_add(1, Ordering::Relaxed);
                counted.push(count);
            }
        }
        acted
    }
}

impl Collector for RuleHits {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        let help = "Reviews that a rule changed, warned of or denied; in shadow mode, would have.";
        let mut family = out.encode_descriptor("rule_hits", help, None, MetricType::Counter)?;
        for rule in Policy::ALL.into_iter().flat_map(Policy::rules) {
            for (mode, counts) in MODES.into_iter().zip(&self.0[rule]) {
                let counts = counts.iter().map(|count| count.load(Ordering::Relaxed));
                for (effect, count) in EFFECTS.into_iter().zip(counts).filter(|(_, count)| *count > 0) {
                    let labels = [
                        ("policy", rule.policy.name()),
                        ("rule", rule.id),
                        ("effect", effect),
                        ("mode", mode),
                    ];
                    family.encode_family(&labels)?.encode_counter::<NoLabelSet, _, u64>(&count, None)?;
                }
            }
        }
        Ok(())
    }
}
