//! Seeing and predicting decisions: `review` on manifests, `whatif`, `explain`, `audit` and recent decisions.

mod audit;
mod decisions;
mod explain;
mod habits;
mod review;
mod whatif;

use serde_json::{Value, json};

use crate::run::{Output, Scratch, yaml};

const Q: &str = "quota.scheduling.koordinator.sh";

/// A state and a configuration in files, and commands on them.
struct Files(Scratch);

impl Files {
    /// `cluster.yaml`, with some objects added or replaced.
    fn with(config: &str, objects: &[Value]) -> Self {
        let scratch = Scratch::new();
        scratch.write("config.yaml", config);
        scratch.write("state/a.yaml", include_str!("cluster.yaml"));
        scratch.write("state/b.yaml", documents(objects));
        Self(scratch)
    }

    fn new() -> Self {
        Self::with("", &[])
    }

    fn pipe(&self, objects: &[Value], words: &str) -> Output {
        let words = format!("{words} --state state --config config.yaml");
        self.0.pipe(&documents(objects), &words.split(' ').collect::<Vec<_>>())
    }

    fn run(&self, words: &str) -> Output {
        self.pipe(&[], words)
    }

    /// The JSON answer of a command, whether or not it found fault.
    #[track_caller]
    fn answer(&self, objects: &[Value], words: &str) -> Value {
        let output = self.pipe(objects, &format!("{words} -o json"));
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:#?}"))
    }
}

fn documents(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

/// `Q` in `metadata` stands for the prefix of Koordinator's quota keys.
fn object(api_version: &str, kind: &str, metadata: &str, spec: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": yaml(&metadata.replace("Q/", &format!("{Q}/"))), "spec": yaml(spec)})
}

fn quota(name: &str, labels: &str, min: u32) -> Value {
    let metadata = format!("{{name: {name}, namespace: quotas, labels: {{{labels}}}}}");
    object(
        "scheduling.sigs.k8s.io/v1alpha1",
        "ElasticQuota",
        &metadata,
        &format!("{{min: {{cpu: {min}}}, max: {{cpu: 40}}}}"),
    )
}

/// A pod that requests one CPU and 1Gi, and is bound.
fn pod(namespace: &str, name: &str, labels: &str) -> Value {
    let spec = "{nodeName: node, containers: [{name: main, resources: {requests: {cpu: 1, memory: 1Gi}}}]}";
    object("v1", "Pod", &format!("{{name: {name}, namespace: {namespace}, labels: {{{labels}}}}}"), spec)
}

fn profile(name: &str, spec: &str) -> Value {
    object("config.koordinator.sh/v1alpha1", "ClusterColocationProfile", &format!("{{name: {name}}}"), spec)
}

/// One field of each element.
fn column(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in:\n{text}");
}
