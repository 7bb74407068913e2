//! From what each policy needs to entries that do not overlap.
//!
//! Namespaces are split by the labels that some policy asks for, and by name where exemptions or failure
//! policies differ. In each part a request gets the entry that fails closed if a policy that fails closed
//! needs it, and otherwise the one that fails open. Names whose entries come out alike share them.

use std::collections::BTreeSet;

use berthd_model::KindSet;
use serde_json::{Value, json};

use super::condition::{Condition, quoted};
use super::{FailurePolicy, Need, SYSTEM_NAMESPACES, Subject, own_workload};
use crate::{Config, Policy, Stage, Target};

/// Stands for every namespace that no setting names.
const OTHERS: &str = "";

/// The shortest that the API server takes. Nobody should wait for an answer that changes nothing.
const SHADOW_TIMEOUT_SECONDS: u64 = 1;

/// One webhook of a configuration, but for its address.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub subject: Subject,
    /// As the API server stores it, with every default spelled out.
    pub webhook: Value,
}

/// What an entry does in the namespaces that it selects.
#[derive(PartialEq)]
struct Call {
    failure_policy: FailurePolicy,
    timeout_seconds: u64,
    targets: Vec<Target>,
    when: Condition,
}

/// The entries for a daemon in the namespace `home`, on a cluster that lacks the definitions `absent`.
pub fn plan(config: &Config, absent: KindSet, home: &str) -> Vec<Entry> {
    let needs: Vec<(Policy, Need)> = (config.enabled())
        .flat_map(|policy| config.needs(policy, absent).into_iter().map(move |need| (policy, need)))
        .filter(|(_, need)| need.when != Condition::Never)
        .collect();
    let planner = |subject| {
        let needs = needs.iter().filter(|(_, need)| need.subject == subject).collect();
        Planner { config, home, subject, needs }
    };
    Subject::ALL.into_iter().flat_map(|subject| planner(subject).entries()).collect()
}

struct Planner<'a> {
    config: &'a Config,
    home: &'a str,
    subject: Subject,
    needs: Vec<&'a (Policy, Need)>,
}

impl Planner<'_> {
    fn entries(&self) -> Vec<Entry> {
        let labels: BTreeSet<&str> = self.needs.iter().filter_map(|(_, need)| need.namespace_label).collect();
        let exempt =
            self.needs.iter().flat_map(|(policy, _)| &self.config.webhook(*policy).exempt_namespaces);
        let names: BTreeSet<&str> =
            exempt.map(String::as_str).chain(SYSTEM_NAMESPACES).chain([self.home, OTHERS]).collect();

        let mut entries: Vec<Entry> = Vec::new();
        for bits in 0..1 << labels.len() {
            let held: Vec<&str> = (labels.iter().enumerate())
                .filter_map(|(at, label)| (bits >> at & 1 == 1).then_some(*label))
                .collect();
            let mut shared: Vec<(Call, BTreeSet<&str>)> = Vec::new();
            for &name in &names {
                for call in self.calls(name, &held) {
                    match shared.iter_mut().find(|(known, _)| *known == call) {
                        Some((_, members)) => members.extend([name]),
                        None => shared.push((call, [name].into())),
                    }
                }
            }
            for (call, members) in shared {
                let by_label = labels.iter().map(|label| term(label, held.contains(label), ["true"]));
                let terms = by_label.chain(by_name(&members, &names)).collect();
                entries.push(self.entry(&call, terms, &entries));
            }
        }
        entries
    }

    /// The calls for the namespace `name` if it has the labels `held`.
    fn calls(&self, name: &str, held: &[&str]) -> Vec<Call> {
        let applies = |(policy, need): &&(Policy, Need)| {
            need.namespace_label.is_none_or(|label| held.contains(&label))
                && !self.config.webhook(*policy).exempts(need.targets[0], name, self.home)
        };
        let (closed, open): (Vec<_>, Vec<_>) =
            self.needs.iter().copied().filter(applies).partition(|(policy, _)| {
                !self.config.is_shadow(*policy)
                    && self.config.webhook(*policy).failure_policy(self.subject, name) == FailurePolicy::Fail
            });
        let mut open = self.call(FailurePolicy::Ignore, &open);
        open.when = open.when.and(wanted_by(&closed, &open.targets).not());
        let calls = [self.call(FailurePolicy::Fail, &closed), open];
        calls.into_iter().filter(|call| call.when != Condition::Never).collect()
    }

    fn call(&self, failure_policy: FailurePolicy, needs: &[&(Policy, Need)]) -> Call {
        let is_needed = |target: &Target| needs.iter().any(|(_, need)| need.targets.contains(target));
        let targets: Vec<Target> = self.subject.targets().iter().copied().filter(is_needed).collect();
        let timeouts = (needs.iter().filter(|(policy, _)| !self.config.is_shadow(*policy)))
            .map(|(policy, _)| self.config.webhook(*policy).timeout_seconds(self.subject));
        Call {
            failure_policy,
            timeout_seconds: timeouts.max().unwrap_or(SHADOW_TIMEOUT_SECONDS),
            when: wanted_by(needs, &targets),
            targets,
        }
    }

    fn entry(&self, call: &Call, terms: Vec<Value>, earlier: &[Entry]) -> Entry {
        let alike =
            earlier.iter().filter(|entry| entry.webhook["failurePolicy"] == json!(call.failure_policy));
        let number = Some(alike.count() + 1).filter(|number| *number > 1).map(|number| format!("-{number}"));
        let mode = if call.failure_policy == FailurePolicy::Fail { "fail-closed" } else { "fail-open" };
        let not_own = own_workload(self.home).provided(self.subject == Subject::Workloads).not();
        let conditions = [("answer-can-matter", &call.when), ("not-berthd-itself", &not_own)];
        let conditions: Vec<Value> = (conditions.into_iter())
            .filter_map(|(name, condition)| match condition {
                Condition::Cel(expression) => Some(json!({"name": name, "expression": expression})),
                _ => None,
            })
            .collect();
        let mut webhook = json!({
            "name": format!("{}{}.{mode}.berthd", self.subject.name(), number.unwrap_or_default()),
            "admissionReviewVersions": ["v1"],
            "rules": rules(self.subject, &call.targets),
            // An autoscaling/v1 write then reaches us as v2.
            "matchPolicy": "Equivalent",
            "namespaceSelector": if terms.is_empty() { json!({}) } else { json!({"matchExpressions": terms}) },
            "objectSelector": {},
            "matchConditions": Some(conditions).filter(|conditions| !conditions.is_empty()),
            "failurePolicy": call.failure_policy,
            "timeoutSeconds": call.timeout_seconds,
            // Allowing a quota write holds room for it.
            "sideEffects": if self.subject == Subject::Quotas { "NoneOnDryRun" } else { "None" },
        });
        if self.subject.stage() == Stage::Mutate {
            // A later webhook may inject a sidecar.
            webhook["reinvocationPolicy"] = json!("IfNeeded");
        }
        Entry { subject: self.subject, webhook }
    }
}

/// Whether one of `needs` wants a request, given that it is for one of `targets`.
fn wanted_by(needs: &[&(Policy, Need)], targets: &[Target]) -> Condition {
    Condition::any(needs.iter().map(|(_, need)| {
        let own: Vec<&Target> = targets.iter().filter(|target| need.targets.contains(target)).collect();
        let plurals: Vec<String> = own.iter().map(|target| quoted(resource(**target)[2])).collect();
        let is_own = match own.len() {
            0 => Condition::Never,
            count if count == targets.len() => Condition::Always,
            _ => Condition::Cel(format!("request.resource.resource in [{}]", plurals.join(", "))),
        };
        is_own.and(need.when.clone())
    }))
}

fn by_name(members: &BTreeSet<&str>, names: &BTreeSet<&str>) -> Option<Value> {
    const NAME: &str = "kubernetes.io/metadata.name";
    if !members.contains(OTHERS) {
        return Some(term(NAME, true, members.iter().copied()));
    }
    (members != names).then(|| term(NAME, false, names.difference(members).copied()))
}

fn term<'v>(key: &str, within: bool, values: impl IntoIterator<Item = &'v str>) -> Value {
    json!({"key": key, "operator": if within { "In" } else { "NotIn" }, "values": Vec::from_iter(values)})
}

fn rules(subject: Subject, targets: &[Target]) -> Vec<Value> {
    let resources: Vec<[&str; 3]> = targets.iter().copied().map(resource).collect();
    let rule = |group: &[[&str; 3]]| {
        json!({
            "apiGroups": [group[0][0]],
            "apiVersions": [group[0][1]],
            "resources": group.iter().map(|[.., plural]| *plural).collect::<Vec<_>>(),
            "operations": subject.operations(),
            "scope": "*",
        })
    };
    resources.chunk_by(|a, b| a[0] == b[0]).map(rule).collect()
}

/// Group, version and plural.
fn resource(target: Target) -> [&'static str; 3] {
    match target {
        Target::Pod => ["", "v1", "pods"],
        Target::Node => ["", "v1", "nodes"],
        Target::Quota => ["scheduling.sigs.k8s.io", "v1alpha1", "elasticquotas"],
        Target::Deployment => ["apps", "v1", "deployments"],
        Target::StatefulSet => ["apps", "v1", "statefulsets"],
        Target::DaemonSet => ["apps", "v1", "daemonsets"],
        Target::Hpa => ["autoscaling", "v2", "horizontalpodautoscalers"],
        Target::Hvpa => ["autoscaling.k8s.io", "v1alpha1", "hvpas"],
        Target::Other => unreachable!("no subject has it"),
    }
}
