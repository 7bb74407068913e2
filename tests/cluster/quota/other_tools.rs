//! The ways in which GitOps tools and Kubernetes' own controllers write quotas.

use berthd_model::quota::DEFAULT;

use super::*;
use crate::support::eventually;

#[test]
fn dry_runs_apply_finalizers_and_bulk_deletions_work_on_quotas() {
    let (mut cluster, daemon) = guarded("{}");
    cluster.start_controller_manager("namespace");
    let api = cluster.api();
    let doomed = a_namespace_with_a_whole_tree_is_deleted(api, &daemon);
    a_dry_run_is_judged_and_holds_no_room(api);
    server_side_apply_creates_and_updates(api);
    a_collection_is_deleted_quota_by_quota(api);
    a_finalizer_can_be_removed(api);
    eventually("the namespace to be gone", || api.get(&doomed).status == 404);

    let lenient = Daemon::on(&cluster).config("quota: {dryRunAllowsMissingParent: true}").start();
    lenient.register(&cluster);
    a_dry_run_may_lack_only_its_parent(api);
}

/// The namespace controller deletes in order of name, so here it meets each parent before its children.
fn a_namespace_with_a_whole_tree_is_deleted(api: &Api, daemon: &Daemon) -> Value {
    let namespace = api.create_namespace("doomed", json!({}));
    let objects = [
        top("a", 4),
        parent("b", "a", 4),
        leaf("c", "b", 2),
        leaf("d", "b", 2),
        leaf(DEFAULT, ROOT, 0),
        pod("p", "c", 1),
    ];
    let objects = objects.map(|object| api.create(with(object, in_namespace("doomed"))).ok());
    eventually("the pod to be mirrored", || daemon.get("/v1/quotas/c").ok()["request"]["cpu"] == "1");
    denied(api.delete(&objects[0]), "quota-has-children");
    denied(api.delete(&objects[2]), "quota-has-pods");
    denied(api.delete(&objects[4]), "quota-reserved");
    api.delete(&namespace).ok();
    namespace
}

fn a_dry_run_is_judged_and_holds_no_room(api: &Api) {
    api.create(top("org", 10)).ok();
    let tried = api.dry_run(leaf("tried", "org", 10)).ok();
    assert_eq!(tried["metadata"]["annotations"][keys::SHARED_WEIGHT], r#"{"cpu":"100"}"#);
    assert_eq!(entries(api, "tried"), [] as [Value; 0]);
    let real = api.create(leaf("real", "org", 10)).ok();
    denied(api.dry_run(leaf("tried", "org", 10)), "quota-min-sum-above-parent");

    let path = format!("{}?dryRun=All", api.path(&real));
    api.http().send("PATCH", &path, "application/merge-patch+json", &min(1).to_string()).ok();
    api.http().send("DELETE", &path, "application/json", "").ok();
    denied(api.create(leaf("tried", "org", 1)), "quota-min-sum-above-parent");
    assert!(
        denied(api.dry_run(leaf("early", "later", 1)), "quota-parent-not-found")
            .contains("dryRunAllowsMissingParent")
    );
}

/// The defaults belong to no manager, so applying the same manifest again must not take them away.
fn server_side_apply_creates_and_updates(api: &Api) {
    api.apply(with(top("applied", 5), labels(keys::TREE_ID, "t"))).ok();
    let created = api.apply(leaf("member", "applied", 2)).ok();
    assert_eq!(created["metadata"]["labels"][keys::TREE_ID], "t");
    assert_eq!(api.apply(leaf("member", "applied", 2)).ok(), created);
    let raised = api.apply(leaf("member", "applied", 5)).ok();
    assert_eq!(
        (&raised["spec"]["min"]["cpu"], &raised["metadata"]["labels"]),
        (&json!("5"), &created["metadata"]["labels"])
    );
    denied(api.apply(leaf("member", "applied", 6)), "quota-min-sum-above-parent");
}

fn a_collection_is_deleted_quota_by_quota(api: &Api) {
    api.create_namespace("bulk", json!({}));
    let quotas = [top("z-top", 3), leaf("x", "z-top", 1), leaf("y", "z-top", 1)];
    let [top, ..] = quotas.map(|quota| api.create(with(quota, in_namespace("bulk"))).ok());
    let delete = |query: &str| {
        api.http().send("DELETE", &format!("{}{query}", api.collection(&top)), "application/json", "")
    };
    assert!(
        denied(delete("?fieldSelector=metadata.name%3Dz-top"), "quota-has-children").contains("bulk/z-top")
    );
    delete("").ok();
    assert_eq!(api.http().get(&api.collection(&top)).ok()["items"], json!([]));
}

fn a_finalizer_can_be_removed(api: &Api) {
    let finalizers = |list: Value| json!({"metadata": {"finalizers": list}});
    let held = api.create(with(top("held", 5), finalizers(json!(["berthd.test/hold"])))).ok();
    // Controllers ask again and again, and that must not fill the Lease.
    for _ in 0..12 {
        assert!(api.delete(&held).ok()["metadata"]["deletionTimestamp"].is_string());
    }
    denied(api.create(leaf("late", "held", 1)), "quota-parent-terminating");
    api.patch(&held, finalizers(Value::Null)).ok();
    api.create(top("held", 5)).ok();
}

fn a_dry_run_may_lack_only_its_parent(api: &Api) {
    // Mutation looks for the parent only if there is a tree id to inherit.
    for quota in [leaf("early", "later", 1), with(leaf("early", "later", 1), labels(keys::TREE_ID, "t"))] {
        let reply = api.dry_run(&quota);
        let [warning] = &reply.warnings[..] else { panic!("expected one warning: {reply:?}") };
        assert!(warning.starts_with(r#"quota-dry-run-without-parent: the parent "later""#), "{warning}");
        reply.ok();
        denied(api.create(&quota), "quota-parent-not-found");
    }
    denied(api.dry_run(leaf("early", "later", 101)), "quota-min-above-max");
    denied(api.dry_run(leaf("real", "later", 1)), "quota-already-exists");
}
