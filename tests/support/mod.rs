//! A real control plane and a real daemon, for tests.
//!
//! ```ignore
//! let cluster = ControlPlane::start();
//! let daemon = Daemon::on(&cluster).start();
//! daemon.register(&cluster);
//! let pod = cluster.api().create("{apiVersion: v1, kind: Pod, ...}").ok();
//! eventually("the pod to be mirrored", || daemon.get("/v1/pods/default/web").status == 200);
//! ```
//!
//! Everything here panics on failure and ends its processes when it is dropped.

// A toolbox: not every tool is in use at all times.
#![allow(dead_code, unused_imports)]

mod api;
mod balancer;
mod certificate;
mod control_plane;
mod daemon;
mod http;
mod port;
mod process;
mod proxy;
mod review;
mod service;
mod tools;
mod wait;

pub use api::{Api, Manifest};
pub use balancer::Balancer;
pub use certificate::Certificate;
pub use control_plane::{ControlPlane, LIMITED_USER};
pub use daemon::{Daemon, DaemonBuilder};
pub use http::{Http, Reply};
pub use port::Port;
pub use process::{Process, stdout_of};
pub use proxy::Proxy;
pub use review::{creation, patched};
pub use service::Service;
pub use tools::{from_conda, install_lock, on_path, tool};
pub use wait::{eventually, eventually_eq, eventually_some};
