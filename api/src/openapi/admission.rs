//! Kubernetes' shapes, as far as berthd reads and writes them. For speed, admission builds no such types.
#![expect(dead_code, reason = "only their schemas are used")]

use std::collections::BTreeMap;

use berthd_policy::Operation;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::freshness::Marked;
use crate::query::review::Verdicts;

/// An `AdmissionReview` of `admission.k8s.io/v1` with a request. Other fields are ignored.
#[derive(Serialize, ToSchema)]
#[schema(as = AdmissionReviewRequest, examples(json!(example())))]
pub struct Asked {
    #[schema(inline)]
    kind: ReviewKind,
    request: AdmissionRequest,
}

#[derive(Serialize, ToSchema)]
enum ReviewKind {
    AdmissionReview,
}

/// A write that the API server is about to make.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct AdmissionRequest {
    #[schema(min_length = 1)]
    uid: String,
    kind: GroupVersionKind,
    operation: Operation,
    /// No policy acts on a subresource.
    sub_resource: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
    dry_run: Option<bool>,
    /// Required for `CREATE` and `UPDATE`.
    #[schema(value_type = Option<Object>)]
    object: Option<Value>,
    #[schema(value_type = Option<Object>)]
    old_object: Option<Value>,
}

/// The type of the object.
#[derive(Serialize, ToSchema)]
struct GroupVersionKind {
    group: Option<String>,
    version: Option<String>,
    kind: Option<String>,
}

/// An `AdmissionReview` with a response.
#[derive(Serialize, ToSchema)]
#[schema(as = AdmissionReviewResponse)]
#[serde(rename_all = "camelCase")]
pub struct Answered {
    api_version: String,
    #[schema(inline)]
    kind: ReviewKind,
    response: AdmissionResponse,
}

/// The verdict on a write.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct AdmissionResponse {
    /// The request's.
    uid: String,
    allowed: bool,
    status: Option<Denial>,
    /// `JSONPatch`, if there is a patch.
    patch_type: Option<String>,
    /// A JSON Patch in base64.
    patch: Option<String>,
    /// `changed-by` or `denied-by`, with rule ids.
    audit_annotations: Option<BTreeMap<String, String>>,
    warnings: Option<Vec<String>>,
}

/// Why a write is denied, as a Kubernetes `Status`.
#[derive(Serialize, ToSchema)]
struct Denial {
    status: String,
    /// 403, or 429 if the write may pass a moment later.
    code: u16,
    reason: String,
    /// The rule id, the object, the values compared and what to change.
    message: String,
    #[schema(inline)]
    details: Option<Retry>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Retry {
    retry_after_seconds: u32,
}

/// An `AdmissionReview` with a request, any other object of Kubernetes, or a `List` of objects.
#[derive(Serialize, ToSchema)]
#[schema(examples(json!(pod())))]
pub struct Manifest {
    #[schema(min_length = 1)]
    kind: String,
}

/// An `AdmissionReview` for an `AdmissionReview`, and verdicts for anything else.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum Reviewed {
    Review(Box<Answered>),
    Objects(#[schema(inline)] Marked<Verdicts>),
}

fn pod() -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "etl", "namespace": "analytics", "labels": {"tier": "batch"}},
        "spec": {"containers": [{"name": "main", "image": "etl", "resources": {"requests": {"cpu": "1"}}}]},
    })
}

fn example() -> Value {
    let kind = json!({"group": "", "version": "v1", "kind": "Pod"});
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {"uid": "1", "kind": kind, "operation": "CREATE", "namespace": "analytics", "object": pod()},
    })
}
