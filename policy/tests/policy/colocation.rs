//! Settling, matching, the ResourceQuota warning and minimal patches.

use berthd_model::{Kind, Phase, StringMap};
use berthd_policy::Rule;
use berthd_policy::policies::colocation::{rules, verdict};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Cluster, Outcome, review, yaml};

const STATE: &str = include_str!("../../../examples/colocation/state.yaml");

fn pod() -> Value {
    yaml(include_str!("../../../examples/colocation/before.yaml"))
}

fn profile(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "config.koordinator.sh/v1alpha1", "kind": "ClusterColocationProfile",
        "metadata": {"name": name}, "spec": spec})
}

fn warned(outcome: &Outcome) -> Vec<Rule> {
    outcome.decision.warnings.iter().map(|(rule, _)| *rule).collect()
}

/// Mapping a label that no pod has changes nothing, but keeps the repeated pass from being left out.
#[test]
fn leaving_a_pass_out_never_changes_the_decision() {
    let fields = yaml(
        "
- selector: {matchLabels: {a: x}}
- selector: {matchExpressions: [{key: a, operator: DoesNotExist}]}
- probability: 50
- labels: {a: x}
- labels: {a: z, koordinator.sh/priority-class: koord-mid}
- labelKeysMapping: {a: tier, tier: b}
- labelSuffixes: {a: x}
- annotations: {node.koordinator.sh/extended-resource-spec: '{\"containers\":{}}'}
- annotationKeysMapping: {node.koordinator.sh/extended-resource-spec: copy}
- {qosClass: BE, priorityClassName: koord-batch}
- patch: {spec: {priority: 7000, securityContext: {runAsUser: 1}}}
- patch: {spec: {securityContext: null, tolerations: [{key: k}]}}
- patch: {spec: {overhead: {cpu: 1}}}
- patch: {spec: {overhead: {kubernetes.io/batch-cpu: null}}}
- patch: {metadata: {annotations: null}}
- patch: {spec: {containers: [{name: main, resources: {limits: {cpu: 2, koordinator.sh/gpu: 200}}}]}}
- patch: {spec: {containers: [{name: one}]}}
- patch: {spec: {containers: [{name: main}, {name: one}, {name: two}]}}
",
    );
    let (base, mut repeated) = (Cluster::new("{}", STATE), 0);
    for seed in 0..1_000 {
        let mut rng = Rng::with_seed(seed);
        let [mut quick, mut thorough] =
            [(); 2].map(|()| Cluster { config: base.config.clone(), state: base.state.clone() });
        for name in ["a", "c", "d"].into_iter().take(rng.usize(1..=3)) {
            let chosen = (0..rng.usize(1..=3)).map(|_| rng.choice(fields.as_array().unwrap()).unwrap());
            let mut spec: Value = chosen.flat_map(|field| field.as_object().unwrap().clone()).collect();
            quick.store(&profile(name, spec.clone()));
            spec["labelKeysMapping"]["absent"] = "unused".into();
            thorough.store(&profile(name, spec));
        }
        let mut pod = pod();
        pod["metadata"]["name"] = json!(rng.bool().then(|| format!("pod-{seed}")));
        pod["metadata"]["labels"]["tier"] = json!(rng.choice(["batch", "web"]));
        let outcomes = [&quick, &thorough].map(|cluster| cluster.create(&pod));
        repeated += usize::from(warned(&outcomes[1]).contains(&rules::PROFILES_FEED));
        let [got, expected] =
            outcomes.map(|outcome| (warned(&outcome), outcome.decision.denial, outcome.object));
        assert_eq!(got, expected, "seed {seed}");
        assert_eq!(quick.create(&got.2).object, got.2, "seed {seed}");
    }
    assert!(repeated > 50, "only {repeated} cases needed a second pass");
}

#[test]
fn a_verdict_names_the_selector_and_the_term_that_decide() {
    let mut cluster = Cluster::new("{}", STATE);
    cluster.store(&profile("typo", yaml("selector: {matchExpressions: [{key: a, operator: Is}]}")));
    let [batch, typo] = cluster.state.tables().profiles.values().collect::<Vec<_>>()[..] else {
        panic!("two")
    };
    let (all, none) =
        (StringMap::from_iter([("colocation", "enabled"), ("tier", "batch")]), StringMap::default());
    for (profile, namespace, pod, expected) in [
        (batch, Some(&all), &all, "it matches"),
        (batch, Some(&none), &all, "its namespaceSelector needs \"colocation=enabled\""),
        (batch, None, &none, "its selector needs \"tier=batch\""),
        (batch, None, &all, "it selects on the labels of a Namespace that was not found"),
        (typo, None, &all, "its selector is invalid: \"Is\" is not In, NotIn, Exists or DoesNotExist"),
    ] {
        assert_eq!(verdict(profile, namespace, pod).to_string(), expected);
    }
}

#[test]
fn a_pod_that_no_profile_can_select_is_not_held_up_by_stale_namespaces() {
    let (mut cluster, mut pod) = (Cluster::new("{}", STATE), pod());
    cluster.state.health_mut(Kind::Namespace).phase = berthd_model::Phase::Retrying;
    pod["metadata"]["labels"] = json!({});
    let reads = cluster.create(&pod).decision.reads;
    assert!(reads.contains(Kind::Profile) && !reads.contains(Kind::Namespace));
}

#[test]
fn a_patched_in_container_is_one_operation() {
    let mut cluster = Cluster::new("colocation: {skipMutatingResources: true}", "");
    cluster.store(&profile("sidecar", yaml("patch: {spec: {containers: [{name: proxy}]}}")));
    let patch: Value = serde_json::from_slice(&cluster.create(&pod()).decision.patch).unwrap();
    assert_eq!(patch, json!([{"op": "add", "path": "/spec/containers/0", "value": {"name": "proxy"}}]));
}

fn with_resource_quota(spec: &str) -> Cluster {
    let mut cluster = Cluster::new("{}", STATE);
    cluster.store(&json!({"apiVersion": "v1", "kind": "ResourceQuota",
        "metadata": {"name": "compute", "namespace": "analytics"}, "spec": yaml(spec)}));
    cluster
}

#[test]
fn a_resource_quota_is_warned_of_only_if_translation_makes_it_refuse_the_pod() {
    let of_class = |operator| {
        let term = format!("{{scopeName: PriorityClass, operator: {operator}, values: [koord-batch]}}");
        format!("{{hard: {{cpu: 4}}, scopeSelector: {{matchExpressions: [{term}]}}}}")
    };
    for (spec, refuses) in [
        ("hard: {cpu: 4}", true),
        ("hard: {requests.memory: 4Gi}", true),
        ("hard: {pods: 4}", false),
        ("hard: {limits.cpu: 4}", false),
        ("{hard: {cpu: 4}, scopes: [NotBestEffort]}", false),
        ("{hard: {cpu: 4}, scopes: [NotTerminating]}", true),
        ("{hard: {cpu: 4}, scopes: [Terminating]}", false),
        ("{hard: {cpu: 4}, scopes: [CrossNamespacePodAffinity]}", false),
        (&of_class("In"), true),
        (&of_class("NotIn"), false),
    ] {
        let outcome = with_resource_quota(spec).create(&pod());
        assert_eq!(warned(&outcome) == [rules::RESOURCE_QUOTA], refuses, "{spec}");
    }
    let mut pod = pod();
    pod["spec"]["resources"] = json!({"requests": {"cpu": "1"}});
    assert_eq!(warned(&with_resource_quota("hard: {cpu: 4}").create(&pod)), []);
}

#[test]
fn stale_resource_quotas_cost_only_the_warning() {
    let mut cluster = with_resource_quota("hard: {cpu: 4}");
    cluster.state.health_mut(Kind::ResourceQuota).phase = Phase::Retrying;
    let outcome = cluster.create(&pod());
    assert_eq!(warned(&outcome), []);
    assert!(!outcome.decision.reads.contains(Kind::ResourceQuota));
    assert_eq!(outcome.object, yaml(include_str!("../../../examples/colocation/after.yaml")));
}

#[test]
fn a_pod_that_breaks_a_rule_can_lose_a_finalizer_and_nothing_else() {
    let mut new = pod();
    new["metadata"]["labels"]["koordinator.sh/qosClass"] = "BE".into();
    let mut old = new.clone();
    old["metadata"]["finalizers"] = json!(["batch.kubernetes.io/job-tracking"]);
    let cluster = Cluster::new("{}", STATE);
    let denied =
        |new: &Value| cluster.decide(&review("UPDATE", new, &old)).decision.denial.map(|denial| denial.rule);
    assert_eq!(denied(&new), None);
    new["metadata"]["labels"]["tier"] = "web".into();
    assert_eq!(denied(&new), Some(rules::BE_PRIORITY));
}
