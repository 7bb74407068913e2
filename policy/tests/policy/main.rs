//! What the conformance cases leave out.

mod chain;
mod ci_scheduling;
mod colocation;
mod document;
mod merge;
mod placement_settings;
mod quota;
mod request;
mod support;
mod workloads;
