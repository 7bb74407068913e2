//! The API server accepts what the policies make of each kind, and a second apply changes nothing.

use serde_json::{Value, json};

use super::{add_node, ci_pod, cluster, daemon, manifests, wait_for_mirror};
use crate::support::{Api, ControlPlane, Daemon, eventually_eq, stdout_of};

const WORKLOADS: &str = include_str!("workloads.yaml");

#[test]
fn every_patched_kind_is_accepted_and_a_second_apply_starts_no_rollout() {
    let cluster = cluster();
    let daemon = daemon(&cluster);
    nodes_are_accepted(cluster.api(), &daemon);
    scalers_are_accepted(cluster.api(), &daemon);
    workloads_are_accepted_and_stay_put(&cluster);
    ci_pods_are_accepted(cluster.api());
}

fn nodes_are_accepted(api: &Api, daemon: &Daemon) {
    for zone in ["a", "b", "c"] {
        let node = add_node(api, &format!("ci-{zone}"), zone, Some("tests"));
        assert_eq!(
            node["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/scale-down-disabled"],
            "true"
        );
    }
    wait_for_mirror(daemon, "/v1/nodes/ci-c");
}

fn scalers_are_accepted(api: &Api, daemon: &Daemon) {
    let stored: Vec<_> =
        manifests(include_str!("scalers.yaml")).iter().map(|scaler| api.create(scaler).ok()).collect();
    let bounds = |spec: &Value| json!([spec["minReplicas"], spec["maxReplicas"]]);
    assert_eq!(bounds(&stored[0]["spec"]), json!([2, 6]));
    assert_eq!(bounds(&stored[1]["spec"]["hpa"]["template"]["spec"]), json!([2, 2]));
    wait_for_mirror(daemon, "/v1/hpas/available/web");
    wait_for_mirror(daemon, "/v1/hvpas/available/db");
}

fn workloads_are_accepted_and_stay_put(cluster: &ControlPlane) {
    let (api, workloads) = (cluster.api(), manifests(WORKLOADS));
    let file = cluster.folder().join("workloads.yaml");
    std::fs::write(&file, WORKLOADS).unwrap();
    let kubectl =
        |args: &[&str]| stdout_of(cluster.kubectl().args(args).arg("--validate=false").arg("-f").arg(&file));
    let specs = || workloads.iter().map(|workload| api.get(workload).ok()["spec"].take()).collect::<Vec<_>>();

    kubectl(&["apply"]);
    let first = specs();
    let summary = |spec: &Value| {
        let pod = &spec["template"]["spec"];
        let spread = pod["topologySpreadConstraints"].as_array().and_then(|constraints| constraints.last());
        json!([spec["replicas"], spread.map(|zones| &zones["minDomains"]), pod["priorityClassName"]])
    };
    let class = "hypershift-control-plane";
    assert_eq!(
        first.iter().map(summary).collect::<Value>(),
        json!([
            [2, 3, null],
            [2, 2, null],
            [3, null, class],
            [3, null, class],
            [null, null, class],
            [2, 2, class]
        ]),
    );
    // A template is validated less strictly than the pods that are made from it.
    api.create(json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": class}, "value": 1})).ok();
    for (workload, spec) in workloads.iter().zip(&first) {
        let mut labels = spec["template"]["metadata"]["labels"].clone();
        labels["pod-template-hash"] = json!("1");
        let metadata =
            json!({"name": "pod", "namespace": workload["metadata"]["namespace"], "labels": labels});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec["template"]["spec"]});
        eventually_eq("the verdict on a pod", String::new(), || api.dry_run(&pod).message().to_owned());
    }

    for again in [&["apply"][..], &["apply", "--server-side", "--force-conflicts"], &["replace"]] {
        kubectl(again);
        assert_eq!(specs(), first, "after kubectl {again:?}");
    }
}

fn ci_pods_are_accepted(api: &Api) {
    let (test, mut build) = (ci_pod("unit"), ci_pod("image"));
    build["metadata"]["labels"] = json!({"openshift.io/build.name": "image"});
    for (pod, class, cpu) in [(test, "tests", "1001m"), (build, "builds", "2")] {
        let spec = api.create(pod).ok()["spec"].take();
        assert_eq!(spec["containers"][0]["resources"]["requests"]["cpu"], cpu);
        assert_eq!(spec["initContainers"][0]["name"], "ci-scheduling-dns-wait");
        // These come from the RuntimeClass, which the API server looks at again after the patch.
        assert_eq!(spec["overhead"]["cpu"], "200m");
        assert!(
            spec["tolerations"].as_array().unwrap().iter().any(|toleration| toleration["value"] == class)
        );
    }
}
