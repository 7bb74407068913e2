//! A seeded cluster of any size. An object depends only on its number and the size, so none is kept.

use std::fs::File;
use std::io::{BufWriter, Write};

use berthd_model::Kind;
use berthd_model::quota::ROOT;
use berthd_model::records::keys;
use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Turns on the one policy that is off by default, so that every index is kept.
pub const CONFIG: &str = "ciScheduling: {enabled: true}";

const CLASSES: [&str; 4] = ["builds", "tests", "longtests", "prowjobs"];
const UNITS: usize = 5;
const REPLICAS: usize = 5;

/// How many objects of each kind.
#[derive(Clone, Copy)]
pub struct Size {
    pub pods: usize,
    pub namespaces: usize,
    pub nodes: usize,
    pub quotas: usize,
    pub hpas: usize,
    pub profiles: usize,
}

/// The largest cluster that Kubernetes supports.
pub const LARGE: Size =
    Size { pods: 150_000, namespaces: 10_000, nodes: 5_000, quotas: 5_000, hpas: 10_000, profiles: 200 };

/// A cluster that a real API server on the same machine can hold.
pub const MEDIUM: Size =
    Size { pods: 20_000, namespaces: 200, nodes: 200, quotas: 200, hpas: 200, profiles: 20 };

/// Where a pod is in the life of its workload.
#[derive(Clone, Copy, Default)]
pub struct Stage {
    /// How often the workload has been rolled out before. Each time its pods have new names and labels.
    pub rollouts: u64,
    pub pending: bool,
}

/// What berthd does not keep of a pod: members to add to its parts, each with a comma in front.
#[derive(Default)]
pub struct Bulk {
    pub metadata: String,
    pub spec: String,
    pub container: String,
    pub status: String,
}

/// A generator whose first draws differ between neighbouring numbers.
fn seeded(number: usize) -> Rng {
    Rng::with_seed(number as u64).fork()
}

fn resources(cpus: usize) -> Value {
    json!({"cpu": cpus.to_string(), "memory": format!("{}Gi", cpus * 4)})
}

impl Size {
    pub fn times(self, factor: f64) -> Self {
        let scale = |count: usize, least: usize| ((count as f64 * factor) as usize).max(least);
        Self {
            pods: scale(self.pods, 50),
            namespaces: scale(self.namespaces, 2),
            nodes: scale(self.nodes, 2),
            quotas: scale(self.quotas, 50),
            hpas: scale(self.hpas, 2),
            profiles: scale(self.profiles, 2),
        }
    }

    pub fn count(self, kind: Kind) -> usize {
        match kind {
            Kind::Pod => self.pods,
            Kind::Namespace => self.namespaces,
            Kind::Node => self.nodes,
            Kind::Quota => self.quotas,
            Kind::Hpa => self.hpas,
            Kind::Profile => self.profiles,
            _ => 0,
        }
    }

    /// The manifests of one kind; of pods, without their bulk.
    pub fn objects(self, kind: Kind) -> impl Iterator<Item = String> {
        (0..self.count(kind)).map(move |number| {
            let mut object = match kind {
                Kind::Pod => return self.pod(number, Stage::default(), "", &Bulk::default()),
                Kind::Namespace => self.namespace(number),
                Kind::Node => node(number),
                Kind::Quota => self.quota(number),
                Kind::Hpa => self.hpa(number),
                _ => profile(number),
            };
            object["apiVersion"] =
                format!("{}/{}", kind.group(), kind.version()).trim_start_matches('/').into();
            object["kind"] = kind.kind().into();
            object.to_string()
        })
    }

    /// A folder for `--state`, with one List a kind.
    pub fn write(self) -> TempDir {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        for kind in Kind::ALL {
            let mut file = BufWriter::new(File::create(folder.path().join(format!("{kind}.json"))).unwrap());
            write!(file, r#"{{"apiVersion":"v1","kind":"List","items":["#).unwrap();
            for (number, object) in self.objects(kind).enumerate() {
                writeln!(file, "{}{object}", if number == 0 { "" } else { "," }).unwrap();
            }
            write!(file, "]}}").and_then(|()| file.flush()).unwrap();
        }
        folder
    }

    fn departments(self) -> usize {
        self.quotas / 50 + 1
    }

    fn leaves(self) -> usize {
        self.quotas - UNITS - self.departments()
    }

    fn namespace(self, number: usize) -> Value {
        let labels = json!({"example.com/unit": format!("unit-{}", number % self.profiles)});
        let annotations = json!({"example.com/owner": format!("owner-{number}@example.com")});
        json!({"metadata": {"name": format!("project-{number}"), "labels": labels, "annotations": annotations}})
    }

    /// Three sound levels at every size: units, departments and groups. `department-0` has a fifth of
    /// all quotas as its children, from `group-0` on.
    fn quota(self, number: usize) -> Value {
        let (departments, wide, mut rng) = (self.departments(), self.quotas / 5, seeded(number));
        let (name, parent, min) = match (number.checked_sub(UNITS), number.checked_sub(UNITS + departments)) {
            (None, _) => (format!("unit-{number}"), ROOT.to_owned(), self.quotas * 2 + 400),
            (Some(at), None) => {
                let children = if at == 0 { wide } else { 40 };
                (format!("department-{at}"), format!("unit-{}", at % UNITS), children * 4)
            }
            (_, Some(at)) => {
                let department = if at < wide { 0 } else { 1 + at % (departments - 1) };
                (format!("group-{at}"), format!("department-{department}"), rng.usize(1..=4))
            }
        };
        let is_parent = number < UNITS + departments;
        let max = if is_parent { min * 5 } else { rng.usize(16..=128) };
        let labels = json!({keys::PARENT: parent, keys::IS_PARENT: is_parent.to_string()});
        json!({
            "metadata": {
                "name": name, "namespace": "project-0", "labels": labels,
                "annotations": {keys::SHARED_WEIGHT: resources(max).to_string()},
            },
            "spec": {"min": resources(min), "max": resources(max)},
        })
    }

    fn hpa(self, number: usize) -> Value {
        let name = format!("service-{number}");
        json!({
            "metadata": {"name": name, "namespace": format!("project-{}", number % self.namespaces)},
            "spec": {
                "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
                "minReplicas": 2, "maxReplicas": seeded(number).u32(3..20),
            },
        })
    }

    /// A pod's `NAMESPACE/NAME` before any rollout.
    pub fn pod_key(self, number: usize) -> String {
        let pod: Value = self.pod(number, Stage::default(), "", &Bulk::default()).parse().unwrap();
        ["namespace", "name"].map(|field| pod["metadata"][field].as_str().unwrap()).join("/")
    }

    /// A pod, as text because the replay server makes thousands a second. Replicas differ only in name
    /// and node. An empty `version` suits a create.
    pub fn pod(self, number: usize, stage: Stage, version: &str, bulk: &Bulk) -> String {
        let workload = number / REPLICAS;
        let mut rng = seeded(workload);
        let namespace = workload * REPLICAS * self.namespaces / self.pods;
        let (hash, quota) = (rng.u64(..1 << 39) + stage.rollouts, workload % self.leaves());
        let (millicores, mebibytes) = (rng.u32(1..=20) * 100, rng.u32(1..=32) * 128);
        let class = match CLASSES.get(rng.usize(..40)) {
            Some(class) => format!(r#","ci-workload":"{class}""#),
            None => String::new(),
        };
        let (node, phase) = if stage.pending {
            (String::new(), "Pending")
        } else {
            (node_name(seeded(number).usize(..self.nodes)), "Running")
        };
        let (Bulk { metadata, spec, container, status }, quota_key) = (bulk, keys::NAME);
        let replica = number % REPLICAS;
        format!(
            r#"{{"apiVersion":"v1","kind":"Pod",
"metadata":{{"name":"service-{workload}-{hash:010x}-{replica:05}","namespace":"project-{namespace}",
"resourceVersion":"{version}","labels":{{"app.kubernetes.io/name":"service-{workload}",
"pod-template-hash":"{hash:010x}","{quota_key}":"group-{quota}"{class}}}{metadata}}},
"spec":{{"nodeName":"{node}","containers":[{{"name":"main","image":"registry.example.com/service:1",
"resources":{{"requests":{{"cpu":"{millicores}m","memory":"{mebibytes}Mi"}}}}{container}}}]{spec}}},
"status":{{"phase":"{phase}"{status}}}}}"#
        )
        // A watch event is one line.
        .replace('\n', "")
    }
}

fn node_name(number: usize) -> String {
    format!("ip-10-0-{}-{}.eu-west-1.example.com", number / 250, number % 250)
}

fn node(number: usize) -> Value {
    let (name, mut rng) = (node_name(number), seeded(number));
    let labels = json!({
        "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
        "topology.kubernetes.io/zone": format!("eu-west-1{}", rng.char('a'..='c')),
        "ci-workload": CLASSES[number % CLASSES.len()],
    });
    json!({
        "metadata": {
            "name": name, "labels": labels, "creationTimestamp": "2020-01-01T00:00:00Z",
            "annotations": {"machineconfiguration.openshift.io/state": "Done"},
        },
        "status": {"allocatable": resources(16 << rng.u32(..4)), "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

/// One in ten has no required label by which an index could rule it out.
fn profile(number: usize) -> Value {
    let unit = format!("unit-{number}");
    let mut spec = json!({"qosClass": "LS", "schedulerName": "koord-scheduler", "labels": {"example.com/profile": unit}});
    if number % 10 == 9 {
        spec["selector"] =
            json!({"matchExpressions": [{"key": format!("example.com/{unit}"), "operator": "Exists"}]});
    } else {
        spec["namespaceSelector"] = json!({"matchLabels": {"example.com/unit": unit}});
        spec["selector"] = json!({"matchLabels": {"workload-tier": "batch"}});
    }
    json!({"metadata": {"name": unit}, "spec": spec})
}
