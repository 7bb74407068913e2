//! The `ci_scheduling` policy.

use berthd_model::KindSet;
use serde::Deserialize;

use super::Logic;
use crate::{Review, Stop};

pub mod rules {
    crate::rule::rules! { CiScheduling:
        UNWRITTEN = "unwritten",
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub enabled: bool,
    pub shadow: Option<bool>,
}

#[allow(clippy::derivable_impls)]
impl Default for Settings {
    fn default() -> Self {
        Self { enabled: false, shadow: None }
    }
}

impl Logic for Settings {
    fn kinds(&self) -> KindSet {
        KindSet::default()
    }

    fn mutate<'a>(&'a self, _review: &mut Review<'a>) -> Result<(), Stop> {
        Ok(())
    }
}
