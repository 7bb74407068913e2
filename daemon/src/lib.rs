//! Admission webhooks and quota accounting from a local mirror of a Kubernetes cluster.

pub mod cluster;
mod writer;
