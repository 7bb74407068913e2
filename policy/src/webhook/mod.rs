//! When the API server should call berthd, and what it does if the call fails.
//!
//! ```text
//! each policy's Needs + its `webhook` settings ─> plan ─> Entries, of which a request matches at most one a stage
//! ```
//!
//! One call runs the whole chain, so the order of the policies never depends on the entries. That also
//! means that a call made for one policy reaches the others, which is why [`is_exempt`] exists.

pub(crate) mod condition;
mod plan;
#[cfg(test)]
mod tests;

use std::time::Duration;

use berthd_model::selector::is_dns_label;
use serde::{Deserialize, Serialize};

pub use plan::{Entry, plan};

use crate::{ConfigError, Request, Stage, Target};
use condition::Condition;

/// Their pods bring a cluster back, so they never wait for berthd.
const SYSTEM_NAMESPACES: [&str; 2] = ["kube-system", "koordinator-system"];

/// berthd's own workload has this name, or this value in [`NAME_LABEL`].
const OWN_NAME: &str = "berthd";
const NAME_LABEL: &str = "app.kubernetes.io/name";

/// What the API server does with a request that berthd did not answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailurePolicy {
    Fail,
    Ignore,
}

/// The `webhook` key of a policy's section. Only a daemon that registers itself reads it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// Unset, it depends on what is being written.
    pub failure_policy: Option<FailurePolicy>,
    #[serde(with = "humantime_serde")]
    pub timeout: Option<Duration>,
    /// Besides those that are always exempt.
    pub exempt_namespaces: Vec<String>,
}

impl Settings {
    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        let fits = |timeout: Duration| (1..=30).contains(&timeout.as_secs()) && timeout.subsec_nanos() == 0;
        let reason = "the API server takes whole seconds from 1s to 30s";
        ConfigError::unless(self.timeout.is_none_or(fits), "webhook.timeout", reason)?;
        self.exempt_namespaces.iter().try_for_each(|name| {
            let reason = format_args!("{name:?} is not the name of a namespace");
            ConfigError::unless(is_dns_label(name), "webhook.exemptNamespaces", reason)
        })
    }

    /// Whether the policy leaves all of `target` in `namespace` alone.
    fn exempts(&self, target: Target, namespace: &str, home: &str) -> bool {
        match target {
            // A quota is known by its name alone, so one that went unchecked anywhere could break any tree.
            Target::Quota | Target::Node => false,
            Target::Pod if namespace == home || SYSTEM_NAMESPACES.contains(&namespace) => true,
            _ => self.exempt_namespaces.iter().any(|exempt| exempt == namespace),
        }
    }

    fn failure_policy(&self, subject: Subject, namespace: &str) -> FailurePolicy {
        self.failure_policy.unwrap_or(match subject {
            Subject::NewQuotas | Subject::Quotas => FailurePolicy::Fail,
            Subject::Workloads if namespace != "kube-system" => FailurePolicy::Fail,
            _ => FailurePolicy::Ignore,
        })
    }

    fn timeout_seconds(&self, subject: Subject) -> u64 {
        let default = match subject {
            Subject::NewQuotas | Subject::Quotas => 15,
            Subject::Workloads => 10,
            _ => 5,
        };
        self.timeout.map_or(default, |timeout| timeout.as_secs())
    }
}

/// Whether a daemon that registers itself, and lives in the namespace `home`, keeps a policy with these
/// settings away from `request`.
pub(crate) fn is_exempt(settings: &Settings, request: &Request<'_>, home: &str) -> bool {
    let is_own_workload = || {
        let metadata = request.object.get("metadata");
        Subject::Workloads.targets().contains(&request.target)
            && [metadata.get("name"), metadata.at(&["labels", NAME_LABEL])]
                .iter()
                .any(|name| name.str() == OWN_NAME)
    };
    settings.exempts(request.target, request.namespace, home)
        || (request.namespace == home && is_own_workload())
}

/// What [`is_exempt`] asks about berthd's own workload, for the API server to ask.
fn own_workload(home: &str) -> Condition {
    let named = Condition::field_is("object.metadata.?name.orValue('')", OWN_NAME);
    Condition::field_is("request.namespace", home).and(named.or(condition::label(NAME_LABEL).is(OWN_NAME)))
}

/// A stage, some operations and some resources. No request belongs to two subjects in one stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    NewPods,
    Nodes,
    NewQuotas,
    /// With their autoscalers.
    Workloads,
    MutatedPods,
    PodUpdates,
    Quotas,
}

impl Subject {
    const ALL: [Self; 7] = [
        Self::NewPods,
        Self::Nodes,
        Self::NewQuotas,
        Self::Workloads,
        Self::MutatedPods,
        Self::PodUpdates,
        Self::Quotas,
    ];

    pub fn stage(self) -> Stage {
        match self {
            Self::NewPods | Self::Nodes | Self::NewQuotas | Self::Workloads => Stage::Mutate,
            Self::MutatedPods | Self::PodUpdates | Self::Quotas => Stage::Validate,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::NewPods | Self::MutatedPods => "pods",
            Self::PodUpdates => "pod-updates",
            Self::Nodes => "nodes",
            Self::NewQuotas | Self::Quotas => "quotas",
            Self::Workloads => "workloads",
        }
    }

    fn operations(self) -> &'static [&'static str] {
        match self {
            Self::NewPods | Self::MutatedPods | Self::NewQuotas => &["CREATE"],
            Self::PodUpdates => &["UPDATE"],
            Self::Nodes | Self::Workloads => &["CREATE", "UPDATE"],
            Self::Quotas => &["CREATE", "UPDATE", "DELETE"],
        }
    }

    fn targets(self) -> &'static [Target] {
        match self {
            Self::NewPods | Self::MutatedPods | Self::PodUpdates => &[Target::Pod],
            Self::Nodes => &[Target::Node],
            Self::NewQuotas | Self::Quotas => &[Target::Quota],
            Self::Workloads => {
                &[Target::Deployment, Target::StatefulSet, Target::DaemonSet, Target::Hpa, Target::Hvpa]
            }
        }
    }
}

/// Requests on which a policy may do something. It may name too many, but never too few.
#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub subject: Subject,
    /// Some of the subject's.
    pub targets: &'static [Target],
    /// A label that must be `true` on the Namespace, which a condition cannot see.
    pub namespace_label: Option<&'static str>,
    pub when: Condition,
}

impl Need {
    pub fn new(subject: Subject, when: Condition) -> Self {
        Self { subject, targets: subject.targets(), namespace_label: None, when }
    }
}
