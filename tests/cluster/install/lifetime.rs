//! From `helm install` to `helm uninstall`, with a rollout under load in between.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::JoinHandle;

use serde_json::{Value, json};

use super::pod::{Pod, token};
use super::{CHART, NAMESPACE};
use crate::support::{Api, ControlPlane, Service, eventually, eventually_eq, stdout_of};

const HOST: &str = "berthd.berthd-system.svc:443";
const PROFILE: &str = "{apiVersion: config.koordinator.sh/v1alpha1, kind: ClusterColocationProfile,
    metadata: {name: all}, spec: {labels: {seen: 'yes'}}}";
const POD: &str =
    "{apiVersion: v1, kind: Pod, metadata: {generateName: web-}, spec: {containers: [{name: a, image: a}]}}";
const QUOTA: &str =
    "{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: team},
    spec: {min: {cpu: 1}, max: {cpu: 2}}}";

#[test]
fn a_deployment_installs_rolls_and_uninstalls_without_a_failed_request() {
    live_through("Deployment", 2, "restricted");
}

#[test]
fn a_daemon_set_on_one_node_hands_over_without_a_failed_request() {
    live_through("DaemonSet", 1, "privileged");
}

fn live_through(mode: &str, replicas: usize, pod_security: &str) {
    let cluster = ControlPlane::start_without_definitions();
    let (api, service) = (cluster.api(), Service::start(&cluster, HOST));
    let helm = |args: &[&str]| stdout_of(cluster.helm().args(["--namespace", NAMESPACE]).args(args));
    let start_pod = || {
        let workload = json!({"apiVersion": "apps/v1", "kind": mode, "metadata": {"name": "berthd", "namespace": NAMESPACE}});
        let spec = api.get(workload).ok()["spec"]["template"]["spec"].take();
        // Pod Security has its say, and berthd must not stand in the way of its own pods.
        let metadata = json!({"name": "berthd", "namespace": NAMESPACE});
        api.dry_run(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).ok();
        let pod = Pod::start(&cluster, &spec, &cluster.folder().join("host"));
        service.add(pod.endpoint());
        pod
    };

    api.create_namespace(NAMESPACE, json!({"pod-security.kubernetes.io/enforce": pod_security}));
    let values = "definitions.install=true,drainSeconds=3600,config.colocation.webhook.failurePolicy=Fail";
    helm(&["install", "any-name", CHART, "--set", values, "--set", &format!("mode={mode}")]);
    api.create(PROFILE).ok();
    let mut pods: Vec<Pod> = (0..replicas).map(|_| start_pod()).collect();
    eventually("the API server to call berthd", || is_mutated(&api.dry_run(POD).body));
    eventually("it to review quotas", || !api.dry_run(QUOTA.replace("cpu: 1", "cpu: 3")).is_ok());
    api.create(QUOTA).ok();
    assert!(scrape_as_reader(&cluster).contains("berthd_ready 1"));

    let load = Load::start(api);
    helm(&["upgrade", "any-name", CHART, "--reuse-values", "--set", "image.tag=next"]);
    for _ in 0..replicas {
        let (old, new) = (pods.remove(0), start_pod());
        if mode == "DaemonSet" {
            eventually("the new pod to find the store taken", || new.status()["store"]["error"].is_string());
        }
        load.wait_for_more();
        assert!(!old.log().contains("forbidden"), "{}", old.log());
        // The endpoint goes a while after the signal, as it does in a cluster.
        old.begin_drain();
        load.wait_for_more();
        service.remove(old.endpoint());
        load.wait_for_more();
        old.end();
        load.wait_for_more();
        eventually_eq("the new pod's store", "durable", || new.status()["store"]["mode"].take());
        eventually_eq("its troubles", json!([]), || new.status()["troubles"].take());
        pods.push(new);
    }
    load.finish();

    helm(&["uninstall", "any-name"]);
    for kind in ["mutating", "validating"] {
        let path = format!("/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations");
        assert_eq!(api.http().get(&path).ok()["items"], json!([]));
    }
    drop(pods);
    eventually("pods to be admitted without berthd", || api.dry_run(POD).is_ok());
    assert_eq!(api.http().get(&format!("/api/v1/namespaces/{NAMESPACE}/secrets")).ok()["items"], json!([]));
    api.get(QUOTA).ok();
    api.get(PROFILE).ok();
}

fn is_mutated(pod: &Value) -> bool {
    pod["metadata"]["labels"]["seen"] == "yes"
}

/// Gets `/metrics` as Prometheus would: by the Service's name, with the published CA and a reader's token.
fn scrape_as_reader(cluster: &ControlPlane) -> String {
    let kubectl =
        |args: &str| stdout_of(cluster.kubectl().args(["--namespace", NAMESPACE]).args(args.split(' ')));
    kubectl("create serviceaccount prometheus");
    kubectl(
        "create clusterrolebinding prometheus --clusterrole=berthd-reader --serviceaccount=berthd-system:prometheus",
    );
    let ca = cluster.folder().join("berthd-ca.crt");
    std::fs::write(&ca, kubectl(r"get configmap berthd-ca --output=jsonpath={.data.ca\.crt}")).unwrap();
    let mut curl = Command::new("curl");
    curl.args(["-sS", "--noproxy", "", "--proxy", &cluster.service_proxy().to_string(), "--cacert"]).arg(ca);
    stdout_of(curl.args([
        "--oauth2-bearer",
        &token(cluster, "prometheus"),
        &format!("https://{HOST}/metrics"),
    ]))
}

/// Writers that create pods without a pause. Each pod must be admitted, and changed by berthd.
struct Load {
    created: Arc<AtomicUsize>,
    stop: Arc<AtomicBool>,
    writers: Vec<JoinHandle<()>>,
}

impl Load {
    fn start(api: &Api) -> Self {
        let (created, stop) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
        let writer = |_| {
            let (api, created, stop) = (api.clone(), created.clone(), stop.clone());
            std::thread::spawn(move || {
                while !stop.load(Relaxed) {
                    assert!(is_mutated(&api.create(POD).ok()));
                    created.fetch_add(1, Relaxed);
                }
            })
        };
        let writers = (0..3).map(writer).collect();
        Self { created, stop, writers }
    }

    fn wait_for_more(&self) {
        let goal = self.created.load(Relaxed) + 30;
        eventually("more pods", || {
            assert!(!self.writers.iter().any(JoinHandle::is_finished), "a request failed");
            self.created.load(Relaxed) >= goal
        });
    }

    fn finish(mut self) {
        self.stop.store(true, Relaxed);
        self.writers.drain(..).for_each(|writer| writer.join().unwrap());
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
    }
}
