//! The `ciScheduling` policy: new CI pods are sorted into classes, each class goes to its own pool of nodes,
//! and the pool's emptiest node is left to drain. It never denies and never warns.

pub(crate) mod needs;
mod pattern;
mod settings;

use berthd_model::{Json, Kind, KindSet, PoolSettings, Quantity};

pub use pattern::{Pattern, Patterns};
pub use settings::{AvoidNode, Class, SafeToEvict, Settings, Shrink, Spot};

use super::Logic;
use super::colocation::translation::{BATCH, MID};
use crate::document::{Document, Path};
use crate::pod_spec::{HOSTNAME, PREFERRED, PodSpec, expression, node_preference};
use crate::{ConfigError, Review, Stop, Target};

pub mod rules {
    crate::rule::rules! { CiScheduling:
        SAFE_TO_EVICT = "ci-scheduling-safe-to-evict",
        LABELS = "ci-scheduling-labels",
        POOL = "ci-scheduling-pool",
        SHRINK_CPU = "ci-scheduling-shrink-cpu",
        AVOID_NODE = "ci-scheduling-avoid-node",
        PREFER_SPOT = "ci-scheduling-prefer-spot",
        INIT_CONTAINER = "ci-scheduling-init-container",
        SCALE_DOWN_DISABLED = "ci-scheduling-scale-down-disabled",
    }
}

const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
const POD: PodSpec = PodSpec::OF_POD;

impl Logic for Settings {
    fn kinds(&self) -> KindSet {
        self.avoid_node.iter().flat_map(|_| [Kind::Node, Kind::Pod]).collect()
    }

    fn check(&self) -> Result<(), ConfigError> {
        self.check_keys()
    }

    fn configure(&self, settings: &mut berthd_model::Settings) {
        settings.pools = self.avoid_node.as_ref().filter(|_| self.enabled).map(|avoid| PoolSettings {
            class_label: self.class_label.clone(),
            min_age_seconds: avoid.min_age_seconds,
            keep_key: avoid.keep_key.clone(),
            require_annotations: avoid.require_annotations.clone(),
            spot: self.spot.as_ref().map(|spot| (spot.label.clone(), spot.value.clone())),
        });
    }

    fn mutate<'a>(&'a self, review: &mut Review<'a>) -> Result<(), Stop> {
        if review.request.target == Target::Node && review.request.writes() {
            self.disable_scale_down(&mut review.doc);
        }
        if !review.request.creates(Target::Pod) {
            return Ok(());
        }
        let (namespace, name) = (review.request.namespace, review.request.object_name());
        self.mark_safe_to_evict(&mut review.doc, namespace, name);
        let Some(class) = self.classify(&review.doc, namespace, name) else { return Ok(()) };
        self.label(&mut review.doc, class, namespace);
        self.send_to_pool(&mut review.doc, class);
        self.shrink_cpu(&mut review.doc, class)?;
        self.avoid_node(review, class);
        self.prefer_spot(&mut review.doc, class);
        self.add_init_container(&mut review.doc);
        Ok(())
    }
}

/// What a container requests that not every node has, such as a GPU.
fn special_resources<'j>(container: &'j Json<'_>) -> impl Iterator<Item = &'j str> {
    let requested = container.at(&["resources", "requests"]).members().map(|(name, _)| &**name);
    requested.filter(|name| !matches!(*name, "cpu" | "memory" | "ephemeral-storage"))
}

impl Settings {
    fn mark_safe_to_evict(&self, doc: &mut Document<'_>, namespace: &str, name: &str) {
        if let Some(safe) = &self.safe_to_evict
            && (safe.namespaces.matches(namespace) || safe.names.matches(name))
        {
            doc.by(rules::SAFE_TO_EVICT).set(Path::ANNOTATIONS.key(SAFE_TO_EVICT), "true");
        }
    }

    fn classify(&self, doc: &Document<'_>, namespace: &str, name: &str) -> Option<&Class> {
        // Another runtime class may be a sandbox, which the pod must not lose.
        let runtime = doc.get(POD.key("runtimeClassName")).str();
        if !runtime.is_empty()
            && self.runtime_class_prefix.as_ref().is_some_and(|ours| !runtime.starts_with(ours))
        {
            return None;
        }
        let labels = doc.get(Path::LABELS);
        let has_label = |(key, pattern): (&String, &Pattern)| {
            labels.get(key).as_str().is_some_and(|value| pattern.matches(value))
        };
        self.classes.iter().find(|class| {
            class.namespaces.matches(namespace)
                && class.labels.iter().all(has_label)
                && class.names.matches(name)
                && (class.allow_special_resources || !self.is_special(doc, class))
        })
    }

    /// `colocation` runs later, and may give `cpu` and `memory` other names. When the API server calls again,
    /// those must not push the pod out of the class that it is in.
    fn is_special(&self, doc: &Document<'_>, class: &Class) -> bool {
        let is_in_class = || {
            [Path::LABELS, POD.key("nodeSelector")]
                .iter()
                .all(|map| doc.get(map.key(&self.class_label)).str() == class.name)
        };
        let mut special =
            POD.all_containers(doc).flat_map(|container| special_resources(doc.get(container))).peekable();
        special.peek().is_some()
            && !(is_in_class() && special.all(|name| BATCH.contains(&name) || MID.contains(&name)))
    }

    fn label<'a>(&'a self, doc: &mut Document<'a>, class: &'a Class, namespace: &'a str) {
        doc.by(rules::LABELS).set(Path::LABELS.key(&self.class_label), &class.name);
        if let Some(key) = &self.namespace_label {
            doc.set(Path::LABELS.key(key), namespace);
        }
    }

    fn send_to_pool<'a>(&'a self, doc: &mut Document<'a>, class: &'a Class) {
        doc.by(rules::POOL).set(POD.key("nodeSelector").key(&self.class_label), &class.name);
        if let Some(prefix) = &self.runtime_class_prefix {
            doc.set(POD.key("runtimeClassName"), [prefix.as_str(), &class.name].concat());
        }
    }

    fn shrink_cpu(&self, doc: &mut Document<'_>, class: &Class) -> Result<(), Stop> {
        let factor = match class.shrink {
            Shrink::None => return Ok(()),
            Shrink::Test => self.shrink_test_cpu,
            Shrink::Build => self.shrink_build_cpu,
        };
        let per_mille = (factor * 1000.0).round() as i128;
        if per_mille >= 1000 {
            return Ok(());
        }
        let ours = self.init_container_name();
        let init = doc.items(POD.key("initContainers"));
        let theirs: Vec<_> =
            init.filter(|container| Some(doc.get(container.key("name")).str()) != ours).collect();
        for container in theirs.into_iter().chain(doc.items(POD.key("containers"))) {
            let cpu = container.key("resources").key("requests").key("cpu");
            let millis = doc.get(cpu).quantity()?.amount().millis();
            // A final 1 marks a request as shrunk, so that a second pass leaves it.
            if millis > 0 && millis % 10 != 1 {
                doc.by(rules::SHRINK_CPU)
                    .set(cpu, Quantity::from_millis(millis * per_mille / 10_000 * 10 + 1));
            }
        }
        Ok(())
    }

    fn avoid_node<'a>(&self, review: &mut Review<'a>, class: &Class) {
        if self.avoid_node.is_none() {
            return;
        }
        let pools = review.view.read(&[Kind::Node, Kind::Pod]).pools();
        let Some(node) = pools.node_to_avoid(&class.name) else { return };
        let (doc, host) = (review.doc.by(rules::AVOID_NODE), node.labels.str(HOSTNAME));
        let pinned_there = doc.get(POD.key("nodeName")).str() == node.key.name
            || doc.get(POD.key("nodeSelector").key(HOSTNAME)).str() == host;
        if host.is_empty() || pinned_there {
            return;
        }
        // An empty term matches no node and must not start to. One that names hosts has made its choice,
        // or is ours from an earlier pass.
        let leaves_the_host_open = |term: &Json<'_>| {
            let expressions = term.get("matchExpressions").items();
            !expressions.is_empty()
                && term.get("matchFields").items().is_empty()
                && expressions.iter().all(|expression| expression.get("key").str() != HOSTNAME)
        };
        POD.constrain_nodes(doc, leaves_the_host_open, |doc, expressions| {
            doc.push(expressions, expression(HOSTNAME, "NotIn", [host]));
        });
    }

    fn prefer_spot<'a>(&'a self, doc: &mut Document<'a>, class: &Class) {
        if let Some(spot) = self.spot.as_ref().filter(|_| class.prefer_spot) {
            doc.by(rules::PREFER_SPOT).push_unless(
                POD.affinity("nodeAffinity", PREFERRED),
                node_preference(spot.weight, &spot.label, &spot.value),
                |own, ours| own.get("preference") == ours.get("preference"),
            );
        }
    }

    fn init_container_name(&self) -> Option<&str> {
        self.init_container.as_ref()?["name"].as_str()
    }

    fn add_init_container<'a>(&'a self, doc: &mut Document<'a>) {
        let name = self.init_container_name();
        if let Some(container) = &self.init_container
            && POD.all_containers(doc).all(|own| doc.get(own.key("name")).as_str() != name)
        {
            doc.by(rules::INIT_CONTAINER).insert(POD.key("initContainers"), 0, container);
        }
    }

    fn disable_scale_down<'a>(&'a self, doc: &mut Document<'a>) {
        if self.disable_node_scale_down && !doc.get(Path::LABELS.key(&self.class_label)).str().is_empty() {
            doc.by(rules::SCALE_DOWN_DISABLED).fill(Path::ANNOTATIONS.key(SCALE_DOWN_DISABLED), "true");
        }
    }
}
