//! The configuration file, and the table of policies.

use std::fmt;
use std::time::Duration;

use berthd_model::{KindSet, Settings};
use serde::{Deserialize, Deserializer, Serialize};

use crate::policies::{self, Logic};

macro_rules! policies {
    ($($variant:ident, $module:ident, $name:literal;)+) => {
        /// A policy. They run in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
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
        }

        impl Default for Config {
            fn default() -> Self {
                Self { $($module: Default::default(),)+ max_staleness: Duration::from_secs(300) }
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
                match policy { $(Policy::$variant => self.$module.shadow == Some(true)),+ }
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
                .map_err(|error| ConfigError { key: format!("{policy}.{}", error.key), ..error })
        })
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
