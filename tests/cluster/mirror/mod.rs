//! The mirror of a real cluster, through the library.

mod catching_up;
mod outages;
mod restarts;
mod watching;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use berthd::cluster::{Cluster, Scope, load_kubeconfig};
use berthd_model::{Health, Kind, Mirror, Settings, State, Time};
use serde_json::{Value, json};

use crate::support::eventually;

/// A deadline that only a fault reaches.
const LONG: Duration = Duration::from_secs(60);

/// Every kind, with watches that last a second.
fn everything() -> Scope {
    Scope {
        kinds: Kind::ALL.into_iter().collect(),
        settings: Settings::default(),
        max_staleness: Duration::from_secs(4),
    }
}

/// A running mirror.
struct Mirrored {
    cluster: Cluster,
    mirror: Mirror,
}

impl Mirrored {
    fn start(kubeconfig: &Path, data_dir: Option<&Path>, scope: Scope) -> Self {
        let mirror = Mirror::new(State::new(Settings::default(), Time(0)));
        let config = load_kubeconfig(Some(kubeconfig), None).unwrap();
        let cluster = Cluster::start(config, mirror.clone(), data_dir.map(Path::to_owned), scope).unwrap();
        Self { cluster, mirror }
    }

    /// Starts on every kind, and waits until all are current.
    fn fresh(kubeconfig: &Path, data_dir: Option<&Path>) -> Self {
        let mirrored = Self::start(kubeconfig, data_dir, everything());
        mirrored.wait_for_all("be fresh", Health::is_fresh);
        mirrored
    }

    fn state(&self) -> Arc<State> {
        self.mirror.snapshot()
    }

    fn health(&self, kind: Kind) -> Health {
        self.state().health(kind).clone()
    }

    fn names(&self, kind: Kind) -> Vec<String> {
        self.state().records(kind).map(|record| record.key().name.to_string()).collect()
    }

    #[track_caller]
    fn wait_for_all(&self, what: &str, condition: impl Fn(&Health) -> bool) {
        eventually(&format!("every kind to {what}"), || {
            Kind::ALL.iter().all(|&kind| condition(&self.health(kind)))
        });
    }
}

impl Drop for Mirrored {
    fn drop(&mut self) {
        if std::thread::panicking() {
            Kind::ALL.iter().for_each(|&kind| eprintln!("{kind}: {:?}", self.health(kind)));
            eprintln!("{:?}", self.state().store_health());
        }
        self.cluster.shut_down();
    }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn pod(name: &str) -> Value {
    let container = json!({"name": "app", "image": "app", "resources": {"requests": {"cpu": "1"}}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [container]}})
}

fn quota(name: &str) -> Value {
    json!({
        "apiVersion": "scheduling.sigs.k8s.io/v1alpha1",
        "kind": "ElasticQuota",
        "metadata": {"name": name},
        "spec": {"min": {"cpu": "1"}},
    })
}

fn version_of(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
}
