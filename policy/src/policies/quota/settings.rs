//! The `quota` section of the configuration.

use berthd_model::{Accounting, ResourceList};
use serde::Deserialize;

use crate::ConfigError;

/// The settings of the `quota` policy, and of the accounting that it reads.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub enabled: bool,
    pub shadow: Option<bool>,
    #[serde(deserialize_with = "crate::config::null_is_default")]
    pub webhook: crate::webhook::Settings,
    /// Nothing is lent, and a min within a tree must be backed by a guarantee above it.
    pub guarantee_usage: bool,
    /// A child may name fewer resources in its max than its parent does.
    pub enable_update_resource_key: bool,
    /// Pods may belong to parent quotas.
    pub support_parent_quota_submit_pod: bool,
    /// Only its label puts a pod in a quota.
    pub disable_default_quota: bool,
    /// Each tree has its own pool, and its pods stay on its nodes.
    pub multi_quota_tree: bool,
    pub ignore_pod_overhead: bool,
    /// A pod stops counting when its grace period is over.
    pub ignore_terminating_pod: bool,
    /// A pod stops counting as soon as it is being deleted.
    pub immediate_ignore_terminating_pod: bool,
    /// Mins shrink to fit the pool that they share.
    pub enable_min_quota_scale: bool,
    /// The max of the default quota while it has no object.
    pub default_quota_max: ResourceList,
    /// The max of the system quota while it has no object.
    pub system_quota_max: ResourceList,
    /// A dry run that lacks only its parent passes with a warning. Flux dry-runs a whole commit before
    /// it applies any of it, so it could otherwise never add a parent together with its children.
    pub dry_run_allows_missing_parent: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let accounting = Accounting::default();
        Self {
            enabled: true,
            shadow: None,
            webhook: Default::default(),
            guarantee_usage: accounting.guarantee_usage,
            enable_update_resource_key: false,
            support_parent_quota_submit_pod: false,
            disable_default_quota: accounting.disable_default_quota,
            multi_quota_tree: accounting.multi_quota_tree,
            ignore_pod_overhead: accounting.ignore_pod_overhead,
            ignore_terminating_pod: accounting.ignore_terminating_pod,
            immediate_ignore_terminating_pod: accounting.immediate_ignore_terminating_pod,
            enable_min_quota_scale: accounting.enable_min_quota_scale,
            default_quota_max: accounting.default_quota_max,
            system_quota_max: accounting.system_quota_max,
            dry_run_allows_missing_parent: false,
        }
    }
}

impl Settings {
    pub(super) fn accounting(&self) -> Accounting {
        Accounting {
            guarantee_usage: self.guarantee_usage,
            disable_default_quota: self.disable_default_quota,
            multi_quota_tree: self.multi_quota_tree,
            ignore_pod_overhead: self.ignore_pod_overhead,
            ignore_terminating_pod: self.ignore_terminating_pod,
            immediate_ignore_terminating_pod: self.immediate_ignore_terminating_pod,
            enable_min_quota_scale: self.enable_min_quota_scale,
            default_quota_max: self.default_quota_max.clone(),
            system_quota_max: self.system_quota_max.clone(),
        }
    }

    pub(super) fn check_maxima(&self) -> Result<(), ConfigError> {
        for (key, max) in
            [("defaultQuotaMax", &self.default_quota_max), ("systemQuotaMax", &self.system_quota_max)]
        {
            for (resource, value) in max.iter() {
                let key = format_args!("{key}.{resource}");
                ConfigError::unless(!value.is_negative(), key, format_args!("{value} is negative"))?;
            }
        }
        Ok(())
    }
}
