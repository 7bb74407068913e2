//! Each kind of write. None waits for the mirror: a write must see those that were committed before it.

use super::*;
use crate::support::eventually;

#[test]
fn each_kind_of_quota_write_is_judged_against_those_before_it() {
    let (cluster, daemon) = guarded("{}");
    let api = cluster.api();
    a_new_quota_gets_its_defaults(api);
    creations_must_fit(api);
    updates_must_fit(api);
    a_move_takes_its_min_along(api);
    a_light_update_is_not_listed_and_not_held_to_the_sums(api);
    a_quota_is_deleted_after_its_children_and_pods(api, &daemon);
}

fn a_new_quota_gets_its_defaults(api: &Api) {
    let bare = json!({"metadata": {"labels": {keys::PARENT: null, keys::TREE_ID: "gpu"}}, "spec": {"max": {"cpu": "2000m"}}});
    let head = api.create(with(top("head", 2), bare)).ok();
    assert_eq!(head["metadata"]["labels"][keys::PARENT], ROOT);
    assert_eq!(head["metadata"]["annotations"][keys::SHARED_WEIGHT], r#"{"cpu":"2"}"#);

    let child = api.create(with(leaf("twig", "head", 1), annotations(keys::NAMESPACES, "team-a")));
    assert!(
        child.warnings.iter().any(|warning| warning.starts_with("quota-namespaces-unreadable: ")),
        "{child:?}"
    );
    assert_eq!(child.ok()["metadata"]["labels"][keys::TREE_ID], "gpu");
}

fn creations_must_fit(api: &Api) {
    api.create(top("org", 10)).ok();
    api.create(leaf("web", "org", 7)).ok();
    let reply = api.create(leaf("batch", "org", 4));
    assert_eq!(reply.status, 403);
    let message = denied(reply, "quota-min-sum-above-parent");
    let figures = r#"ElasticQuota default/batch: its min of "cpu", 4, and its siblings' 7 make 11, above the min 10 of its parent "org", which has room for 3"#;
    assert!(message.contains(figures), "{message}");
    api.create(leaf("batch", "org", 3)).ok();

    denied(api.create(leaf("stray", "nowhere", 1)), "quota-parent-not-found");
    denied(api.create(leaf("shoot", "web", 1)), "quota-parent-is-leaf");
    denied(api.create(leaf("huge", ROOT, 101)), "quota-min-above-max");
    denied(api.create(with(leaf("web", ROOT, 1), in_namespace("kube-system"))), "quota-already-exists");
}

fn updates_must_fit(api: &Api) {
    let (org, web) = (top("org", 10), leaf("web", "org", 7));
    denied(api.patch(&web, min(8)), "quota-min-sum-above-parent");
    let message = denied(api.patch(&org, min(9)), "quota-min-below-children");
    assert!(message.contains("is 9, below the 10"), "{message}");
    api.patch(&org, min(11)).ok();
    api.replace(with(api.get(&web).ok(), min(8))).ok();
    denied(api.patch(&org, labels(keys::IS_PARENT, "false")), "quota-has-children");
}

fn a_move_takes_its_min_along(api: &Api) {
    let (lab, web) = (api.create(top("lab", 7)).ok(), leaf("web", "org", 8));
    denied(api.patch(&web, labels(keys::PARENT, "lab")), "quota-min-sum-above-parent");
    api.patch(&lab, min(8)).ok();
    api.patch(&web, labels(keys::PARENT, "lab")).ok();
    api.patch(&lab, labels(keys::PARENT, "org")).ok();
    denied(api.patch(top("org", 11), labels(keys::PARENT, "lab")), "quota-parent-cycle");
}

fn a_light_update_is_not_listed_and_not_held_to_the_sums(api: &Api) {
    let forced = api.create(with(leaf("forced", "org", 50), labels(keys::ALLOW_FORCE_UPDATE, "true"))).ok();
    api.patch(&forced, labels(keys::ALLOW_FORCE_UPDATE, "false")).ok();
    api.patch(
        &forced,
        with(annotations(keys::RUNTIME, r#"{"cpu":"3"}"#), json!({"status": {"used": {"cpu": "1"}}})),
    )
    .ok();
    assert!(entries(api, "forced").iter().all(|entry| entry["replaces"].is_null()));
    denied(
        api.patch(&forced, annotations(keys::SHARED_WEIGHT, r#"{"cpu":"-1"}"#)),
        "quota-shared-weight-invalid",
    );
    denied(api.patch(&forced, min(49)), "quota-min-sum-above-parent");
}

fn a_quota_is_deleted_after_its_children_and_pods(api: &Api, daemon: &Daemon) {
    let (lab, web) = (top("lab", 8), leaf("web", "lab", 8));
    denied(api.create(pod("misplaced", "lab", 1)), "quota-pod-in-parent");
    let pod = api.create(pod("server", "web", 1)).ok();
    eventually("the pod to be mirrored", || daemon.get("/v1/quotas/web").ok()["request"]["cpu"] == "1");
    assert!(denied(api.delete(&lab), "quota-has-children").contains(r#"1 child ("web")"#));
    denied(api.delete(&web), "quota-has-pods");

    api.delete(&pod).ok();
    eventually("the pod to be gone", || daemon.get("/v1/quotas/web").ok()["request"]["cpu"] == "0");
    api.delete(&web).ok();
    api.delete(&lab).ok();
    api.create(&lab).ok();
}
