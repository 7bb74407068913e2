use std::os::unix::fs::symlink;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{STATE, changes_pods, metric, on_files, review, write_config};
use crate::support::{
    ControlPlane, Daemon, LIMITED_USER, eventually, eventually_eq, eventually_some, patched,
};

const OFF: &str = "colocation: {enabled: false}";

fn refusal(daemon: &Daemon) -> Option<String> {
    daemon.get("/v1/status").ok()["config"]["error"].as_str().map(str::to_owned)
}

#[test]
fn a_config_map_update_takes_effect() {
    let mount = tempfile::tempdir().unwrap();
    // As the kubelet does it: the file is a link through a link, and that one is swapped.
    let publish = |version: &str, yaml: &str| {
        std::fs::create_dir(mount.path().join(version)).unwrap();
        std::fs::write(mount.path().join(version).join("config.yaml"), yaml).unwrap();
        symlink(version, mount.path().join("..new")).unwrap();
        std::fs::rename(mount.path().join("..new"), mount.path().join("..data")).unwrap();
    };
    publish("..1", OFF);
    symlink("..data/config.yaml", mount.path().join("config.yaml")).unwrap();
    let daemon = Daemon::builder().state(STATE).flag("--config", mount.path().join("config.yaml")).start();
    assert!(!changes_pods(&daemon));
    publish("..2", "{}");
    eventually("the policy to be on", || changes_pods(&daemon));
}

#[test]
fn a_bad_or_missing_file_leaves_the_old_configuration_in_force_and_says_so() {
    let daemon = on_files(OFF).start();
    write_config(&daemon, "colocation: {enabeld: true} # private");
    let cause = eventually_some("the refusal", || refusal(&daemon));
    assert!(cause.contains("enabeld"), "{cause}");
    let open_to_all = daemon.webhook().get("/readyz").ok().to_string();
    assert!(open_to_all.contains("enabeld") && !open_to_all.contains("private"), "{open_to_all}");
    eventually("the log to name the key", || daemon.log().contains("enabeld"));
    assert_eq!(metric(&daemon, "berthd_config_refused"), Some(1.0));

    std::fs::remove_file(daemon.config_file()).unwrap();
    eventually("the next refusal", || refusal(&daemon).unwrap().contains("cannot read"));
    assert!(!changes_pods(&daemon));
    assert_eq!(daemon.get("/readyz").status, 200);

    write_config(&daemon, "{}");
    eventually_eq("the refusal", None, || refusal(&daemon));
    assert!(changes_pods(&daemon));
    assert_eq!(metric(&daemon, "berthd_config_refused"), Some(0.0));
}

#[test]
fn sighup_reads_the_manifests_again() {
    let daemon = on_files("{}").start();
    std::fs::write(daemon.state_file(), "{apiVersion: v1, kind: Namespace, metadata: {name: default}}")
        .unwrap();
    assert!(changes_pods(&daemon));
    daemon.process().signal(Signal::HUP);
    eventually("the profile to be gone", || !changes_pods(&daemon));
}

#[test]
fn a_configuration_waits_for_its_kinds_and_gets_figures_of_its_own() {
    let cluster = ControlPlane::start();
    let grant = |name: &str, resources: Value| {
        let (version, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": name}));
        let rules = json!([{"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list", "watch"]}]);
        cluster
            .api()
            .create(
                json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
            )
            .ok();
        let binding = json!({
            "apiVersion": version, "kind": "ClusterRoleBinding", "metadata": metadata,
            "roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [{"kind": "User", "name": LIMITED_USER}],
        });
        cluster.api().create(binding).ok();
    };
    grant("first", json!(["namespaces", "elasticquotas", "nodes"]));
    let quota = "{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: team},
        spec: {min: {cpu: 2}, max: {cpu: 4}}}";
    cluster.api().create(quota).ok();
    let only_quota = |quota: &str| {
        format!(
            "{OFF}\nhighAvailability: {{enabled: false}}\nhostedControlPlane: {{enabled: false}}\nquota: {quota}"
        )
    };
    let daemon = Daemon::builder().flag("--kubeconfig", cluster.kubeconfig_as(LIMITED_USER));
    let daemon = daemon.config(&only_quota("{enabled: false}")).start();
    let mode =
        |mode| metric(&daemon, &format!(r#"berthd_policy_info{{policy="quota",mode="{mode}"}}"#)).is_some();

    write_config(&daemon, &only_quota("{}"));
    eventually("the refusal to name the pods", || {
        assert_eq!(daemon.get("/readyz").status, 200);
        refusal(&daemon).is_some_and(|cause| cause.contains("it needs pods") && cause.contains("forbidden"))
    });
    assert!(mode("off"));

    grant("second", json!(["pods"]));
    eventually("the policy to be on", || mode("on"));
    let request = || metric(&daemon, r#"berthd_quota_request{quota="team",resource="cpu"}"#);
    assert_eq!(request(), Some(0.0));

    // A quota that does not lend asks for its min.
    write_config(&daemon, &only_quota("{guaranteeUsage: true}"));
    eventually_eq("the request", Some(2.0), request);

    cluster.api().delete(quota).ok();
    eventually("the quota's series to vanish", || !super::scrape(&daemon).contains(r#""team""#));

    write_config(&daemon, &only_quota("{enabled: false}"));
    eventually_eq("the answer for pods", 404, || daemon.get("/v1/pods").status);
}

#[test]
fn no_request_fails_while_kinds_and_settings_come_and_go() {
    let cluster = ControlPlane::start_without_definitions();
    cluster.api().create("{apiVersion: v1, kind: Node, metadata: {name: a}}").ok();
    let ci = |enabled: bool, label: &str| {
        let classes = json!([{"name": "any", "namespaces": ["default"]}]);
        let avoid = json!({"keepKey": format!("keep-{label}")});
        let section =
            json!({"enabled": enabled, "classLabel": label, "classes": classes, "avoidNode": avoid});
        json!({"quota": {"enabled": false}, "ciScheduling": section}).to_string()
    };
    let daemon = Daemon::on(&cluster).config(&ci(false, "first")).start();
    let request = review(json!({}));
    // Pods and Nodes come, Nodes are listed again for another annotation, and both go.
    for (enabled, label) in [(true, "first"), (true, "second"), (false, "second"), (true, "third")] {
        write_config(&daemon, &ci(enabled, label));
        daemon.process().signal(Signal::HUP);
        let wanted = if enabled { json!("any") } else { Value::Null };
        // With no pause, to land inside each step of the reload.
        eventually("the new configuration to decide", || {
            (0..100).any(|_| {
                let answer = daemon.webhook().post("/mutate", &request).ok();
                patched(request["request"]["object"].clone(), &answer)["metadata"]["labels"][label] == wanted
            })
        });
    }
}
