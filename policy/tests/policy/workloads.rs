//! The two workload policies: their warnings, and what they read and miss.

use berthd_model::Kind;
use berthd_policy::Miss;
use serde_json::{Value, json};

use crate::support::{Cluster, Outcome, review, yaml};

const HIGHLY_AVAILABLE: &str = "
apiVersion: v1
kind: Namespace
metadata: {name: team, labels: {high-availability-config.resources.gardener.cloud/consider: 'true'}}
";
const HPA: &str = "
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: team}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 1, maxReplicas: 9}
";

fn plane(availability: &str) -> Value {
    json!({
        "apiVersion": "hypershift.openshift.io/v1beta1", "kind": "HostedControlPlane",
        "metadata": {"name": "a", "namespace": "team"},
        "spec": {"releaseImage": "example.com/release:1", "controllerAvailabilityPolicy": availability},
    })
}

/// A cluster with a highly available control plane, where only `hostedControlPlane` is on.
fn hosting(defaults: &str) -> Cluster {
    let config =
        format!("{{highAvailability: {{enabled: false}}, hostedControlPlane: {{defaults: {defaults}}}}}");
    Cluster::new(&config, &plane("HighlyAvailable").to_string())
}

/// It asks for both policies.
fn deployment(replicas: i64) -> Value {
    yaml(&format!(
        "
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: team
  labels: {{high-availability-config.resources.gardener.cloud/type: server, berthd/hosted-control-plane: 'true'}}
spec:
  replicas: {replicas}
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec: {{containers: [{{name: main, image: example.com/web}}]}}
"
    ))
}

fn warnings(outcome: &Outcome) -> Vec<&str> {
    outcome.decision.warnings.iter().map(|(_, text)| text.as_str()).collect()
}

#[track_caller]
fn assert_one_warning(outcome: &Outcome, start: &str) {
    let warnings = warnings(outcome);
    std::assert_matches!(warnings[..], [only] if only.starts_with(start), "{warnings:#?}");
}

fn reads(outcome: &Outcome) -> Vec<Kind> {
    let mut kinds: Vec<_> = outcome.decision.reads.iter().collect();
    kinds.sort_by_key(|kind| kind.kind());
    kinds
}

#[test]
fn lowering_replicas_for_want_of_a_scaler_warns_and_asks_for_a_look_up() {
    for (mut cluster, kinds, warning) in [
        (
            Cluster::new("hostedControlPlane: {enabled: false}", HIGHLY_AVAILABLE),
            &[Kind::Hpa, Kind::Hvpa][..],
            "high-availability-replicas-lowered: spec.replicas was lowered from 5 to 2",
        ),
        (
            hosting("{}"),
            &[Kind::Hpa],
            "hosted-control-plane-replicas-lowered: spec.replicas was lowered from 5 to 3",
        ),
    ] {
        let lowered = cluster.decide(&review("UPDATE", &deployment(5), &deployment(5)));
        assert_one_warning(&lowered, warning);
        assert_eq!(lowered.decision.misses, [Miss::within(kinds, "team")]);

        let raised = cluster.decide(&review("UPDATE", &deployment(1), &deployment(1)));
        assert_eq!((warnings(&raised), &raised.decision.misses[..]), (vec![], &[][..]));

        cluster.store(&yaml(HPA));
        let scaled = cluster.create(&deployment(5));
        assert_eq!(scaled.object["spec"]["replicas"], 5);
        assert_eq!((warnings(&scaled), &scaled.decision.misses[..]), (vec![], &[][..]));
    }
}

#[test]
fn a_new_workload_whose_spread_depends_on_a_scaler_asks_for_a_look_up() {
    assert_eq!(hosting("{}").create(&deployment(1)).decision.misses, [Miss::within(&[Kind::Hpa], "team")]);

    let mut zoned = yaml(HIGHLY_AVAILABLE);
    zoned["metadata"]["annotations"] =
        json!({"high-availability-config.resources.gardener.cloud/zones": "a,b,c"});
    let cluster = Cluster::new("hostedControlPlane: {enabled: false}", &zoned.to_string());
    assert_eq!(
        cluster.create(&deployment(1)).decision.misses,
        [Miss::within(&[Kind::Hpa, Kind::Hvpa], "team")]
    );
}

#[test]
fn a_missing_plane_is_looked_up_only_for_a_workload_that_may_have_opted_in() {
    let mut cluster = Cluster::new("highAvailability: {enabled: false}", HIGHLY_AVAILABLE);
    let mut plain = deployment(1);
    plain["metadata"]["labels"] = json!({});
    assert_eq!(
        cluster.create(&deployment(1)).decision.misses,
        [Miss::within(&[Kind::HostedControlPlane], "team")]
    );
    assert_eq!(cluster.create(&plain).decision.misses, []);

    cluster.state.health_mut(Kind::HostedControlPlane).phase = berthd_model::Phase::NotInstalled;
    assert_eq!(cluster.create(&deployment(1)).decision.misses, []);
}

#[test]
fn under_both_policies_the_warning_compares_what_was_sent_with_what_is_stored() {
    let mut cluster = Cluster::new("{}", HIGHLY_AVAILABLE);
    for availability in ["HighlyAvailable", "SingleReplica"] {
        cluster.store(&plane(availability));
        let there_and_back = cluster.create(&deployment(2));
        assert_eq!(there_and_back.object["spec"]["replicas"], 2);
        assert_eq!(warnings(&there_and_back), [""; 0]);
        let lowered = cluster.create(&deployment(5));
        assert_one_warning(
            &lowered,
            "high-availability-replicas-lowered: spec.replicas was lowered from 5 to 2",
        );
    }
}

#[test]
fn a_debugged_deployment_is_stopped_with_a_warning_and_no_look_up() {
    let (mut cluster, mut plane) = (hosting("{}"), plane("HighlyAvailable"));
    plane["metadata"]["annotations"] = json!({"hypershift.openshift.io/debug-deployments": "api,web,"});
    cluster.store(&plane);
    let stopped = cluster.decide(&review("UPDATE", &deployment(3), &deployment(3)));
    assert_one_warning(
        &stopped,
        "hosted-control-plane-replicas-lowered: spec.replicas was lowered from 3 to 0",
    );
    assert_eq!(stopped.decision.misses, []);

    let mut unnamed = deployment(3);
    unnamed["metadata"]["name"] = Value::Null;
    assert_eq!(cluster.create(&unnamed).object["spec"]["replicas"], 3);
}

#[test]
fn a_required_zone_spread_warns_when_the_nodes_have_too_few_zones() {
    let rolling = "RollingUpdate";
    for (replicas, strategy, scaled, zones, expected) in [
        (2, rolling, false, 2, Some("2 replicas and a surge of 1 need 3 zones")),
        (3, rolling, false, 2, Some("3 replicas and a surge of 0 need 3 zones")),
        (2, rolling, false, 3, None),
        (3, rolling, false, 3, None),
        (2, "Recreate", false, 2, None),
        (2, rolling, true, 2, None),
        (2, rolling, false, 0, None),
    ] {
        let mut cluster = hosting(&format!("{{replicas: {replicas}}}"));
        for node in 0..zones * 2 {
            let labels = json!({"topology.kubernetes.io/zone": format!("zone-{}", node / 2)});
            let metadata = json!({"name": format!("node-{node}"), "labels": labels});
            cluster.store(&json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata}));
        }
        if scaled {
            cluster.store(&yaml(HPA));
        }
        let mut object = deployment(1);
        object["spec"]["strategy"] = json!({"type": strategy});
        let outcome = cluster.create(&object);
        match expected {
            Some(text) => {
                assert_one_warning(&outcome, &format!("hosted-control-plane-too-few-zones: {text}"))
            }
            None => assert_eq!(warnings(&outcome), [""; 0]),
        }
        assert!(!outcome.decision.reads.contains(Kind::Node), "advice must not depend on fresh Nodes");
    }
}

#[test]
fn a_missing_namespace_is_looked_up_and_then_only_warned_of() {
    let mut object = deployment(1);
    object["metadata"]["labels"]["berthd/hosted-control-plane"] = json!("");
    for (cluster, rule) in [
        (Cluster::new("hostedControlPlane: {enabled: false}", ""), "high-availability-namespace-missing"),
        (hosting("{}"), "hosted-control-plane-namespace-missing"),
    ] {
        let outcome = cluster.create(&object);
        assert_one_warning(&outcome, rule);
        assert_eq!(outcome.decision.misses, [Miss::Namespace("team".into())]);
        assert_eq!((outcome.object, outcome.decision.denial), (object.clone(), None));
    }
}

#[test]
fn a_decision_reads_only_the_kinds_that_could_change_it() {
    let mut unlabelled = deployment(5);
    unlabelled["metadata"]["labels"] = json!({});
    let no_planes = Cluster::new("highAvailability: {enabled: false}", "");
    assert_eq!(reads(&no_planes.create(&unlabelled)), [Kind::HostedControlPlane]);
    assert_eq!(reads(&hosting("{}").create(&deployment(5))), [Kind::Hpa, Kind::HostedControlPlane]);
    assert_eq!(reads(&hosting("{replicas: 1}").create(&deployment(1))), [Kind::HostedControlPlane]);

    let mut cluster = Cluster::new("hostedControlPlane: {enabled: false}", HIGHLY_AVAILABLE);
    assert_eq!(reads(&cluster.create(&yaml(HPA))), []);
    assert_eq!(reads(&cluster.create(&deployment(1))), [Kind::Namespace]);
    assert_eq!(reads(&cluster.create(&deployment(5))), [Kind::Hpa, Kind::Hvpa, Kind::Namespace]);
    cluster.store(&yaml(HPA));
    assert_eq!(reads(&cluster.create(&deployment(5))), [Kind::Hpa, Kind::Namespace]);
}

#[test]
fn a_long_node_selector_is_merged_into_the_pods_own() {
    let entries = |range: std::ops::Range<u32>, value: &'static str| {
        range.map(move |n| (format!("key-{n}"), json!(value)))
    };
    let (mut cluster, mut plane, mut object) = (hosting("{}"), plane("SingleReplica"), deployment(1));
    plane["spec"]["nodeSelector"] = Value::Object(entries(25..75, "plane").collect());
    object["spec"]["template"]["spec"]["nodeSelector"] = Value::Object(entries(0..50, "own").collect());
    cluster.store(&plane);
    assert_eq!(
        cluster.create(&object).object["spec"]["template"]["spec"]["nodeSelector"],
        Value::Object(entries(0..25, "own").chain(entries(25..75, "plane")).collect())
    );
}

#[test]
fn an_overwritten_security_setting_is_named_in_a_warning() {
    let cluster =
        hosting("{securityContexts: {main: {runAsUser: 7, runAsGroup: 7, capabilities: {drop: [ALL]}}}}");
    let mut object = deployment(3);
    object["spec"]["template"]["spec"]["containers"][0]["securityContext"] =
        json!({"runAsUser": 7, "capabilities": {"drop": ["KILL"], "add": ["CHOWN"]}});
    assert_eq!(
        warnings(&cluster.create(&object)),
        ["hosted-control-plane-security-context: container \"main\": the configuration overwrote \
          securityContext.capabilities.drop"]
    );
}

#[test]
fn a_workload_with_a_bad_count_can_lose_a_finalizer_and_nothing_else() {
    const COUNT: &str = "high-availability-config.resources.gardener.cloud/replicas";
    let mut new = deployment(1);
    new["metadata"]["annotations"] = json!({COUNT: "two"});
    let mut old = new.clone();
    old["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
    let cluster = Cluster::new("{}", HIGHLY_AVAILABLE);
    let update = |new: &Value| cluster.decide(&review("UPDATE", new, &old));
    let denied = |new: &Value| update(new).decision.denial.map(|denial| denial.rule.id);

    assert_eq!((denied(&new), &update(&new).object), (None, &new));
    assert_eq!(denied(&old), Some("high-availability-replicas-invalid"));
    new["metadata"]["annotations"][COUNT] = "three".into();
    assert_eq!(denied(&new), Some("high-availability-replicas-invalid"));
}
