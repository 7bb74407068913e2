//! Tests against a real kube-apiserver and etcd. They share one binary, which links once.

#[path = "../support/mod.rs"]
mod support;

mod control_plane;
mod mirror;
mod placement;
mod quota;
