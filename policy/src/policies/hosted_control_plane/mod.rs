//! The `hostedControlPlane` policy: a workload that opts in beside a HostedControlPlane is treated as
//! HyperShift treats its own.

mod containers;
pub(crate) mod needs;
mod overrides;
mod placement;
mod settings;

use std::collections::BTreeMap;

use berthd_model::records::HostedControlPlane;
use berthd_model::{Json, Kind, KindSet, Object, Phase};

pub use settings::{ContainerResources, Settings, WorkloadSettings};

use super::Logic;
use crate::document::{Document, Path};
use crate::pod_spec::PodSpec;
use crate::workload::{self, REPLICAS, TEMPLATE_METADATA};
use crate::{ConfigError, Miss, Review, Stop, Target};
use settings::Layers;

pub mod rules {
    crate::rule::rules! { HostedControlPlane:
        NAMESPACE_MISSING = "hosted-control-plane-namespace-missing",
        REPLICAS = "hosted-control-plane-replicas",
        REPLICAS_LOWERED = "hosted-control-plane-replicas-lowered",
        STRATEGY = "hosted-control-plane-strategy",
        MANAGED_BY = "hosted-control-plane-managed-by",
        DEFAULT_USER = "hosted-control-plane-default-user",
        PRIORITY_CLASS = "hosted-control-plane-priority-class",
        NODE_SELECTOR = "hosted-control-plane-node-selector",
        TOLERATIONS = "hosted-control-plane-tolerations",
        AFFINITY = "hosted-control-plane-affinity",
        SPREAD = "hosted-control-plane-spread",
        TOO_FEW_ZONES = "hosted-control-plane-too-few-zones",
        LABELS = "hosted-control-plane-labels",
        ANNOTATIONS = "hosted-control-plane-annotations",
        SECURITY_CONTEXT = "hosted-control-plane-security-context",
        PROBES = "hosted-control-plane-probes",
        RESOURCES = "hosted-control-plane-resources",
        REQUEST_OVERRIDE = "hosted-control-plane-request-override",
    }
}

/// The labels and annotations that the policy reads or writes.
pub mod keys {
    pub const OPT_IN: &str = "berthd/hosted-control-plane";
    pub const DEBUG_DEPLOYMENTS: &str = "hypershift.openshift.io/debug-deployments";
    pub const MANAGED_BY: &str = "hypershift.openshift.io/managed-by";
    pub const CONTROL_PLANE: &str = "hypershift.openshift.io/control-plane";
    pub const CLUSTER: &str = "hypershift.openshift.io/cluster";
    pub const HOSTED_CONTROL_PLANE: &str = "hypershift.openshift.io/hosted-control-plane";
    pub const RELEASE_IMAGE: &str = "hypershift.openshift.io/release-image";
    pub const RESTART_DATE: &str = "hypershift.openshift.io/restart-date";
    pub const REQUEST_OVERRIDE: &str = "resource-request-override.hypershift.openshift.io/";
}

const POD: PodSpec = PodSpec::OF_TEMPLATE;

/// A workload that the policy applies to, and what it is to follow.
struct Hosted<'a> {
    /// Empty under `generateName`.
    name: &'a str,
    namespace: &'a str,
    selector: &'a Json<'a>,
    plane: &'a HostedControlPlane,
    settings: Layers<'a>,
    /// Strategy and spread follow this count, even where `spec.replicas` does not.
    target: i64,
}

impl Logic for Settings {
    fn kinds(&self) -> KindSet {
        [Kind::HostedControlPlane, Kind::Namespace, Kind::Hpa, Kind::Node].into_iter().collect()
    }

    fn check(&self) -> Result<(), ConfigError> {
        self.defaults.check("defaults")?;
        self.workloads.iter().try_for_each(|(name, own)| own.check(&format!("workloads.{name}")))
    }

    fn mutate<'a>(&'a self, review: &mut Review<'a>) -> Result<(), Stop> {
        let Some(hosted) = Hosted::of(self, review) else { return Ok(()) };
        let mut surge = 0;
        hosted.replicas(review);
        if review.request.target == Target::Deployment {
            surge = hosted.strategy(&mut review.doc);
            review
                .doc
                .by(rules::MANAGED_BY)
                .set(Path::LABELS.key(keys::MANAGED_BY), "control-plane-operator");
            hosted.default_user(&mut review.doc);
        }
        hosted.priority_class(&mut review.doc);
        hosted.node_selector(&mut review.doc);
        hosted.tolerations(&mut review.doc);
        hosted.affinity(&mut review.doc);
        hosted.spread(review, surge);
        hosted.template_labels(review);
        hosted.template_annotations(&mut review.doc);
        let overrides = hosted.overrides(review);
        for container in POD.all_containers(&review.doc) {
            hosted.security_context(review, container);
            hosted.resources(&mut review.doc, container);
            overrides.apply(review, container);
        }
        hosted.probes(&mut review.doc);
        Ok(())
    }
}

impl<'a> Hosted<'a> {
    fn of(settings: &'a Settings, review: &mut Review<'a>) -> Option<Self> {
        let request = review.request;
        if !request.writes()
            || !matches!(request.target, Target::Deployment | Target::StatefulSet | Target::DaemonSet)
        {
            return None;
        }
        let metadata = request.object.get("metadata");
        let own_choice = metadata.at(&["labels", keys::OPT_IN]).str();
        if own_choice == "false" {
            return None;
        }
        // Before the Namespace, which most workloads then never need.
        let state = review.view.read(&[Kind::HostedControlPlane]);
        let Some(plane) = state.hosted_control_plane(request.namespace) else {
            // It may be too new for the mirror, and its Namespace too.
            let chooses = |namespace: &Object<_>| namespace.labels.str(keys::OPT_IN) == "true";
            if state.health(Kind::HostedControlPlane).phase != Phase::NotInstalled
                && (own_choice == "true" || state.namespace(request.namespace).is_none_or(chooses))
            {
                review.view.miss(Miss::within(&[Kind::HostedControlPlane], request.namespace));
            }
            return None;
        };
        if own_choice != "true"
            && workload::namespace(review, rules::NAMESPACE_MISSING)?.labels.str(keys::OPT_IN) != "true"
        {
            return None;
        }
        let name = metadata.get("name").str();
        let settings = settings.of(name);
        Some(Self {
            name,
            namespace: request.namespace,
            selector: request.object.at(&["spec", "selector"]),
            plane,
            settings,
            target: settings.first(|layer| layer.replicas).unwrap_or(if plane.highly_available {
                3
            } else {
                1
            }),
        })
    }

    fn is_scaled(&self, review: &mut Review<'a>) -> bool {
        workload::scaler(review, workload::HPAS, self.name, self.target).is_some()
    }

    fn is_debugged(&self) -> bool {
        let mut debugged = self.plane.annotations.str(keys::DEBUG_DEPLOYMENTS).split(',');
        !self.name.is_empty() && debugged.any(|name| name == self.name)
    }

    fn replicas(&self, review: &mut Review<'a>) {
        review.doc.by(rules::REPLICAS);
        let kind = review.request.target;
        match kind {
            Target::DaemonSet => {}
            Target::Deployment if self.is_debugged() => {
                let why = format_args!("the HostedControlPlane lists it in {}", keys::DEBUG_DEPLOYMENTS);
                workload::set_replicas(review, 0, rules::REPLICAS_LOWERED, why);
            }
            _ if review.doc.get(REPLICAS).as_i64() == Some(self.target) || self.is_scaled(review) => {}
            _ => {
                let why = "it has no HorizontalPodAutoscaler; to keep more, give it `replicas` under \
                           hostedControlPlane.workloads in berthd's configuration";
                workload::set_replicas(review, self.target, rules::REPLICAS_LOWERED, why);
            }
        }
    }

    /// Returns how many pods a rollout adds before it takes one away.
    fn strategy(&self, doc: &mut Document<'a>) -> i64 {
        let strategy = Path::SPEC.key("strategy");
        if self.target <= 1 || doc.get(strategy.key("type")).str() == "Recreate" {
            return 0;
        }
        let (surge, unavailable) = if self.target == 2 { (1, 0) } else { (0, 1) };
        doc.by(rules::STRATEGY)
            .set_each(strategy.key("rollingUpdate"), [("maxSurge", surge), ("maxUnavailable", unavailable)]);
        surge
    }

    fn default_user(&self, doc: &mut Document<'a>) {
        if self.settings.first(|layer| layer.set_default_security_context) == Some(true) {
            doc.by(rules::DEFAULT_USER).fill(POD.key("securityContext").key("runAsUser"), 1001);
        }
    }

    fn priority_class(&self, doc: &mut Document<'a>) {
        let class = self.settings.first(|layer| layer.priority_class.as_deref()).unwrap_or_default();
        let annotation = match class {
            "" => return,
            "hypershift-control-plane" => Some("hypershift.openshift.io/control-plane-priority-class"),
            "hypershift-api-critical" => Some("hypershift.openshift.io/api-critical-priority-class"),
            "hypershift-etcd" => Some("hypershift.openshift.io/etcd-priority-class"),
            _ => None,
        };
        let renamed = annotation.map(|key| self.plane.annotations.str(key)).filter(|name| !name.is_empty());
        doc.by(rules::PRIORITY_CLASS).set(POD.key("priorityClassName"), renamed.unwrap_or(class));
    }

    fn template_labels(&self, review: &mut Review<'a>) {
        let path = TEMPLATE_METADATA.key("labels");
        let mut labels: BTreeMap<_, _> = self.settings.entries(|layer| &layer.additional_labels).collect();
        labels.extend(self.plane.pod_labels.iter());
        labels.insert(keys::HOSTED_CONTROL_PLANE, self.namespace);
        // The API server refuses a template that its selector does not match.
        let own = review.request.object.at(&["spec", "template", "metadata", "labels"]).finder();
        for key in workload::selector_keys(self.selector) {
            if let Some(value) = labels.remove(key).filter(|value| own(key).as_str() != Some(value)) {
                let why = "because spec.selector uses that key";
                review.warn(
                    rules::LABELS,
                    format_args!("template label {key:?} was not set to {value:?} {why}"),
                );
            }
        }
        review.doc.by(rules::LABELS).set_each(path, labels);
    }

    fn template_annotations(&self, doc: &mut Document<'a>) {
        let mut annotations: BTreeMap<_, _> =
            self.settings.entries(|layer| &layer.additional_annotations).collect();
        annotations.insert(keys::RELEASE_IMAGE, &self.plane.release_image);
        annotations
            .extend(self.plane.annotations.get(keys::RESTART_DATE).map(|date| (keys::RESTART_DATE, date)));
        doc.by(rules::ANNOTATIONS).set_each(TEMPLATE_METADATA.key("annotations"), annotations);
    }
}
