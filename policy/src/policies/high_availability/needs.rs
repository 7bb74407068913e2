//! The requests that the policy needs to see.

use berthd_model::KindSet;

use super::{Settings, keys};
use crate::Target;
use crate::webhook::condition::label;
use crate::webhook::{Need, Subject};

pub fn of(_settings: &Settings, _absent: KindSet) -> Vec<Need> {
    let need = |targets, when| Need {
        subject: Subject::Workloads,
        targets,
        namespace_label: Some(keys::CONSIDER),
        when,
    };
    let not_skipped = label(keys::SKIP).exists().not();
    vec![
        need(&[Target::Deployment, Target::StatefulSet], not_skipped.clone()),
        need(&[Target::Hpa, Target::Hvpa], not_skipped.and(label(keys::TYPE).is("").not())),
    ]
}
