//! The webhook of `examples/lookup-webhook`, between a real API server and the daemon.

use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Certificate, ControlPlane, Daemon, Port, Process, eventually};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lookup-webhook/webhook.py");
const MANIFESTS: &str = include_str!("../../examples/lookup-webhook/manifests.yaml");

const QUOTA: &str = "{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, \
                     metadata: {name: shared, namespace: default}, spec: {max: {cpu: '4'}}}";

fn pod(namespace: &str, labels: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"generateName": "web-", "namespace": namespace, "labels": labels},
        "spec": {"containers": [{"name": "main", "image": "example.com/web:1"}]},
    })
}

#[test]
fn the_example_webhook_labels_denies_and_fails_by_what_the_daemon_tells_it() {
    let cluster = ControlPlane::start();
    let (api, folder, port) = (cluster.api(), tempfile::tempdir().unwrap(), Port::reserve());
    api.create_namespace("berthd-system", json!({}));
    api.create(QUOTA).ok();
    let mut daemon = Daemon::on(&cluster).start();

    let certificate = Certificate::generate(folder.path());
    for mut object in serde_saphyr::from_multiple::<Value>(MANIFESTS).unwrap() {
        if let Some(client) = object.pointer_mut("/webhooks/0/clientConfig") {
            *client = json!({"url": format!("https://{}", port.address()), "caBundle": certificate.bundle()});
        }
        api.create(object).ok();
    }

    let mut command = Command::new("python3");
    command.args([SCRIPT, "--port", &port.number().to_string()]);
    command.arg("--tls-cert").arg(&certificate.cert_file).arg("--tls-key").arg(&certificate.key_file);
    command.args(["--berthd", daemon.query().url()]);
    let mut webhook = Process::spawn(&mut command, &folder.path().join("webhook.log"));
    webhook.wait_until("the webhook to listen", || TcpStream::connect(port.address()).is_ok());

    api.create_namespace("unpaid", json!({"example.com/billed": "true"}));
    eventually("a pod without a cost centre to be denied", || {
        let reply = api.dry_run(pod("unpaid", Value::Null));
        reply.message().ends_with("namespace unpaid needs the label example.com/cost-centre")
    });

    // Nothing waits for the mirror to have the Namespace.
    api.create_namespace("shop", json!({"example.com/billed": "true", "example.com/cost-centre": "4711"}));
    let bare = api.create(pod("shop", Value::Null)).ok();
    assert_eq!(bare["metadata"]["labels"], json!({"example.com/cost-centre": "4711"}));
    assert_eq!(bare["metadata"]["annotations"]["example.com/charged-to"], "koordinator-default-quota");

    let mut labels =
        json!({"quota.scheduling.koordinator.sh/name": "shared", "example.com/cost-centre": "1"});
    let labelled = api.create(pod("shop", labels.clone())).ok();
    labels["example.com/cost-centre"] = json!("4711");
    assert_eq!(labelled["metadata"]["labels"], labels);
    assert_eq!(labelled["metadata"]["annotations"]["example.com/charged-to"], "shared");

    daemon.kill();
    let failure = api.create(pod("shop", Value::Null)).refused();
    assert!(failure.contains("failed calling webhook") && failure.contains("cannot ask berthd"), "{failure}");
}
