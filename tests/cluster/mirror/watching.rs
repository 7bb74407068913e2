//! Lists and watches while all is well, and kinds that come, go or are forbidden.

use berthd::cluster::{load_kubeconfig, read_cluster};
use berthd_model::{Health, Key, Kind, Phase, Settings};
use serde_json::json;

use super::{Mirrored, everything, pod, quota};
use crate::support::{ControlPlane, LIMITED_USER, eventually, eventually_eq};

#[test]
fn the_mirror_lists_in_pages_follows_writes_and_steps_over_unreadable_objects() {
    let cluster = ControlPlane::start();
    let api = cluster.api();
    for number in 0..510 {
        api.create(pod(&format!("pod-{number}"))).ok();
    }
    let mut too_deep = quota("too-deep");
    too_deep["spec"]["min"] = (0..200).fold(json!(1), |inner, _| json!({"a": inner}));
    let too_deep_is_stored = api.create(&too_deep).is_ok();

    let mirrored = Mirrored::fresh(&cluster.kubeconfig(), None);
    assert_eq!(mirrored.state().tables().len(Kind::Pod), 510);
    let unreadable = || mirrored.state().unreadable(Kind::Quota).count();
    assert_eq!(unreadable(), usize::from(too_deep_is_stored));

    api.delete(pod("pod-0")).ok();
    api.patch(pod("pod-1"), "metadata: {labels: {tier: batch}}").ok();
    api.delete(&too_deep);
    api.create(quota("team")).ok();
    eventually_eq("the quotas", ["team"], || mirrored.names(Kind::Quota));
    assert_eq!(unreadable(), 0);
    eventually("the new label", || {
        mirrored.state().tables().pods[&Key::new("default", "pod-1")].labels.get("tier") == Some("batch")
    });
    assert_eq!(mirrored.state().tables().len(Kind::Pod), 509);

    let config = load_kubeconfig(Some(&cluster.kubeconfig()), Some("test")).unwrap();
    let mut counts = Vec::new();
    let progress = |kind, count| counts.extend((kind == Kind::Pod).then_some(count));
    let once = read_cluster(config, everything().kinds, Settings::default(), progress).unwrap();
    assert_eq!(counts, [0, 500, 509]);
    for kind in Kind::ALL {
        assert!(once.records(kind).eq(mirrored.state().records(kind)), "{kind} differs from a fresh list");
    }
}

#[test]
fn a_kind_that_is_forbidden_or_whose_definition_comes_and_goes_affects_no_other() {
    let cluster = ControlPlane::start_without_definitions();
    let api = cluster.api();
    let grant = |groups: &[&str]| {
        let rule = json!({"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list", "watch"]});
        let rbac = "rbac.authorization.k8s.io/v1";
        api.apply(json!({"apiVersion": rbac, "kind": "ClusterRole", "metadata": {"name": "mirror"}, "rules": [rule]})).ok();
        api.apply(json!({
            "apiVersion": rbac,
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "mirror"},
            "roleRef": {"kind": "ClusterRole", "name": "mirror"},
            "subjects": [{"kind": "User", "name": LIMITED_USER}],
        }))
        .ok();
    };
    // Without the core group, the cluster's identity cannot be read either.
    grant(&["scheduling.sigs.k8s.io"]);
    let mirrored = Mirrored::start(&cluster.kubeconfig_as(LIMITED_USER), None, everything());
    mirrored.wait_for_all("settle", Health::is_settled);
    let pods = mirrored.health(Kind::Pod);
    assert_eq!((pods.phase, pods.last_contact), (Phase::Retrying, None));
    assert!(pods.error.unwrap().contains("pods is forbidden"));
    eventually_eq("the quotas' phase", Phase::NotInstalled, || mirrored.health(Kind::Quota).phase);

    let definition = cluster.install_definition("ElasticQuota");
    api.create(quota("team")).ok();
    eventually_eq("the quotas", ["team"], || mirrored.names(Kind::Quota));

    grant(&["*"]);
    api.delete(definition).ok();
    eventually_eq("the quotas' phase", Phase::NotInstalled, || mirrored.health(Kind::Quota).phase);
    assert!(mirrored.names(Kind::Quota).is_empty());
    mirrored.wait_for_all("be fresh", |health| health.is_fresh() && health.error.is_none());
}

#[test]
fn a_bad_kubeconfig_is_named_with_its_fault() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let failure = |text: &str, context| {
        std::fs::write(&file, text).unwrap();
        format!("{:#}", load_kubeconfig(Some(file.path()), context).unwrap_err())
    };
    let error = failure("contexts: [{name: prod, context: {cluster: prod}}]", Some("porod"));
    assert!(
        error.contains(file.path().to_str().unwrap()) && error.contains(r#""porod", only ["prod"]"#),
        "{error}"
    );
    let error = failure("clusters: [", None);
    assert!(error.contains("line 1"), "{error}");
}
