//! The test control plane itself.

use serde_json::json;

use crate::support::{ControlPlane, LIMITED_USER, eventually, stdout_of};

#[test]
fn the_control_plane_enforces_rbac_runs_controllers_and_keeps_objects_over_a_restart() {
    let mut cluster = ControlPlane::start();
    let namespace = cluster.api().create_namespace("team", json!({}));
    let quota = "{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: a, namespace: team}}";
    cluster.api().create(quota).ok();
    cluster.api().patch(quota, "spec: {min: {cpu: '1'}}").ok();

    cluster.restart_api_server();
    assert_eq!(cluster.api().get(quota).ok()["spec"]["min"]["cpu"], "1");
    assert_eq!(
        stdout_of(cluster.kubectl().args(["get", "namespace", "team", "-o", "name"])),
        "namespace/team\n"
    );
    let limited = cluster.api().http().clone().with_token(LIMITED_USER);
    assert_eq!(limited.get("/api/v1/pods").status, 403);

    cluster.start_controller_manager("namespace");
    cluster.api().delete(&namespace).ok();
    eventually("the quota to go with its namespace", || cluster.api().get(quota).status == 404);
}
