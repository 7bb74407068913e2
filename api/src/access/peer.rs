//! What one TLS connection has shown.

use http::{HeaderMap, Request, header};
use parking_lot::Mutex;

use super::{Digest, digest};

/// Marks the requests of a connection with a verified client certificate.
#[derive(Clone, Copy)]
pub(super) struct Certified;

/// The digest of a request's bearer token.
#[derive(Clone, Copy)]
pub(super) struct TokenDigest(pub Digest);

pub(crate) struct Peer {
    certified: bool,
    /// A client sends the same kilobyte with each request, and hashing it costs more than the rest of the check.
    last_token: Mutex<Option<(Vec<u8>, Digest)>>,
}

impl Peer {
    pub fn new(certified: bool) -> Self {
        Self { certified, last_token: Mutex::default() }
    }

    /// Puts on `request` what the checks need.
    pub fn mark<B>(&self, request: &mut Request<B>) {
        if self.certified {
            request.extensions_mut().insert(Certified);
        }
        if let Some(digest) = bearer_token(request.headers()).map(|token| self.digest_of(token)) {
            request.extensions_mut().insert(TokenDigest(digest));
        }
    }

    fn digest_of(&self, token: &[u8]) -> Digest {
        // Without stopping at the first difference: behind a proxy, the last token may be somebody else's.
        let is_same = |last: &[u8]| {
            last.len() == token.len()
                && last.iter().zip(token).fold(0, |difference, (a, b)| difference | (a ^ b)) == 0
        };
        match &mut *self.last_token.lock() {
            Some((last, digest)) if is_same(last) => *digest,
            other => other.insert((token.to_vec(), digest(token))).1,
        }
    }
}

pub(super) fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked("bearer ".len())?;
    Some(token.trim_ascii()).filter(|token| scheme.eq_ignore_ascii_case(b"bearer ") && !token.is_empty())
}
