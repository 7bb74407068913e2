//! Which nodes a hosted workload runs on, beside which pods, and apart from which.

use berthd_model::{Json, object};

use super::{Hosted, POD, keys, rules};
use crate::document::Document;
use crate::pod_spec::{HOSTNAME, PREFERRED, REQUIRED, ZONE, node_preference};
use crate::{Review, Target};

impl<'a> Hosted<'a> {
    pub(super) fn node_selector(&self, doc: &mut Document<'a>) {
        doc.by(rules::NODE_SELECTOR).set_each(POD.key("nodeSelector"), self.plane.node_selector.iter());
    }

    pub(super) fn tolerations(&self, doc: &mut Document<'a>) {
        let list = POD.key("tolerations");
        let dedicated = [(keys::CONTROL_PLANE, "true"), (keys::CLUSTER, self.namespace)]
            .map(|(key, value)| object! { "key": key, "operator": "Equal", "value": value, "effect": "NoSchedule" });
        let wanted: Vec<Json<'a>> =
            dedicated.into_iter().chain(self.plane.tolerations.iter().map(|own| (&own.0).into())).collect();
        let mut present: foldhash::HashSet<_> = doc.get(list).items().iter().map(meaning).collect();
        let missing: Vec<_> =
            wanted.iter().filter(|toleration| present.insert(meaning(toleration))).collect();
        doc.by(rules::TOLERATIONS);
        missing.into_iter().for_each(|toleration| doc.push(list, toleration.clone()));
    }

    /// Draws the pods to control-plane nodes, and to the other pods of their control plane.
    pub(super) fn affinity(&self, doc: &mut Document<'a>) {
        let neighbours = pod_term(object! { (keys::HOSTED_CONTROL_PLANE): self.namespace }, HOSTNAME);
        for (kind, term) in [
            ("nodeAffinity", node_preference(50, keys::CONTROL_PLANE, "true")),
            ("nodeAffinity", node_preference(100, keys::CLUSTER, self.namespace)),
            ("podAffinity", weighted(neighbours)),
        ] {
            doc.by(rules::AFFINITY).push_unless(POD.affinity(kind, PREFERRED), term, Json::eq);
        }
    }

    /// Keeps the workload's own pods in different zones and on different hosts.
    pub(super) fn spread(&self, review: &mut Review<'a>, surge: i64) {
        let labels = self.selector.get("matchLabels");
        if review.request.target == Target::DaemonSet || self.target <= 1 || labels.members().next().is_none()
        {
            return;
        }
        // These platforms often have one zone, and a scaler may want more pods than there are zones.
        let soft = matches!(self.plane.platform.as_str(), "OpenStack" | "KubeVirt") || self.is_scaled(review);
        let zone = pod_term(labels.clone(), ZONE);
        for (strength, term) in [
            if soft { (PREFERRED, weighted(zone)) } else { (REQUIRED, zone) },
            (REQUIRED, pod_term(labels.clone(), HOSTNAME)),
        ] {
            review.doc.by(rules::SPREAD).push_unless(
                POD.affinity("podAntiAffinity", strength),
                term,
                Json::eq,
            );
        }
        if !soft {
            self.warn_of_too_few_zones(review, surge);
        }
    }

    fn warn_of_too_few_zones(&self, review: &mut Review<'a>, surge: i64) {
        let (replicas, needed) = (self.target, self.target + surge);
        // Only advice, so stale Nodes are no reason to hold the request up.
        let zones = review.view.read(&[]).zones().iter().take(needed as usize).count() as i64;
        // Nodes without a zone are outside the rule.
        if (1..needed).contains(&zones) {
            review.warn(
                rules::TOO_FEW_ZONES,
                format_args!(
                    "{replicas} replicas and a surge of {surge} need {needed} zones, one for each pod, but the \
                     Nodes are in {zones}; pods will stay Pending until there is another zone"
                ),
            );
        }
    }
}

/// What makes two tolerations the same.
fn meaning<'j>(toleration: &'j Json<'_>) -> ([&'j str; 4], Option<i64>) {
    let [key, operator, value, effect] =
        ["key", "operator", "value", "effect"].map(|field| toleration.get(field).str());
    let operator = if operator.is_empty() { "Equal" } else { operator };
    ([key, operator, value, effect], toleration.get("tolerationSeconds").as_i64())
}

fn pod_term<'a>(labels: Json<'a>, topology: &'a str) -> Json<'a> {
    object! { "labelSelector": object! { "matchLabels": labels }, "topologyKey": topology }
}

fn weighted(term: Json<'_>) -> Json<'_> {
    object! { "weight": 100, "podAffinityTerm": term }
}
