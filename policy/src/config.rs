//! The configuration file, and the table of policies.

use std::fmt;
use std::time::Duration;

use berthd_model::{KindSet, Settings};
use serde::{Deserialize, Deserializer, Serialize};

use crate::policies::{self, Logic};
use crate::webhook;

// `$name` is a `tt` because utoipa does not see a `literal` in `serde(rename)`.
macro_rules! policies {
    ($($variant:ident, $module:ident, $name:tt;)+) => {
        /// A policy. They run in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
        pub enum Policy { $(#[serde(rename = $name)] $variant),+ }

        impl Policy {
            pub const ALL: [Self; [$($name),+].len()] = [$(Self::$variant),+];

            /// The name of its section in the configuration.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }

            /// Every rule that it has.
            pub fn rules(self) -> &'static [crate::Rule] {
                match self { $(Self::$variant => policies::$module::rules::ALL),+ }
            }
        }

        /// The configuration. Every key is optional, and an unknown one is an error.
        #[derive(Clone, Debug, PartialEq, Deserialize)]
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        pub struct Config {
            $(#[serde(deserialize_with = "null_is_default")] pub $module: policies::$module::Settings,)+
            /// For how long admission trusts a kind that is out of touch with the API server.
            #[serde(with = "humantime_serde")]
            pub max_staleness: Duration,
            /// No key: the daemon finds it out.
            #[serde(skip)]
            pub koordinator: Koordinator,
        }

        impl Default for Config {
            fn default() -> Self {
                Self {
                    $($module: Default::default(),)+
                    max_staleness: Duration::from_secs(300),
                    koordinator: Koordinator::Absent,
                }
            }
        }

        impl Config {
            pub(crate) fn logic(&self, policy: Policy) -> &dyn Logic {
                match policy { $(Policy::$variant => &self.$module),+ }
            }

            pub fn is_enabled(&self, policy: Policy) -> bool {
                match policy { $(Policy::$variant => self.$module.enabled),+ }
            }

            /// Whether the policy only records what it would do.
            pub fn is_shadow(&self, policy: Policy) -> bool {
                let written = match policy { $(Policy::$variant => self.$module.shadow),+ };
                written.unwrap_or_else(|| self.stands_back_for(policy).is_some())
            }

            pub(crate) fn webhook(&self, policy: Policy) -> &webhook::Settings {
                match policy { $(Policy::$variant => &self.$module.webhook),+ }
            }

            pub(crate) fn needs(&self, policy: Policy, absent: KindSet) -> Vec<webhook::Need> {
                match policy { $(Policy::$variant => policies::$module::needs::of(&self.$module, absent)),+ }
            }
        }
    };
}

// CI classes come before profiles, which may select on them, and profiles before the quota that they may
// name. Hosted workloads get their template labels before high availability copies those into selectors.
policies! {
    CiScheduling, ci_scheduling, "ciScheduling";
    Colocation, colocation, "colocation";
    Quota, quota, "quota";
    HostedControlPlane, hosted_control_plane, "hostedControlPlane";
    HighAvailability, high_availability, "highAvailability";
}

impl fmt::Display for Policy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// Whether Koordinator's own webhook mutates pods. If both did, label suffixes would be appended twice and
/// probabilities drawn twice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Koordinator {
    #[default]
    Absent,
    /// The API server has not said yet.
    Unknown,
    /// The name of the webhook and of its configuration.
    Registered(String),
}

/// A section whose keys are all commented out is null.
pub(crate) fn null_is_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// A setting of the right type that makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {reason}")]
pub struct ConfigError {
    pub key: String,
    pub reason: String,
}

impl ConfigError {
    /// Fails with `reason` unless `sound` holds.
    pub fn unless(sound: bool, key: impl fmt::Display, reason: impl fmt::Display) -> Result<(), Self> {
        if sound { Ok(()) } else { Err(Self { key: key.to_string(), reason: reason.to_string() }) }
    }
}

impl Config {
    /// Finds the first setting that makes no sense.
    pub fn check(&self) -> Result<(), ConfigError> {
        Policy::ALL.into_iter().try_for_each(|policy| {
            self.logic(policy)
                .check()
                .and_then(|()| self.webhook(policy).check())
                .map_err(|error| ConfigError { key: format!("{policy}.{}", error.key), ..error })
        })
    }

    /// Whether the mode of `colocation` is left to [`Self::koordinator`].
    pub fn follows_koordinator(&self) -> bool {
        self.colocation.enabled && self.colocation.shadow.is_none()
    }

    /// Whether the mode of `colocation` is still open.
    pub fn is_undecided(&self) -> bool {
        self.koordinator == Koordinator::Unknown && self.follows_koordinator()
    }

    /// The webhook because of which `policy` is in shadow mode, though no setting says so.
    pub fn stands_back_for(&self, policy: Policy) -> Option<&str> {
        match &self.koordinator {
            Koordinator::Registered(webhook)
                if policy == Policy::Colocation && self.follows_koordinator() =>
            {
                Some(webhook)
            }
            _ => None,
        }
    }

    /// The policies that are on, in the order that they run.
    pub fn enabled(&self) -> impl Iterator<Item = Policy> {
        Policy::ALL.into_iter().filter(|policy| self.is_enabled(*policy))
    }

    /// `on`, `shadow` or `off`.
    pub fn mode(&self, policy: Policy) -> &'static str {
        match (self.is_enabled(policy), self.is_shadow(policy)) {
            (false, _) => "off",
            (true, true) => "shadow",
            (true, false) => "on",
        }
    }

    /// The kinds that the enabled policies read.
    pub fn kinds(&self) -> KindSet {
        self.enabled().flat_map(|policy| self.kinds_of(policy).iter()).collect()
    }

    /// The kinds that one policy reads.
    pub fn kinds_of(&self, policy: Policy) -> KindSet {
        self.logic(policy).kinds()
    }

    /// What a state must be built with to serve this configuration.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        Policy::ALL.into_iter().for_each(|policy| self.logic(policy).configure(&mut settings));
        settings
    }
}
