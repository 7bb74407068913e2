//! A profile's `probability`: one draw for each pod and profile, the same however often it is asked.

use berthd_model::Json;
use ring::digest;

use super::rules;
use crate::Review;
use crate::document::{Document, Path};

/// Holds the identity of a pod that has no other.
pub const ANNOTATION: &str = "berthd/colocation-draw";

/// What tells a pod from its siblings in every call of the webhook, if it has anything of the kind.
pub fn identity<'j>(pod: &'j Json<'_>) -> Option<&'j str> {
    // The API server adds this volume, with a random ending, before any webhook runs.
    let token_volume = || {
        let mut names = pod.at(&["spec", "volumes"]).items().iter().map(|volume| volume.get("name").str());
        names.find(|name| name.starts_with("kube-api-access-"))
    };
    pod.at(&["metadata", "annotations", ANNOTATION])
        .as_str()
        .or_else(|| pod.at(&["metadata", "name"]).as_str().filter(|name| !name.is_empty()))
        .or_else(token_volume)
}

/// Whether the pod with this [`identity`] is among the `percent` in a hundred that a profile applies to.
pub fn is_drawn(namespace: &str, identity: &str, profile: &str, percent: u8) -> bool {
    let hash = digest::digest(&digest::SHA256, [namespace, identity, profile].join("\n").as_bytes());
    let head = hash.as_ref().first_chunk().expect("SHA-256 has 32 bytes");
    u64::from_be_bytes(*head) % 100 < u64::from(percent)
}

/// The draws of one request.
pub(super) struct Draw<'a> {
    namespace: &'a str,
    /// As it arrived, so that no profile can change its identity between passes.
    pod: &'a Json<'a>,
    random: u64,
    /// An identity that this call or an earlier one made up, once a draw has needed it.
    token: Option<String>,
}

impl<'a> Draw<'a> {
    pub fn of(review: &Review<'a>) -> Self {
        let request = &review.request;
        Self { namespace: request.namespace, pod: request.object, random: review.context.random, token: None }
    }

    pub fn hits(&mut self, profile: &str, percent: u8) -> bool {
        if percent == 0 || percent >= 100 {
            return percent != 0;
        }
        let annotated = self.pod.at(&["metadata", "annotations", ANNOTATION]).as_str();
        let identity = match identity(self.pod) {
            Some(own) if annotated.is_none() => own,
            known => self
                .token
                .get_or_insert_with(|| known.map_or_else(|| format!("{:016x}", self.random), Into::into)),
        };
        is_drawn(self.namespace, identity, profile, percent)
    }

    /// Leaves the token on the pod for the next call, even if a profile has cleared the annotations.
    pub fn record(&self, doc: &mut Document<'a>) {
        if let Some(token) = &self.token {
            doc.by(rules::DRAW).set(Path::ANNOTATIONS.key(ANNOTATION), token.clone());
        }
    }
}
