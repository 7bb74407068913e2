//! One module a policy. Each has its `Settings`, its `rules`, and one function a rule.

pub mod ci_scheduling;
pub mod colocation;
pub mod high_availability;
pub mod hosted_control_plane;
pub mod quota;

use berthd_model::{KindSet, Settings};

use crate::{ConfigError, Review, Stop};

/// What a policy does, given its section of the configuration. Every request reaches every enabled
/// policy, which returns at once from those that are not its business.
pub(crate) trait Logic {
    /// The kinds that it reads, and that must therefore be mirrored.
    fn kinds(&self) -> KindSet;

    /// Finds a setting that makes no sense, by its key within the section.
    fn check(&self) -> Result<(), ConfigError> {
        Ok(())
    }

    /// Hands over the settings that the state's figures depend on.
    fn configure(&self, _settings: &mut Settings) {}

    fn mutate<'a>(&'a self, review: &mut Review<'a>) -> Result<(), Stop>;

    fn validate<'a>(&'a self, _review: &mut Review<'a>) -> Result<(), Stop> {
        Ok(())
    }
}
