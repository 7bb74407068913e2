//! The configurations stay right, beside other writers and beside Koordinator.

use std::process::Command;

use super::*;
use crate::support::{eventually_eq, stdout_of};

const KOORDINATOR: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: koordinator-mutating-webhook-configuration}
webhooks:
  - name: mpod.koordinator.sh
    clientConfig: {service: {name: koordinator-webhook-service, namespace: koordinator-system}}
    rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    objectSelector: {matchLabels: {reached: never}}
    admissionReviewVersions: [v1]
    sideEffects: None
";

fn colocation(daemon: &Daemon) -> Value {
    let status = daemon.get("/v1/status").ok();
    status["policies"]
        .as_array()
        .unwrap()
        .iter()
        .find(|policy| policy["name"] == "colocation")
        .unwrap()
        .clone()
}

/// How often the daemon has written a configuration's webhooks.
fn writes(daemon: &Daemon) -> usize {
    daemon.log().matches(r#""message":"registered""#).count()
}

#[test]
fn the_configurations_are_filled_repaired_and_shared_but_never_created() {
    let cluster = ControlPlane::start_without_definitions();
    let api = cluster.api();
    let mut daemon = registering(&cluster).without_certificate().config("{}").spawn();
    eventually("the missing namespace to be reported", || {
        troubles(&daemon).contains("cannot create the Secret")
    });
    assert_eq!(daemon.get("/readyz").status, 503);
    assert!(
        daemon.get("/metrics").ok().as_str().unwrap().contains(r#"berthd_trouble{topic="certificates"} 1"#)
    );
    api.create_namespace(HOME, json!({}));
    daemon.wait_for("/readyz");
    eventually("the missing configuration to be reported", || {
        troubles(&daemon).contains("no MutatingWebhookConfiguration")
    });

    api.create(MUTATING).ok();
    api.create(VALIDATING).ok();
    wait_until_called(api);
    eventually_eq("the troubles", "", || troubles(&daemon));
    assert_eq!(api.get(CONFIG_MAP).ok()["data"]["ca.crt"], bundle(api));

    let right = webhooks(api, MUTATING);
    let mut weakened = right.clone();
    weakened[0]["objectSelector"] = json!({"matchLabels": {"reached": "never"}});
    for wrong in [json!(weakened), Value::Null] {
        api.patch(MUTATING, json!({"webhooks": wrong})).ok();
        eventually_eq("the webhooks", right.clone(), || webhooks(api, MUTATING));
    }
    assert_eq!(writes(&daemon), 4);

    // A fresh process has only the stored object to go by, with the API server's defaults in it.
    daemon.restart();
    std::fs::write(daemon.config_file(), "highAvailability: {webhook: {timeout: 7s}}").unwrap();
    eventually_eq("the new timeout", 7, || entry(api, MUTATING, "workloads")["timeoutSeconds"].clone());
    eventually_eq("the writes since the restart", 1, || writes(&daemon));

    let url = format!("https://{}", daemon.webhook_address());
    let newer = Daemon::on(&cluster).flag("--register-url", url).without_certificate().start();
    eventually_eq("the newer replica's timeout", 10, || {
        entry(api, MUTATING, "workloads")["timeoutSeconds"].clone()
    });
    // Both see this after the write above, so they have had their chance to fight over it.
    api.delete(VALIDATING).ok();
    for replica in [&daemon, &newer] {
        eventually("the deletion to be reported", || {
            troubles(replica).contains("no ValidatingWebhookConfiguration")
        });
    }
    assert_eq!([writes(&daemon), writes(&newer)], [1, 1]);
    assert_eq!(api.get(VALIDATING).status, 404);
}

#[test]
fn colocation_is_a_shadow_that_fails_open_while_koordinator_mutates_pods() {
    let cluster = ControlPlane::start_without_definitions();
    let api = cluster.api();
    install(&cluster);
    api.create(KOORDINATOR).ok();
    let by_hand = Daemon::on(&cluster).start();
    assert_eq!(colocation(&by_hand)["mode"], "shadow");
    let status = stdout_of(Command::new(env!("CARGO_BIN_EXE_berthd")).args([
        "status",
        "--server",
        by_hand.query().url(),
    ]));
    assert!(
        status.contains("colocation is in shadow mode: Koordinator's webhook mpod.koordinator.sh"),
        "{status}"
    );
    let insisting = Daemon::on(&cluster).config("colocation: {shadow: false}").start();
    assert_eq!(colocation(&insisting), json!({"name": "colocation", "mode": "on"}));
    assert_eq!(webhooks(api, MUTATING).len(), 0, "neither was asked to register");

    let daemon = registering(&cluster).config("colocation: {webhook: {failurePolicy: Fail}}").start();
    let terms =
        || ["failurePolicy", "timeoutSeconds"].map(|field| entry(api, MUTATING, "pods")[field].clone());
    eventually_eq("the entry for pods", [json!("Ignore"), json!(1)], terms);
    eventually("a pod to be recorded and left alone", || {
        assert!(!is_rewritten(&api.dry_run(gpu_pod("default")).ok()));
        daemon.get("/v1/decisions").ok().to_string().contains("colocation-gpu")
    });

    api.delete(KOORDINATOR).ok();
    eventually_eq("the entry for pods", [json!("Fail"), json!(5)], terms);
    wait_until_called(api);
    eventually_eq("the mode of the other daemon", "on", || colocation(&by_hand)["mode"].clone());
}
