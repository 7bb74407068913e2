//! Colocation beside the API server's own plugins, other webhooks and other ways of writing.

use super::*;
use crate::support::{eventually, eventually_some};

#[test]
fn translation_holds_beside_limit_ranges_injectors_resource_quotas_and_finalizers() {
    let cluster = cluster();
    let (api, daemon) = (cluster.api(), Daemon::on(&cluster).start());
    let stuck = pod_that_breaks_a_rule(api);
    daemon.register(&cluster);

    dry_runs_and_server_side_apply_are_translated(api);
    a_limit_range_does_not_undo_the_pods_own_request(api);
    a_resource_quota_on_cpu_comes_with_a_warning(api, &daemon);
    a_sidecar_from_a_later_webhook_is_translated_too(&cluster);

    assert!(
        api.patch(&stuck, json!({"metadata": {"labels": {"a": "b"}}}))
            .refused()
            .contains("colocation-be-priority")
    );
    api.delete(&stuck).ok();
    api.patch(&stuck, json!({"metadata": {"finalizers": null}})).ok();
    assert_eq!(api.get(&stuck).status, 404);
}

fn pod_that_breaks_a_rule(api: &Api) -> Value {
    let mut pod = pod("default", "stuck");
    pod["metadata"]["labels"]["koordinator.sh/qosClass"] = "BE".into();
    pod["metadata"]["finalizers"] = json!(["example.com/hold"]);
    api.create(pod).ok()
}

fn dry_runs_and_server_side_apply_are_translated(api: &Api) {
    colocate(api, "applied");
    assert_batch(&api.dry_run(pod("applied", "etl")).ok());
    assert_batch(&api.apply(pod("applied", "etl")).ok());
    api.http().send("DELETE", "/api/v1/namespaces/applied/pods", "application/json", "").ok();
    assert_eq!(api.get(pod("applied", "etl")).status, 404);
}

/// The API server fills the defaults in again after a webhook's change, and then calls berthd again.
fn a_limit_range_does_not_undo_the_pods_own_request(api: &Api) {
    colocate(api, "limited");
    let defaults = json!({"type": "Container", "defaultRequest": {"cpu": "100m"}, "default": {"cpu": "2"}});
    api.create(json!({
        "apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults", "namespace": "limited"},
        "spec": {"limits": [defaults]},
    }))
    .ok();
    let limits = |pod: &Value| pod["spec"]["containers"][0]["resources"]["limits"].clone();
    let stored = eventually_some("the defaults", || {
        Some(api.dry_run(pod("limited", "etl")).ok()).filter(|pod| !limits(pod).is_null())
    });
    assert_batch(&stored);
    assert_eq!(limits(&stored), json!({"kubernetes.io/batch-cpu": "2k"}));
}

fn a_resource_quota_on_cpu_comes_with_a_warning(api: &Api, daemon: &Daemon) {
    colocate(api, "capped");
    let quota = api.create(json!({
        "apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "ceiling", "namespace": "capped"},
        "spec": {"hard": {"requests.cpu": "10"}},
    }));
    api.patch_status(
        quota.ok(),
        json!({"status": {"hard": {"requests.cpu": "10"}, "used": {"requests.cpu": "0"}}}),
    )
    .ok();
    eventually("the quota to be mirrored", || daemon.get("/v1/resourcequotas/capped/ceiling").is_ok());
    let reply = eventually_some("the refusal", || {
        Some(api.dry_run(pod("capped", "etl"))).filter(|reply| !reply.is_ok())
    });
    assert!(reply.message().contains("must specify requests.cpu"), "{reply:?}");
    assert!(
        reply
            .warnings
            .iter()
            .any(|text| text.contains("colocation-resource-quota") && text.contains("ceiling")),
        "{reply:?}"
    );
}

/// The injector is a second berthd, whose one profile only adds a container.
fn a_sidecar_from_a_later_webhook_is_translated_too(cluster: &ControlPlane) {
    let sidecar = json!({"name": "proxy", "image": "proxy", "resources": {"requests": {"cpu": "100m"}}});
    let profile = json!({
        "apiVersion": "config.koordinator.sh/v1alpha1", "kind": "ClusterColocationProfile", "metadata": {"name": "inject"},
        "spec": {"patch": {"spec": {"containers": [sidecar]}}},
    });
    let state = cluster.folder().join("injector.json");
    std::fs::write(&state, profile.to_string()).unwrap();
    let injector =
        Daemon::builder().flag("--state", state).config("colocation: {skipMutatingResources: true}").start();
    let api = cluster.api();
    api.create(json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": {"name": "later"},
        "webhooks": [{
            "name": "inject.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"url": format!("{}/mutate", injector.webhook().url()), "caBundle": injector.certificate().bundle()},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
        }],
    }))
    .ok();
    colocate(api, "meshed");
    let injected = |pod: &Value| pod["spec"]["containers"][0]["name"] == "proxy";
    let stored =
        eventually_some("the sidecar", || Some(api.dry_run(pod("meshed", "etl")).ok()).filter(injected));
    assert_batch(&stored);
    assert_eq!(
        stored["spec"]["containers"][0]["resources"]["requests"],
        json!({"kubernetes.io/batch-cpu": "100"})
    );
}
