//! A configuration and a state from YAML, and requests against them.

use berthd_model::{Change, Json, State, Time};
use berthd_policy::{Config, Context, Decision, Stage, decide};
use serde_json::{Value, json};

/// 2027-01-15T08:00:00Z
pub const NOW: Time = Time(1_800_000_000);

pub struct Cluster {
    pub config: Config,
    pub state: State,
}

pub struct Outcome {
    pub decision: Decision,
    /// The object with the patch applied.
    pub object: Value,
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

/// An AdmissionReview for a manifest. `old` is null on CREATE, and `object` on DELETE.
pub fn review(operation: &str, object: &Value, old: &Value) -> Value {
    let manifest = if object.is_null() { old } else { object };
    let api_version = manifest["apiVersion"].as_str().unwrap();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "7", "operation": operation, "kind": {"group": group, "version": version, "kind": manifest["kind"]},
        "namespace": manifest["metadata"]["namespace"], "name": manifest["metadata"]["name"],
        "object": object, "oldObject": old,
    }})
}

impl Cluster {
    pub fn new(config: &str, manifests: &str) -> Self {
        let config: Config = serde_saphyr::from_str(config).unwrap();
        config.check().unwrap();
        let mut cluster = Self { state: State::new(config.settings(), NOW), config };
        serde_saphyr::from_multiple::<Value>(manifests)
            .unwrap()
            .iter()
            .for_each(|manifest| cluster.store(manifest));
        cluster
    }

    pub fn store(&mut self, manifest: &Value) {
        let change = Change::of_manifest(&Json::from(manifest), self.state.settings()).unwrap();
        self.state.apply(change.expect("a mirrored kind"));
    }

    /// Mutates, then validates the result.
    pub fn decide(&self, review: &Value) -> Outcome {
        let decision =
            decide(Context::new(&self.config, &self.state, 7), Stage::BOTH, &review.to_string()).unwrap();
        let mut object = review["request"]["object"].clone();
        if !decision.patch.is_empty() {
            json_patch::patch(
                &mut object,
                &serde_json::from_slice::<json_patch::Patch>(&decision.patch).unwrap(),
            )
            .unwrap();
        }
        Outcome { decision, object }
    }

    pub fn create(&self, object: &Value) -> Outcome {
        self.decide(&review("CREATE", object, &Value::Null))
    }
}
