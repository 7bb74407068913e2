//! All five policies at once, on random configurations, clusters and objects.

use std::collections::BTreeSet;

use berthd_policy::Policy;
use serde_json::{Value, json};

use crate::support::{Cluster, review};

const HA: &str = "high-availability-config.resources.gardener.cloud";
const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const NAMESPACE: &str = "ci-op-1";

#[test]
fn the_whole_chain_is_idempotent_and_keeps_unknown_fields() {
    let soak: u64 = std::env::var("BERTHD_SOAK").map_or(1, |factor| factor.parse().expect("a number"));
    let mut fired = BTreeSet::new();
    for seed in 0..300 * soak {
        let mut dice = Dice { rng: fastrand::Rng::with_seed(seed), unknown: Vec::new() };
        let cluster = dice.cluster();
        for make in [Dice::pod, Dice::pod, Dice::workload, Dice::workload, Dice::autoscaler, Dice::node] {
            let object = without_nulls(make(&mut dice));
            let first = cluster.create(&object);
            assert_eq!(first.decision.denial, None, "seed {seed}");
            fired.extend(first.decision.changes.rules().iter().copied());

            let (sent, stored) = (object.to_string(), first.object.to_string());
            for field in dice.unknown.drain(..).filter(|field| sent.contains(field)) {
                assert!(
                    stored.contains(&field),
                    "seed {seed}: {field} was lost\nsent {sent}\nstored {stored}"
                );
            }
            // The API server may call again within one write, and calls for each later one.
            for (operation, old) in [("CREATE", &Value::Null), ("UPDATE", &first.object)] {
                let again = cluster.decide(&review(operation, &first.object, old)).decision;
                let patch = String::from_utf8_lossy(&again.patch);
                assert_eq!((&*patch, again.denial), ("", None), "seed {seed}: {operation} of {stored}");
            }
        }
    }

    // The dice must reach every policy, and in the placement policies every rule that changes something.
    assert_eq!(fired.iter().map(|rule| rule.policy).collect::<BTreeSet<_>>(), Policy::ALL.into());
    let only_speaks =
        |id: &str| ["-missing", "-invalid", "-lowered", "-few-zones"].iter().any(|end| id.ends_with(end));
    for policy in [Policy::CiScheduling, Policy::HostedControlPlane, Policy::HighAvailability] {
        for rule in policy.rules() {
            assert!(fired.contains(rule) || only_speaks(rule.id), "{rule} never changed anything");
        }
    }
}

/// What the dice left out is null until here.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().filter(|item| !item.is_null()).map(without_nulls).collect(),
        Value::Object(members) => members
            .into_iter()
            .filter(|(_, item)| !item.is_null())
            .map(|(key, item)| (key, without_nulls(item)))
            .collect(),
        scalar => scalar,
    }
}

struct Dice {
    rng: fastrand::Rng,
    /// The unknown fields of the object being made, each in quotes.
    unknown: Vec<String>,
}

impl Dice {
    fn pick<T: Into<Value>, const N: usize>(&mut self, choices: [T; N]) -> Value {
        self.rng.choice(choices).unwrap().into()
    }

    fn maybe(&mut self, value: impl Into<Value>) -> Value {
        if self.rng.bool() { value.into() } else { Value::Null }
    }

    fn mostly(&mut self, value: impl Into<Value>) -> Value {
        if self.rng.u8(..5) > 0 { value.into() } else { Value::Null }
    }

    /// Gives an object a field that no Kubernetes has yet.
    fn marked(&mut self, mut object: Value) -> Value {
        let field = format!("future{}", self.unknown.len());
        self.unknown.push(format!("{field:?}"));
        object[field] = json!({"list": [1, {"a/b~c": "d"}]});
        object
    }

    fn maybe_marked(&mut self, object: Value) -> Value {
        let object = self.marked(object);
        self.maybe(object)
    }

    fn cluster(&mut self) -> Cluster {
        let classes = json!([
            {"name": "tests", "namespaces": ["*"], "shrink": "test"},
            {"name": "gpu", "namespaces": ["*"], "allowSpecialResources": true},
        ]);
        let config = json!({
            "quota": {"multiQuotaTree": true},
            "ciScheduling": {
                "enabled": true, "shrinkTestCpu": self.pick([0.3, 1.0]), "shrinkBuildCpu": self.pick([0.53, 1.0]),
                "disableNodeScaleDown": self.rng.bool(), "avoidNode": {"requireAnnotations": {}},
                "classes": self.maybe(classes),
            },
            "highAvailability": {
                "defaultNotReadyTolerationSeconds": self.maybe(60), "defaultUnreachableTolerationSeconds": self.maybe(0),
            },
            "hostedControlPlane": {"defaults": self.workload_settings(), "workloads": {"web": self.workload_settings()}},
        });
        let mut cluster = Cluster::new(&without_nulls(config).to_string(), "");
        let mut objects = vec![self.namespace(), self.autoscaler(), self.node(), self.node(), self.node()];
        let (plane, batch) = (self.plane(), self.batch_profile());
        objects.extend([self.mostly(plane), self.maybe(batch)]);
        objects.push(json!({
            "apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "batch"}, "value": 5000,
        }));
        let in_tree = json!({"name": NAMESPACE, "namespace": NAMESPACE, "labels": {"quota.scheduling.koordinator.sh/tree-id": "t"}});
        objects.push(self.maybe(json!({"apiVersion": "scheduling.sigs.k8s.io/v1alpha1", "kind": "ElasticQuota", "metadata": in_tree})));
        objects.push(json!({
            "apiVersion": "quota.koordinator.sh/v1alpha1", "kind": "ElasticQuotaProfile", "metadata": in_tree,
            "spec": {"quotaName": NAMESPACE, "nodeSelector": {"matchLabels": {"tree": "t"}}},
        }));
        without_nulls(objects.into()).as_array().unwrap().iter().for_each(|object| cluster.store(object));
        cluster
    }

    fn workload_settings(&mut self) -> Value {
        let replicas = self.rng.u8(..5);
        let context = json!({"runAsUser": 7, "capabilities": {"drop": ["ALL"]}});
        let probe = json!({"tcpSocket": {"port": 8443}});
        json!({
            "replicas": self.maybe(replicas),
            "priorityClass": self.pick([None, Some(""), Some("hypershift-etcd")]),
            "additionalLabels": {"app": self.maybe("other"), "tier": self.maybe("control")},
            "additionalAnnotations": {"note": self.maybe("x")},
            "setDefaultSecurityContext": self.maybe(true),
            "securityContexts": {"main": self.maybe(context.clone()), "setup": self.maybe(context)},
            "livenessProbes": {"main": self.maybe(probe.clone()), "setup": self.maybe(probe)},
            "resources": {
                "main": self.pick([Value::Null, json!({}), json!({"requests": {"cpu": "0.1"}, "limits": {"cpu": 1}})]),
                "setup": self.maybe(json!({"limits": {"memory": "1Gi"}})),
            },
            "preserveResources": self.maybe(true),
        })
    }

    fn namespace(&mut self) -> Value {
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {
            "name": NAMESPACE,
            "labels": {format!("{HA}/consider"): self.mostly("true"), "berthd/hosted-control-plane": self.maybe("true")},
            "annotations": {
                format!("{HA}/failure-tolerance-type"): self.pick([None, Some(""), Some("node"), Some("zone")]),
                format!("{HA}/zones"): self.pick(["", "a", "b, a", "c,a,b,d"]),
                format!("{HA}/zone-pinning"): self.maybe("true"),
            },
        }})
    }

    fn plane(&mut self) -> Value {
        let overridden =
            |container| format!("resource-request-override.hypershift.openshift.io/web.{container}");
        json!({
            "apiVersion": "hypershift.openshift.io/v1beta1", "kind": "HostedControlPlane",
            "metadata": {"name": "a", "namespace": NAMESPACE, "annotations": {
                "hypershift.openshift.io/debug-deployments": self.pick(["", "api", "api,etcd", "web"]),
                "hypershift.openshift.io/restart-date": self.maybe("today"),
                "hypershift.openshift.io/etcd-priority-class": self.maybe("high"),
                overridden("main"): self.pick(["", "cpu=0.5", "cpu=3,memory=1Gi", "cpu"]),
                overridden("setup"): self.maybe("memory=2Gi"),
            }},
            "spec": {
                "releaseImage": "example.com/release:1",
                "controllerAvailabilityPolicy": self.maybe("HighlyAvailable"),
                "platform": {"type": self.pick(["AWS", "KubeVirt"])},
                "nodeSelector": {"role": self.maybe("control")},
                "tolerations": [self.maybe(json!({"key": "node.kubernetes.io/not-ready", "operator": "Exists"}))],
                "labels": {"team": self.maybe("a")},
            },
        })
    }

    /// It may select on what `ciScheduling` writes, and moves CPU into a resource that is special there.
    fn batch_profile(&mut self) -> Value {
        json!({
            "apiVersion": "config.koordinator.sh/v1alpha1", "kind": "ClusterColocationProfile",
            "metadata": {"name": "batch"},
            "spec": {
                "selector": {"matchLabels": {"ci-workload": self.maybe("tests")}},
                "qosClass": "BE", "priorityClassName": "batch", "koordinatorPriority": self.maybe(1000),
                "labels": {"colocated": self.maybe("yes")}, "schedulerName": self.maybe("koord-scheduler"),
                "patch": self.maybe(json!({"spec": {"terminationGracePeriodSeconds": 5}})),
            },
        })
    }

    fn node(&mut self) -> Value {
        let name = format!("node-{}", self.rng.u8(..));
        let labels = json!({HOST: name, ZONE: self.pick(["a", "b"]), "ci-workload": self.mostly("tests")});
        let metadata = json!({"name": name, "labels": labels, "creationTimestamp": "2020-01-01T00:00:00Z"});
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        json!({"apiVersion": "v1", "kind": "Node", "metadata": self.marked(metadata), "status": self.marked(status)})
    }

    fn metadata(&mut self) -> Value {
        let metadata = json!({
            "name": self.pick(["web", "web", "rpm-repo", "a-catalog-b"]), "namespace": NAMESPACE,
            "labels": {
                format!("{HA}/type"): self.pick([None, Some("server"), Some("controller")]),
                "berthd/hosted-control-plane": self.maybe("true"), "openshift.io/build.name": self.maybe("image"),
            },
            "annotations": {
                format!("{HA}/replicas"): self.pick(["", "", "", "0", "1", "4"]), format!("{HA}/host-spread"): self.maybe("1"),
            },
        });
        self.marked(metadata)
    }

    fn autoscaler(&mut self) -> Value {
        let bounds = json!({"minReplicas": self.rng.u8(..4), "maxReplicas": self.rng.u8(1..6)});
        let (metadata, mut bounds) = (self.metadata(), self.marked(bounds));
        let target =
            json!({"apiVersion": "apps/v1", "kind": self.pick(["Deployment", "StatefulSet"]), "name": "web"});
        if self.rng.bool() {
            bounds["scaleTargetRef"] = target;
            json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": bounds})
        } else {
            let spec = json!({"targetRef": target, "hpa": {"deploy": true, "template": {"spec": bounds}}});
            json!({"apiVersion": "autoscaling.k8s.io/v1alpha1", "kind": "Hvpa", "metadata": metadata, "spec": spec})
        }
    }

    fn pod(&mut self) -> Value {
        let pod =
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": self.metadata(), "spec": self.pod_spec()});
        self.marked(pod)
    }

    fn workload(&mut self) -> Value {
        let template =
            json!({"metadata": self.marked(json!({"labels": {"app": "web"}})), "spec": self.pod_spec()});
        let rolling = self.marked(json!({"maxSurge": "25%"}));
        let spec = json!({
            "replicas": self.rng.u8(..6),
            "selector": self.marked(json!({"matchLabels": {"app": "web"}})),
            "strategy": self.pick([Value::Null, json!({"type": "Recreate"}), json!({"rollingUpdate": rolling})]),
            "template": self.marked(template),
        });
        let kind = self.pick(["Deployment", "Deployment", "StatefulSet", "DaemonSet"]);
        json!({"apiVersion": "apps/v1", "kind": kind, "metadata": self.metadata(), "spec": self.marked(spec)})
    }

    fn pod_spec(&mut self) -> Value {
        let required = json!({"nodeSelectorTerms": [self.node_term(), self.node_term()]});
        let preferred =
            json!({"weight": 1, "preference": {"matchExpressions": [{"key": "ssd", "operator": "Exists"}]}});
        let nodes = json!({
            "requiredDuringSchedulingIgnoredDuringExecution": self.maybe_marked(required),
            "preferredDuringSchedulingIgnoredDuringExecution": [self.maybe_marked(preferred)],
        });
        let affinity = json!({"nodeAffinity": self.maybe_marked(nodes), "podAntiAffinity": self.maybe_marked(json!({}))});
        let spread =
            |key| json!({"maxSkew": 2, "topologyKey": key, "labelSelector": {"matchLabels": {"app": "web"}}});
        let setup = self.container("setup");
        let spec = json!({
            "initContainers": self.maybe(json!([setup])),
            "containers": [self.container("main"), self.container("side")],
            "affinity": self.maybe_marked(affinity),
            "securityContext": self.maybe_marked(json!({"fsGroup": 1})),
            "nodeSelector": self.maybe(json!({"role": "worker"})),
            "tolerations": [self.maybe_marked(json!({"key": "node.kubernetes.io/unreachable", "operator": "Exists"}))],
            // Those for hosts and zones are replaced whole.
            "topologySpreadConstraints": [self.maybe(spread(ZONE)), self.maybe_marked(spread("rack")), self.maybe(spread(HOST))],
        });
        self.marked(spec)
    }

    fn node_term(&mut self) -> Value {
        let on = |key| json!({"key": key, "operator": "In", "values": ["x"]});
        let term = json!({
            "matchExpressions": [self.maybe(on(ZONE)), self.maybe_marked(on("arch")), self.pick([None, None, Some(on(HOST))])],
            "matchFields": self.pick([None, None, Some(json!([on("metadata.name")]))]),
        });
        self.maybe_marked(term)
    }

    fn container(&mut self, name: &str) -> Value {
        let resources = json!({
            "requests": {"cpu": self.pick(["10m", "250m", "2"]), "memory": self.maybe("64Mi")},
            "limits": self.maybe(json!({"cpu": "2"})),
        });
        let context = json!({"runAsUser": 9, "capabilities": self.maybe_marked(json!({"drop": ["KILL"]}))});
        let container = json!({
            "name": name, "image": "example.com/app", "restartPolicy": self.maybe("Always"),
            "resources": self.maybe_marked(resources), "securityContext": self.maybe_marked(context),
        });
        self.marked(container)
    }
}
