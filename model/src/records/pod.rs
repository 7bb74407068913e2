use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::json::Misread;
use crate::{Body, Interned, Json, Name, Resources, Settings, Time};

/// A `Pod`. Most status updates leave this as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pod {
    #[schema(value_type = PodSpec)]
    pub spec: Interned<PodSpec>,
    /// Empty until the pod is bound.
    #[schema(value_type = String)]
    pub node: Interned<Name>,
    pub phase: PodPhase,
    /// For a pod that is being deleted: its `deletionTimestamp` plus its grace period.
    pub overdue_after: Option<Time>,
    pub activity: Activity,
}

/// What the replicas of a workload have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSpec {
    /// Of all its containers, without overhead.
    pub request: Resources,
    pub overhead: Resources,
    #[schema(value_type = String)]
    pub scheduler_name: Name,
    #[schema(value_type = String)]
    pub priority_class_name: Name,
}

/// `status.phase`
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum PodPhase {
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

/// Whether a pod adds to its node's load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Activity {
    Active,
    /// Until its last container's `finishedAt`.
    Until(Time),
    Over,
}

impl Body for Pod {
    fn read(object: &Json<'_>, _: &Settings) -> Result<Self, Misread> {
        let (metadata, spec, status) =
            (object.field("metadata")?, object.field("spec")?, object.field("status")?);
        let phase = match status.field("phase")?.text()? {
            "Pending" => PodPhase::Pending,
            "Running" => PodPhase::Running,
            "Succeeded" => PodPhase::Succeeded,
            "Failed" => PodPhase::Failed,
            _ => PodPhase::Unknown,
        };
        let grace = metadata.field("deletionGracePeriodSeconds")?.integer()?.unwrap_or(0);
        let held = !metadata.field("finalizers")?.list()?.is_empty();
        let shared = PodSpec {
            request: pod_request(spec)?,
            overhead: spec.field("overhead")?.resource_list()?.amounts(),
            scheduler_name: spec.field("schedulerName")?.name()?,
            priority_class_name: spec.field("priorityClassName")?.name()?,
        };
        Ok(Self {
            spec: shared.into(),
            node: spec.field("nodeName")?.name()?.into(),
            phase,
            overdue_after: metadata.field("deletionTimestamp")?.time()?.map(|time| time.plus(grace)),
            activity: match phase {
                PodPhase::Pending | PodPhase::Running => Activity::Active,
                _ if held => Activity::Active,
                _ => container_activity(status.field("containerStatuses")?.list()?)?,
            },
        })
    }
}

fn container_activity(statuses: &[Json<'_>]) -> Result<Activity, Misread> {
    let mut last = None;
    for status in statuses {
        let terminated = status.dig(&["state", "terminated"])?;
        if !terminated.exists() {
            return Ok(Activity::Active);
        }
        last = last.max(terminated.field("finishedAt")?.time()?);
    }
    Ok(last.map_or(Activity::Over, Activity::Until))
}

/// The most that a pod with this `spec` requests at any moment of its life, without overhead.
pub fn pod_request(spec: &Json<'_>) -> Result<Resources, Misread> {
    let requests = |holder: &Json<'_>| Ok(holder.dig(&["resources", "requests"])?.resource_list()?.amounts());
    // Sidecars start in turn with the other init containers, and keep running.
    let (mut running, mut peak) = (Resources::new(), Resources::new());
    for container in spec.field("initContainers")?.list()? {
        let mut starting = requests(container)?;
        starting.add_all(&running);
        peak.raise_to(&starting);
        if container.get("restartPolicy").str() == "Always" {
            running = starting;
        }
    }
    for container in spec.field("containers")?.list()? {
        running.add_all(&requests(container)?);
    }
    running.raise_to(&peak);
    for (resource, amount) in requests(spec)?.iter() {
        if resource == "cpu" || resource == "memory" || resource.starts_with("hugepages-") {
            *running.entry(resource) = *amount;
        }
    }
    Ok(running.map(|_, amount| amount.clamped()))
}
