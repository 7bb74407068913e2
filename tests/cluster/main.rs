//! Tests against a real kube-apiserver and etcd. They share one binary, which links once.

#[path = "../support/mod.rs"]
mod support;

mod colocation;
mod control_plane;
mod failures;
mod install;
mod lookup_webhook;
mod mirror;
mod operations;
mod placement;
mod prediction;
mod quota;
mod registration;
