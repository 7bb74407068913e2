//! The `hostedControlPlane` section of the configuration.

use std::collections::BTreeMap;

use berthd_model::StringMap;
use berthd_model::selector::{is_label_key, is_label_value, is_subdomain};
use k8s_openapi::api::core::v1::{Probe, SecurityContext};
use serde::Deserialize;
use serde_json::Value;

use crate::config::null_is_default;
use crate::{ConfigError, verbatim};

/// The policy's settings.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub enabled: bool,
    pub shadow: Option<bool>,
    #[serde(deserialize_with = "crate::config::null_is_default")]
    pub webhook: crate::webhook::Settings,
    /// For every workload.
    #[serde(deserialize_with = "null_is_default")]
    pub defaults: WorkloadSettings,
    /// Laid over the defaults, by the workload's name.
    #[serde(deserialize_with = "null_is_default")]
    pub workloads: BTreeMap<String, WorkloadSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            shadow: None,
            webhook: Default::default(),
            defaults: WorkloadSettings::default(),
            workloads: BTreeMap::new(),
        }
    }
}

/// One layer of settings. The maps of values are by container name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct WorkloadSettings {
    pub replicas: Option<i64>,
    pub priority_class: Option<String>,
    pub additional_labels: StringMap,
    pub additional_annotations: StringMap,
    pub set_default_security_context: Option<bool>,
    pub security_contexts: BTreeMap<String, Value>,
    pub liveness_probes: BTreeMap<String, Value>,
    pub readiness_probes: BTreeMap<String, Value>,
    pub startup_probes: BTreeMap<String, Value>,
    pub resources: BTreeMap<String, ContainerResources>,
    pub preserve_resources: Option<bool>,
}

/// A container's requests and limits, as written; null where it is to have none.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContainerResources {
    pub requests: Value,
    pub limits: Value,
}

impl Settings {
    pub(super) fn of(&self, workload: &str) -> Layers<'_> {
        Layers { own: self.workloads.get(workload), defaults: &self.defaults }
    }
}

/// The settings of one workload.
#[derive(Clone, Copy)]
pub(super) struct Layers<'a> {
    own: Option<&'a WorkloadSettings>,
    defaults: &'a WorkloadSettings,
}

impl<'a> Layers<'a> {
    /// The workload's own value, or else the default.
    pub fn first<T>(self, read: impl Fn(&'a WorkloadSettings) -> Option<T>) -> Option<T> {
        self.own.and_then(&read).or_else(|| read(self.defaults))
    }

    /// The entries of both layers, the winning ones last.
    pub fn entries(
        self,
        map: fn(&WorkloadSettings) -> &StringMap,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        [self.defaults].into_iter().chain(self.own).flat_map(move |layer| map(layer).iter())
    }
}

impl WorkloadSettings {
    /// Refuses what the API server would refuse in every workload. `at` is this layer's key.
    pub(super) fn check(&self, at: &str) -> Result<(), ConfigError> {
        let require =
            |sound, key: &str, reason: &str| ConfigError::unless(sound, format_args!("{at}.{key}"), reason);
        let replicas = self.replicas.unwrap_or(0);
        require((0..=i32::MAX.into()).contains(&replicas), "replicas", "must be from 0 to 2147483647")?;
        let class = self.priority_class.as_deref().unwrap_or_default();
        require(
            class.is_empty() || is_subdomain(class),
            "priorityClass",
            "is not a valid PriorityClass name",
        )?;
        for (key, value) in self.additional_labels.iter() {
            let sound = is_label_key(key) && is_label_value(value);
            require(sound, &format!("additionalLabels.{key}"), "is not a valid label")?;
        }
        for (key, _) in self.additional_annotations.iter() {
            let sound = is_label_key(&key.to_lowercase());
            require(sound, &format!("additionalAnnotations.{key}"), "is not a valid annotation key")?;
        }
        for (container, context) in &self.security_contexts {
            verbatim::check::<SecurityContext>(&format!("{at}.securityContexts.{container}"), context)?;
        }
        for (key, probes) in [
            ("livenessProbes", &self.liveness_probes),
            ("readinessProbes", &self.readiness_probes),
            ("startupProbes", &self.startup_probes),
        ] {
            for (container, probe) in probes {
                verbatim::check::<Probe>(&format!("{at}.{key}.{container}"), probe)?;
            }
        }
        self.resources.iter().try_for_each(|(container, resources)| {
            verbatim::check_resources(
                &format!("{at}.resources.{container}"),
                &resources.requests,
                &resources.limits,
            )
        })
    }
}
