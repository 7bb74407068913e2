//! AdmissionReviews, for calling the daemon without an API server.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

/// The AdmissionReview that creates a manifest.
pub fn creation(object: &Value) -> Value {
    let api_version = object["apiVersion"].as_str().unwrap();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "7", "operation": "CREATE", "kind": {"group": group, "version": version, "kind": object["kind"]},
        "namespace": object["metadata"]["namespace"], "name": object["metadata"]["name"], "object": object,
    }})
}

/// `object` with the patch that `answer` carries, if any.
pub fn patched(mut object: Value, answer: &Value) -> Value {
    if let Some(patch) = answer["response"]["patch"].as_str() {
        let patch: json_patch::Patch =
            serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
        json_patch::patch(&mut object, &patch).unwrap();
    }
    object
}
