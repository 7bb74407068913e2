//! The request inside an AdmissionReview.

use berthd_model::Json;
use berthd_model::json::{Misread, ReadError, SyntaxError};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A body that is no AdmissionReview with a request, or whose object no API server would send.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadReview {
    #[error("not JSON: {0}")]
    Syntax(#[from] SyntaxError),
    #[error("not a valid AdmissionReview: {0}")]
    Envelope(ReadError),
    #[error("the object under review is malformed: {0}")]
    Object(ReadError),
}

/// What is being done to the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

/// The resources that some policy acts on. Anything else, and every subresource, is `Other`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Pod,
    Node,
    Quota,
    Deployment,
    StatefulSet,
    DaemonSet,
    Hpa,
    Hvpa,
    Other,
}

impl Target {
    /// In the order of their declaration.
    pub const ALL: [Self; 9] = [
        Self::Pod,
        Self::Node,
        Self::Quota,
        Self::Deployment,
        Self::StatefulSet,
        Self::DaemonSet,
        Self::Hpa,
        Self::Hvpa,
        Self::Other,
    ];

    /// The `kind` of its manifests, or `Other`.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Pod => "Pod",
            Self::Node => "Node",
            Self::Quota => "ElasticQuota",
            Self::Deployment => "Deployment",
            Self::StatefulSet => "StatefulSet",
            Self::DaemonSet => "DaemonSet",
            Self::Hpa => "HorizontalPodAutoscaler",
            Self::Hvpa => "Hvpa",
            Self::Other => "Other",
        }
    }

    pub fn of(group: &str, version: &str, kind: &str) -> Self {
        match (group, version, kind) {
            ("", "v1", "Pod") => Self::Pod,
            ("", "v1", "Node") => Self::Node,
            ("scheduling.sigs.k8s.io", "v1alpha1", "ElasticQuota") => Self::Quota,
            ("apps", "v1", "Deployment") => Self::Deployment,
            ("apps", "v1", "StatefulSet") => Self::StatefulSet,
            ("apps", "v1", "DaemonSet") => Self::DaemonSet,
            ("autoscaling", "v2" | "v2beta1", "HorizontalPodAutoscaler") => Self::Hpa,
            ("autoscaling.k8s.io", "v1alpha1", "Hvpa") => Self::Hvpa,
            _ => Self::Other,
        }
    }
}

/// The fields of an `AdmissionRequest` that policies read.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub uid: &'a str,
    pub target: Target,
    pub kind: &'a str,
    pub operation: Operation,
    pub namespace: &'a str,
    /// Empty under `generateName`, and when a collection is deleted.
    pub name: &'a str,
    pub dry_run: bool,
    /// As it arrived. Policies read the document, which has the changes so far.
    pub object: &'a Json<'a>,
    pub old_object: &'a Json<'a>,
}

impl<'a> Request<'a> {
    /// Reads the request of an AdmissionReview.
    pub fn read(review: &'a Json<'a>) -> Result<Self, BadReview> {
        Self::read_fields(review).map_err(|misread| BadReview::Envelope(misread.within(review)))
    }

    fn read_fields(review: &'a Json<'a>) -> Result<Self, Misread> {
        let request = review.field("request")?.map()?;
        if review.get("kind").text()? != "AdmissionReview" || !request.exists() {
            return Err(review.fault("it needs kind AdmissionReview and a request"));
        }
        let operation = match request.get("operation").text()? {
            "CREATE" => Operation::Create,
            "UPDATE" => Operation::Update,
            "DELETE" => Operation::Delete,
            "CONNECT" => Operation::Connect,
            _ => return Err(request.fault("operation must be CREATE, UPDATE, DELETE or CONNECT")),
        };
        let (uid, object) = (request.get("uid").text()?, request.get("object").map()?);
        let kind = request.get("kind").map()?;
        if uid.is_empty() || !kind.exists() {
            return Err(request.fault("it needs a uid and a kind"));
        }
        if matches!(operation, Operation::Create | Operation::Update) && !object.exists() {
            return Err(request.fault("a CREATE or UPDATE needs an object"));
        }
        let target = match request.get("subResource").text()? {
            "" => {
                Target::of(kind.get("group").text()?, kind.get("version").text()?, kind.get("kind").text()?)
            }
            _ => Target::Other,
        };
        Ok(Self {
            uid,
            target,
            kind: kind.get("kind").text()?,
            operation,
            namespace: request.get("namespace").text()?,
            name: request.get("name").text()?,
            dry_run: request.get("dryRun").flag()?,
            object,
            old_object: request.get("oldObject").map()?,
        })
    }

    /// Whether this creates an object of `target`.
    pub fn creates(&self, target: Target) -> bool {
        self.target == target && self.operation == Operation::Create
    }

    /// Whether this creates or updates an object.
    pub fn writes(&self) -> bool {
        matches!(self.operation, Operation::Create | Operation::Update)
    }

    /// Whether this is an update that leaves the object with fewer finalizers.
    pub fn drops_finalizers(&self) -> bool {
        let count = |object: &Json<'_>| object.at(&["metadata", "finalizers"]).items().len();
        self.operation == Operation::Update && count(self.object) < count(self.old_object)
    }

    /// The best name that the object has so far: its own, or else its `generateName`.
    pub fn object_name(&self) -> &'a str {
        let (new, old) = (self.object.get("metadata"), self.old_object.get("metadata"));
        let names = [self.name, new.get("name").str(), old.get("name").str(), new.get("generateName").str()];
        names.into_iter().find(|name| !name.is_empty()).unwrap_or_default()
    }

    /// `Pod team-a/web-`, for messages.
    pub fn subject(&self) -> String {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        [self.kind, " ", self.namespace, slash, self.object_name()].concat()
    }
}
