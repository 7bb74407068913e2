//! The right that a query needs.

use http::Method;

/// A verb on a non-resource URL, as RBAC has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope<'a> {
    pub verb: &'static str,
    pub path: &'a str,
}

impl<'a> Scope<'a> {
    /// An item needs the right to its list, so that walking 5,000 quotas takes one review.
    pub fn of(method: &Method, path: &'a str) -> Self {
        let verb = if method == Method::POST { "post" } else { "get" };
        // Kubernetes grants `/apis/*` to everyone who is authenticated, for discovery.
        if path.starts_with("/apis/") {
            return Self { verb, path: "/v1/quotas" };
        }
        let end = path.match_indices('/').nth(2).map_or(path.len(), |(at, _)| at);
        Self { verb, path: &path[..end] }
    }
}
