//! What the conformance cases leave out.

mod request;
mod support;
