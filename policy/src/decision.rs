//! The outcome of a review, and the AdmissionReview that carries it back.

use berthd_model::{KindSet, Name};
use serde::Serialize;

use crate::policies::quota;
use crate::{Changes, Denial, Miss, Operation, Policy, Review, Rule, Target};

/// What the policies decided. Apart from the patch and a quota write it holds no value of the object.
#[derive(Clone, Debug)]
pub struct Decision {
    pub uid: String,
    pub target: Target,
    pub operation: Operation,
    /// `Pod team-a/web-`
    pub subject: String,
    pub namespace: Name,
    pub dry_run: bool,
    pub denial: Option<Denial>,
    /// The JSON Patch; empty if nothing changes.
    pub patch: Vec<u8>,
    pub changes: Changes,
    pub warnings: Vec<(Rule, String)>,
    pub shadowed: Vec<Shadowed>,
    /// The kinds that the decision depends on.
    pub reads: KindSet,
    /// What it needed and did not find.
    pub misses: Vec<Miss>,
    /// A quota write whose verdict, either way, the writes in flight may overturn.
    pub quota_write: Option<quota::Write>,
}

/// What a policy in shadow mode would have done.
#[derive(Clone, Debug, Serialize)]
pub struct Shadowed {
    pub policy: Policy,
    pub denial: Option<Denial>,
    pub changes: Changes,
    pub warnings: Vec<(Rule, String)>,
}

impl Shadowed {
    /// `None` if it would have done nothing.
    pub(crate) fn of(policy: Policy, review: Review<'_>) -> Option<Self> {
        let Decision { denial, changes, warnings, .. } = review.finish();
        (denial.is_some() || !changes.is_empty() || !warnings.is_empty()).then_some(Self {
            policy,
            denial,
            changes,
            warnings,
        })
    }
}

impl Review<'_> {
    pub fn finish(self) -> Decision {
        let (patch, changes) = if self.denial.is_none() { self.doc.patch() } else { Default::default() };
        Decision {
            uid: self.request.uid.to_owned(),
            target: self.request.target,
            operation: self.request.operation,
            subject: self.request.subject(),
            namespace: self.request.namespace.into(),
            dry_run: self.request.dry_run,
            denial: self.denial,
            patch,
            changes,
            warnings: self.warnings,
            shadowed: self.shadowed,
            reads: self.view.reads,
            misses: self.view.misses,
            quota_write: self.quota_write,
        }
    }
}

impl Decision {
    /// The AdmissionReview to answer with.
    pub fn response(&self) -> Vec<u8> {
        // Written piece by piece, so that the patch is encoded in place and never scanned for escapes.
        let mut out = Vec::with_capacity(256 + 48 * self.changes.rules().len() + self.patch.len() * 4 / 3);
        fn put(out: &mut Vec<u8>, text: &str, value: &(impl Serialize + ?Sized)) {
            out.extend_from_slice(text.as_bytes());
            serde_json::to_writer(out, value).expect("keys are strings, and memory does not fail");
        }
        put(
            &mut out,
            r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"#,
            &self.uid,
        );
        put(&mut out, r#","allowed":"#, &self.denial.is_none());
        if let Some(denial) = &self.denial {
            put(&mut out, r#","status":"#, &Status::of(denial));
            put(&mut out, r#","auditAnnotations":{"denied-by":"#, &denial.rule);
            out.push(b'}');
        } else if !self.patch.is_empty() {
            out.extend_from_slice(br#","patchType":"JSONPatch","patch":""#);
            base64_simd::STANDARD.encode_append(&self.patch, &mut out);
            out.extend_from_slice(br#"","auditAnnotations":{"changed-by":""#);
            for (at, rule) in self.changes.rules().iter().enumerate() {
                out.extend_from_slice(if at > 0 { b"," } else { b"" });
                out.extend_from_slice(rule.id.as_bytes());
            }
            out.extend_from_slice(br#""}"#);
        }
        if !self.warnings.is_empty() {
            put(&mut out, r#","warnings":"#, &self.warnings.iter().map(|(_, text)| text).collect::<Vec<_>>());
        }
        out.extend_from_slice(b"}}");
        out
    }
}

#[derive(Serialize)]
struct Status<'d> {
    status: &'static str,
    code: u16,
    reason: &'static str,
    message: &'d str,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Details>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    retry_after_seconds: u32,
}

impl<'d> Status<'d> {
    fn of(denial: &'d Denial) -> Self {
        let details = denial.retry_after_seconds.map(|retry_after_seconds| Details { retry_after_seconds });
        let (code, reason) = if details.is_some() { (429, "TooManyRequests") } else { (403, "Forbidden") };
        Self { status: "Failure", code, reason, message: &denial.message, details }
    }
}
