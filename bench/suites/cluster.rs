//! Through a real kube-apiserver and etcd. They need both cores, so nothing is pinned.

use berthd_model::Kind;
use berthd_model::records::keys;
use serde_json::{Value, json};

use super::cold_and_warm_start;
use crate::floor::Floor;
use crate::generate::{CONFIG, MEDIUM, Stage};
use crate::support::{Api, Certificate, ControlPlane, Daemon, Proxy};
use crate::{Options, inputs, median, timed};

pub fn run(options: &Options) {
    if options.begin("cluster: pods") {
        let (cluster, size, bulk) = (ControlPlane::start(), options.size(MEDIUM), inputs::bulk());
        let namespaces = Vec::from_iter(size.objects(Kind::Namespace));
        create(cluster.api(), size.namespaces, 8, |number| namespaces[number].parse().unwrap());
        create(cluster.api(), size.pods, 8, |number| {
            size.pod(number, Stage::default(), "", &bulk).parse().unwrap()
        });
        cold_and_warm_start(options, size, || Daemon::on(&cluster).config(CONFIG));
    }
    for at_a_time in
        [1, 20].into_iter().filter(|count| options.begin(&format!("cluster: quotas, {count} at a time")))
    {
        let count = if options.quick { 40 } else { 500 };
        let round = |_| [0, 1, 3].map(|replicas| create_quotas(replicas, count, at_a_time));
        let rounds = Vec::from_iter((0..options.rounds(5)).map(round));
        let [floor, one, three] = [0, 1, 2].map(|at| median(rounds.iter().map(|round| round[at])));
        println!("  {count} with constant webhooks: {floor:.2} s");
        println!("  one replica: {one:.2} s, {:.2} times that", one / floor);
        println!("  three replicas: {three:.2} s, {:.2} times that", three / floor);
    }
}

fn create(api: &Api, count: usize, at_a_time: usize, object: impl Fn(usize) -> Value + Sync) {
    let share =
        |first| (first..count).step_by(at_a_time).for_each(|number| drop(api.create(object(number)).ok()));
    std::thread::scope(|scope| (0..at_a_time).for_each(|first| drop(scope.spawn(move || share(first)))));
}

/// The seconds that it takes to create siblings in a new cluster. With no replica, the floor answers.
fn create_quotas(replicas: usize, count: usize, at_a_time: usize) -> f64 {
    let cluster = ControlPlane::start();
    cluster.api().create_namespace("berthd-system", json!({}));
    let folder = tempfile::tempdir().unwrap();
    let certificate = Certificate::generate(folder.path());
    let floor = Floor::start(Some(&certificate));
    let daemons =
        Vec::from_iter((0..replicas).map(|_| Daemon::on(&cluster).certificate(&certificate).start()));
    let (servers, prefix) = match replicas {
        0 => (vec![floor.address()], "/echo"),
        _ => (daemons.iter().map(Daemon::webhook_address).collect(), ""),
    };
    let service = Proxy::balancing(servers);
    cluster.register(&format!("https://{}{prefix}", service.address()), &certificate);

    let quota = |name: &str, labels: Value, cpus: usize| {
        json!({
            "apiVersion": "scheduling.sigs.k8s.io/v1alpha1", "kind": "ElasticQuota",
            "metadata": {"name": name, "labels": labels},
            "spec": {"min": {"cpu": cpus.to_string()}, "max": {"cpu": count.to_string()}},
        })
    };
    cluster.api().create(quota("parent", json!({keys::IS_PARENT: "true"}), count)).ok();
    let child = |number| quota(&format!("child-{number}"), json!({keys::PARENT: "parent"}), 1);
    timed(|| create(cluster.api(), count, at_a_time, child)).0
}
