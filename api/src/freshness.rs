//! Whether the mirror is current enough for an answer.

use std::time::{Duration, SystemTime};

use berthd_model::{Kind, KindSet, Phase, State, Time};
use serde::Serialize;
use utoipa::ToSchema;

use crate::ApiError;

pub fn now() -> Time {
    SystemTime::now().into()
}

/// What is wrong with a kind that is not known to be current.
pub fn trouble(state: &State, kind: Kind) -> Option<String> {
    let health = state.health(kind);
    if health.is_fresh() {
        return None;
    }
    let standing = match health.age(now()) {
        _ if health.phase == Phase::Off => {
            "are not mirrored, because no enabled policy reads them".to_owned()
        }
        None => "have not been listed yet".to_owned(),
        Some(age) => {
            format!("have been out of touch for {}", humantime::format_duration(Duration::from_secs(age)))
        }
    };
    let cause = health.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
    Some(format!("{} {standing}{cause}", kind.plural()))
}

/// Refuses an answer that depends on a kind which has been out of touch for longer than `tolerance`.
pub fn require(state: &State, kinds: KindSet, tolerance: Duration) -> Result<(), ApiError> {
    let too_old = |kind: &Kind| {
        let health = state.health(*kind);
        !health.is_fresh() && health.age(now()).is_none_or(|age| Duration::from_secs(age) > tolerance)
    };
    match kinds.iter().filter(too_old).find_map(|kind| trouble(state, kind)) {
        Some(trouble) => Err(ApiError::unavailable(trouble)),
        None => Ok(()),
    }
}

/// An answer to a query, with what may make it out of date.
#[derive(Debug, Serialize, ToSchema)]
pub struct Marked<T> {
    #[serde(flatten)]
    pub answer: T,
    /// One line for each kind behind the answer that is not known to be current.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<String>,
}

impl<T> Marked<T> {
    pub fn new(answer: T, state: &State, kinds: &[Kind]) -> Self {
        Self { answer, stale: kinds.iter().filter_map(|kind| trouble(state, *kind)).collect() }
    }
}
