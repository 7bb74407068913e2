//! The Lease itself: the rights that it takes, and what happens when it is missing or spoilt.

use super::*;
use crate::support::{LIMITED_USER, eventually};

fn grant(api: &Api, name: &str, rule: Value) {
    let (group, metadata) = ("rbac.authorization.k8s.io", json!({"name": name}));
    let version = format!("{group}/v1");
    api.create(json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": [rule]}))
        .ok();
    api.create(json!({
        "apiVersion": version,
        "kind": "ClusterRoleBinding",
        "metadata": metadata,
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": name},
        "subjects": [{"apiGroup": group, "kind": "User", "name": LIMITED_USER}],
    }))
    .ok();
}

#[test]
fn the_lease_needs_rights_to_one_name_and_is_rebuilt_when_it_is_lost() {
    let cluster = ControlPlane::start();
    let api = cluster.api();
    let read = json!(["namespaces", "nodes", "pods", "elasticquotas"]);
    grant(api, "read", json!({"apiGroups": ["*"], "resources": read, "verbs": ["get", "list", "watch"]}));
    let limited = |config: &str| {
        let config = format!("{{colocation: {{enabled: false}}, quota: {config}}}");
        let daemon = Daemon::builder()
            .flag("--kubeconfig", cluster.kubeconfig_as(LIMITED_USER))
            .config(&config)
            .start();
        daemon.register(&cluster);
        daemon
    };

    // A shadow has no use for the Lease.
    let shadow = limited("{shadow: true}");
    let old = api.create(top("old", 1)).ok();
    api.create(leaf("excess", "old", 2)).ok();

    // The API server passes on only the status of a failed call, so the cause is read from the log.
    let daemon = limited("{}");
    drop(shadow);
    let fails_with = |cause: &str| {
        eventually(cause, || {
            assert!(api.create(top("org", 2)).refused().contains("failed calling webhook"));
            daemon.log().lines().any(|line| line.contains("no decision") && line.contains(cause))
        });
    };
    fails_with("berthd needs the rights to get, create and update it");
    api.patch(&old, annotations(keys::RUNTIME, "{}")).ok();

    let verbs = ["get", "create", "update"];
    let names = ["berthd-quota-writes"];
    grant(
        api,
        "lease",
        json!({"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "resourceNames": names, "verbs": verbs}),
    );
    fails_with("does not exist; create it, or name another with --namespace");
    api.create_namespace("berthd-system", json!({}));
    api.create(top("org", 3)).ok();

    let spoil = |text: &str| {
        let patch = annotations("berthd.io/quota-writes", text).to_string();
        api.http().send("PATCH", LEASE, "application/merge-patch+json", &patch).ok();
    };
    api.http().send("DELETE", LEASE, "application/json", "").ok();
    api.create(leaf("after-deletion", "org", 1)).ok();
    spoil("{not json");
    api.create(leaf("after-garbage", "org", 1)).ok();
    spoil(r#"{"version": 999999999999, "writes": []}"#);
    api.create(leaf("after-restore", "org", 1)).ok();
    assert!(!api.http().get(LEASE).ok().to_string().contains("999999999999"));
    denied(api.create(leaf("one-too-many", "org", 1)), "quota-min-sum-above-parent");
}
