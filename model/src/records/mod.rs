//! The fields that berthd keeps of each kind, and how it reads them from an object.
//!
//! The store encodes these types field by field, without names. Any change to one needs a new store
//! format and a migration; and none may use `flatten`, `untagged` or `skip_serializing_if`.

mod hosted_control_plane;
mod namespace;
mod node;
mod pod;
mod priority_class;
mod profile;
mod quota;
mod resource_quota;
mod scaler;

pub use hosted_control_plane::HostedControlPlane;
pub use namespace::Namespace;
pub use node::Node;
pub use pod::{Activity, Pod, PodPhase, PodSpec, pod_request};
pub use priority_class::PriorityClass;
pub use profile::{Probability, Profile};
pub use quota::{Annotation, Quota, QuotaProfile, Reported, keys};
pub use resource_quota::ResourceQuota;
pub use scaler::{Hpa, Hvpa, Target};
