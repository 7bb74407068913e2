//! The API server calls berthd once where the answer can matter, and otherwise not at all.

use serde_json::{Value, json};

use super::*;
use crate::support::{Manifest, Reply};

const QUOTA: &str = "quota.scheduling.koordinator.sh";
const HA: &str = "high-availability-config.resources.gardener.cloud";
const HOSTED: &str = "berthd/hosted-control-plane";

const NONE: [u64; 2] = [0, 0];
const MUTATED: [u64; 2] = [1, 0];
const VALIDATED: [u64; 2] = [0, 1];
const BOTH: [u64; 2] = [1, 1];

/// How often each webhook has answered.
fn answers(daemon: &Daemon) -> [u64; 2] {
    let metrics = daemon.get("/metrics").ok();
    ["mutate", "validate"].map(|stage| {
        let series = format!("berthd_admission_requests_total{{stage=\"{stage}\"");
        let lines = metrics.as_str().unwrap().lines().filter(|line| line.starts_with(&series));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    })
}

fn counted(daemon: &Daemon, write: impl FnOnce() -> Reply) -> ([u64; 2], Reply) {
    let (before, reply, after) = (answers(daemon), write(), answers(daemon));
    ([after[0] - before[0], after[1] - before[1]], reply)
}

/// The reply to a write that must cause `expected` calls of `/mutate` and `/validate`.
#[track_caller]
fn causing(daemon: &Daemon, expected: [u64; 2], write: impl FnOnce() -> Reply) -> Reply {
    let (calls, reply) = counted(daemon, write);
    assert_eq!(calls, expected, "{}", reply.body);
    reply
}

#[track_caller]
fn denied(reply: Reply, rule: &str) {
    let message = reply.refused();
    assert!(message.contains(rule), "{message}");
}

fn labels(labels: Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

fn annotations(annotations: Value) -> Value {
    json!({"metadata": {"annotations": annotations}})
}

fn workload(kind: &str, namespace: &str, labels: Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": "web"}]}});
    json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"generateName": "web-", "namespace": namespace, "labels": labels},
        "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template},
    })
}

#[test]
fn calls_follow_the_definitions_and_spare_what_no_policy_reads() {
    let cluster = ControlPlane::start_without_definitions();
    install(&cluster);
    // Failing closed, so that a condition that cannot be evaluated shows too.
    let config = "{maxStaleness: 8s, colocation: {webhook: {failurePolicy: Fail}}, quota: {webhook: {failurePolicy: Fail}}}";
    let daemon = registering(&cluster).without_certificate().config(config).start();
    let api = cluster.api();
    wait_until_called(api);
    new_pods_without_definitions(api, &daemon);

    cluster.install_definitions();
    let ordinary = pod("default", json!({}), json!({}));
    eventually("ordinary pods to be reviewed", || counted(&daemon, || api.dry_run(&ordinary)).0 == BOTH);
    for namespace in ["kube-system", HOME] {
        causing(&daemon, NONE, || api.dry_run(reserve_pod(namespace))).ok();
    }
    pod_updates(api, &daemon);
    quota_writes(api, &daemon);
    workloads(api, &daemon);
}

fn new_pods_without_definitions(api: &Api, daemon: &Daemon) {
    let create = |expected, pod: &Value| causing(daemon, expected, || api.dry_run(pod));
    let batch = json!({"kubernetes.io/batch-cpu": "500"});
    create(NONE, &pod("default", json!({}), json!({}))).ok();
    create(NONE, &pod("default", json!({"labels": {"app": "web"}}), json!({"requests": {"cpu": "1"}}))).ok();

    assert!(is_rewritten(&create(BOTH, &gpu_pod("default")).ok()));
    denied(create(VALIDATED, &reserve_pod("default")), "reserve-pod-forbidden");
    denied(
        create(VALIDATED, &pod("default", json!({"labels": {"koordinator.sh/qosClass": "BE"}}), json!({}))),
        "be-priority",
    );
    denied(create(BOTH, &pod("default", json!({}), json!({"limits": batch}))), "batch-needs-be");
    let mut with_init = pod("default", json!({}), json!({}));
    with_init["spec"]["initContainers"] =
        json!([{"name": "init", "image": "init", "resources": {"limits": batch}}]);
    denied(create(VALIDATED, &with_init), "batch-needs-be");
    let unreadable = json!({"annotations": {"node.koordinator.sh/extended-resource-spec": "{"}});
    denied(create(MUTATED, &pod("default", unreadable, json!({}))), "extended-spec");
}

fn pod_updates(api: &Api, daemon: &Daemon) {
    let pod = api.create(pod("default", json!({}), json!({}))).ok();
    let update = |expected, patch: Value| causing(daemon, expected, || api.patch(&pod, patch));
    update(NONE, labels(json!({"app": "web"}))).ok();
    update(NONE, annotations(json!({"note": "hello"}))).ok();
    update(NONE, json!({"metadata": {"finalizers": ["example.com/hold"]}})).ok();
    update(NONE, json!({"spec": {"activeDeadlineSeconds": 60}})).ok();
    causing(daemon, NONE, || api.patch_status(&pod, json!({"status": {"phase": "Running"}}))).ok();

    for (key, value, rule) in [
        ("koordinator.sh/qosClass", "LS", "qos-immutable"),
        ("koordinator.sh/priority-class", "koord-prod", "priority-class-immutable"),
        ("koordinator.sh/priority", "7", "priority-label-immutable"),
        (&format!("{QUOTA}/preemptible"), "false", "preemptible-changed"),
    ] {
        denied(update(VALIDATED, labels(json!({key: value}))), rule);
    }
    denied(
        update(VALIDATED, annotations(json!({"scheduling.koordinator.sh/reserve-pod": ""}))),
        "reserve-pod-forbidden",
    );
    update(VALIDATED, labels(json!({format!("{QUOTA}/name"): "team"}))).ok();

    let classed = api
        .create(super::pod("default", json!({"labels": {"koordinator.sh/qosClass": "LS"}}), json!({})))
        .ok();
    causing(daemon, NONE, || api.patch(&classed, labels(json!({"app": "web"})))).ok();
    denied(causing(daemon, VALIDATED, || api.patch(&classed, labels(Value::Null))), "qos-immutable");
}

fn quota_writes(api: &Api, daemon: &Daemon) {
    let quota = "{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota,
        metadata: {name: team, namespace: kube-system}, spec: {min: {cpu: 1}, max: {cpu: 2}}}";
    let stored = causing(daemon, BOTH, || api.create(quota)).ok();
    assert_eq!(stored["metadata"]["labels"][format!("{QUOTA}/parent")], "koordinator-root-quota");
    let update = |expected, patch: Value| causing(daemon, expected, || api.patch(quota, patch));
    let mut figures = annotations(json!({format!("{QUOTA}/runtime"): r#"{"cpu":"2"}"#}));
    figures["status"] = json!({"used": {"cpu": "1"}});
    update(NONE, figures).ok();
    update(NONE, labels(json!({"owner": "shop"}))).ok();

    denied(update(VALIDATED, json!({"spec": {"min": {"cpu": 3}}})), "min-above-max");
    denied(update(VALIDATED, labels(json!({format!("{QUOTA}/parent"): "nobody"}))), "parent-not-found");
    denied(update(VALIDATED, labels(json!({format!("{QUOTA}/tree-id"): "other"}))), "tree-id");
    denied(
        update(VALIDATED, annotations(json!({format!("{QUOTA}/shared-weight"): "{"}))),
        "shared-weight-invalid",
    );
    denied(
        update(VALIDATED, annotations(json!({format!("{QUOTA}/max-strict-check-resource-keys"): "{"}))),
        "strict-keys",
    );
    update(VALIDATED, annotations(json!({format!("{QUOTA}/namespaces"): r#"["shop"]"#}))).ok();

    let mut parent = quota.json();
    parent["metadata"]["name"] = json!("parent");
    api.create(&parent).ok();
    causing(daemon, VALIDATED, || api.patch(&parent, labels(json!({format!("{QUOTA}/is-parent"): "true"}))))
        .ok();
    causing(daemon, VALIDATED, || api.delete(&parent)).ok();
}

fn workloads(api: &Api, daemon: &Daemon) {
    let consider = format!("{HA}/consider");
    api.create_namespace("available", json!({&consider: "true"}));
    api.create_namespace("hosted", json!({HOSTED: "true"}));
    api.create_namespace("both", json!({&consider: "true", HOSTED: "true"}));
    for name in [HOME, "kube-system"] {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        api.patch(namespace, labels(json!({&consider: "true"}))).ok();
    }
    let calls = |object: &Value| {
        let (calls, reply) = counted(daemon, || api.dry_run(object));
        reply.ok();
        calls
    };
    // The API server's own copy of the namespaces is in order, so the last one shows the others.
    eventually("the last label to count", || {
        calls(&workload("Deployment", "kube-system", json!({}))) == MUTATED
    });
    eventually("hosted workloads to be reviewed", || {
        calls(&workload("Deployment", "hosted", json!({}))) == MUTATED
    });

    let skip = format!("{HA}/skip");
    for (kind, namespace, labels, expected) in [
        ("Deployment", "default", json!({}), NONE),
        ("Deployment", "default", json!({HOSTED: "true"}), MUTATED),
        ("StatefulSet", "available", json!({}), MUTATED),
        ("Deployment", "available", json!({&skip: ""}), NONE),
        ("DaemonSet", "available", json!({}), NONE),
        ("DaemonSet", "available", json!({HOSTED: "true"}), MUTATED),
        ("DaemonSet", "hosted", json!({}), MUTATED),
        ("Deployment", "hosted", json!({HOSTED: "false"}), NONE),
        ("Deployment", "both", json!({HOSTED: "true"}), MUTATED),
        ("Deployment", "both", json!({HOSTED: "false"}), MUTATED),
        ("Deployment", "both", json!({HOSTED: "false", &skip: "true"}), NONE),
        ("Deployment", HOME, json!({}), MUTATED),
        ("Deployment", HOME, json!({"app.kubernetes.io/name": "berthd"}), NONE),
        ("Deployment", "available", json!({"app.kubernetes.io/name": "berthd"}), MUTATED),
    ] {
        assert_eq!(
            calls(&workload(kind, namespace, labels.clone())),
            expected,
            "{kind} in {namespace} with {labels}"
        );
    }

    let autoscaler = |labels: Value| {
        let spec = json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 4});
        let metadata = json!({"name": "web", "namespace": "available", "labels": labels});
        json!({"apiVersion": "autoscaling/v1", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec})
    };
    assert_eq!(calls(&autoscaler(json!({HOSTED: "true"}))), NONE);
    let raised =
        causing(daemon, MUTATED, || api.dry_run(autoscaler(json!({format!("{HA}/type"): "server"})))).ok();
    assert_eq!(raised["spec"]["minReplicas"], 2);
}

#[test]
fn policies_with_different_settings_share_a_call_and_keep_their_own_exemptions_and_failures() {
    let cluster = ControlPlane::start_without_definitions();
    install(&cluster);
    let api = cluster.api();
    for namespace in ["no-ci", "no-colocation"] {
        api.create_namespace(namespace, json!({}));
    }
    let config = "
colocation: {webhook: {failurePolicy: Fail, exemptNamespaces: [no-colocation]}}
ciScheduling:
  enabled: true
  webhook: {exemptNamespaces: [no-ci]}
  disableNodeScaleDown: true
  safeToEvict: {names: ['pod-*']}
";
    let mut daemon = registering(&cluster).config(config).start();
    wait_until_called(api);
    let is_evictable = |pod: &Value| {
        pod["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "true"
    };
    for (namespace, calls, expected) in [
        ("default", BOTH, [true, true]),
        ("no-ci", BOTH, [false, true]),
        ("no-colocation", MUTATED, [true, false]),
    ] {
        let pod = causing(&daemon, calls, || api.dry_run(gpu_pod(namespace))).ok();
        assert_eq!([is_evictable(&pod), is_rewritten(&pod)], expected, "in {namespace}");
    }
    let ordinary = |namespace| pod(namespace, json!({}), json!({}));
    assert!(is_evictable(&causing(&daemon, MUTATED, || api.dry_run(ordinary("default"))).ok()));
    causing(&daemon, NONE, || api.dry_run(ordinary("no-ci"))).ok();

    let node =
        causing(&daemon, NONE, || api.create("{apiVersion: v1, kind: Node, metadata: {name: worker}}")).ok();
    let pooled = causing(&daemon, MUTATED, || api.patch(&node, labels(json!({"ci-workload": "tests"})))).ok();
    assert_eq!(
        pooled["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/scale-down-disabled"],
        "true"
    );
    causing(&daemon, NONE, || api.patch(&node, labels(json!({"rack": "7"})))).ok();

    daemon.kill();
    denied(api.dry_run(gpu_pod("default")), "failed calling webhook");
    for pod in [ordinary("default"), gpu_pod("no-colocation"), gpu_pod("kube-system"), gpu_pod(HOME)] {
        api.dry_run(pod).ok();
    }
}
