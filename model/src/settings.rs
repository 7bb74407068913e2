//! The part of the configuration that records and figures depend on.

use crate::{Kind, Quantity, ResourceList, StringMap};

/// Everything that a [`crate::State`] needs besides its records.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub accounting: Accounting,
    /// Set when CI pods are to avoid a node.
    pub pools: Option<PoolSettings>,
}

impl Settings {
    /// Describes which fields the records of `kind` keep. Records read under another projection lack
    /// something, and must be listed again.
    pub fn projection(&self, kind: Kind) -> String {
        match (kind, &self.pools) {
            (Kind::Node, Some(pools)) => {
                format!("annotations:{}", pools.annotations().collect::<Vec<_>>().join(","))
            }
            _ => String::new(),
        }
    }
}

/// How quota figures are derived. The fields are the `quota` settings of the same names.
#[derive(Clone, Debug, PartialEq)]
pub struct Accounting {
    pub guarantee_usage: bool,
    pub disable_default_quota: bool,
    pub multi_quota_tree: bool,
    pub ignore_pod_overhead: bool,
    pub ignore_terminating_pod: bool,
    pub immediate_ignore_terminating_pod: bool,
    pub enable_min_quota_scale: bool,
    pub default_quota_max: ResourceList,
    pub system_quota_max: ResourceList,
}

impl Default for Accounting {
    fn default() -> Self {
        let unbounded: ResourceList = ["cpu", "memory"]
            .into_iter()
            .map(|name| (name.into(), Quantity::from_units(i64::MAX / 5)))
            .collect();
        Self {
            guarantee_usage: false,
            disable_default_quota: false,
            multi_quota_tree: false,
            ignore_pod_overhead: false,
            ignore_terminating_pod: false,
            immediate_ignore_terminating_pod: false,
            enable_min_quota_scale: true,
            default_quota_max: unbounded.clone(),
            system_quota_max: unbounded,
        }
    }
}

/// How the node to avoid is chosen in each CI pool.
#[derive(Clone, Debug, PartialEq)]
pub struct PoolSettings {
    /// The label that gives nodes and pods their class.
    pub class_label: String,
    pub min_age_seconds: i64,
    /// The label or annotation that keeps a node from being avoided.
    pub keep_key: String,
    pub require_annotations: StringMap,
    /// The label and value of spot nodes.
    pub spot: Option<(String, String)>,
}

impl PoolSettings {
    /// The Node annotations that the choice reads.
    pub(crate) fn annotations(&self) -> impl Iterator<Item = &str> {
        self.require_annotations.iter().map(|(key, _)| key).chain([self.keep_key.as_str()])
    }
}
