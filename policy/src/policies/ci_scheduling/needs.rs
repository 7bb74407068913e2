//! The requests that the policy needs to see.

use berthd_model::KindSet;

use super::{SCALE_DOWN_DISABLED, Settings};
use crate::webhook::condition::{Condition, annotation, label};
use crate::webhook::{Need, Subject};

pub fn of(settings: &Settings, _absent: KindSet) -> Vec<Need> {
    let unprotected = label(&settings.class_label).is("").not().and(annotation(SCALE_DOWN_DISABLED).is(""));
    vec![
        Need::new(Subject::NewPods, Condition::Always),
        Need::new(Subject::Nodes, unprotected.provided(settings.disable_node_scale_down)),
    ]
}
