//! The requests that the policy needs to see.

use berthd_model::{Kind, KindSet};

use super::{Settings, keys};
use crate::Target;
use crate::webhook::condition::{Condition, label};
use crate::webhook::{Need, Subject};

pub fn of(_settings: &Settings, absent: KindSet) -> Vec<Need> {
    let need = |namespace_label, when: Condition| Need {
        subject: Subject::Workloads,
        targets: &[Target::Deployment, Target::StatefulSet, Target::DaemonSet],
        namespace_label,
        when: when.provided(!absent.contains(Kind::HostedControlPlane)),
    };
    let own_choice = label(keys::OPT_IN);
    vec![need(None, own_choice.is("true")), need(Some(keys::OPT_IN), own_choice.is("false").not())]
}
