use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Annotation;
use crate::json::Misread;
use crate::{Amount, Body, Interned, Json, Resources, Settings, StringMap, Time};

const RESERVATION: &str = "node.koordinator.sh/reservation";

/// A `Node`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    /// Those that the choice of a node to avoid reads.
    #[schema(value_type = StringMap)]
    pub annotations: Interned<StringMap>,
    pub created: Option<Time>,
    pub terminating: bool,
    pub unschedulable: bool,
    pub ready: bool,
    #[schema(value_type = Resources)]
    pub allocatable: Interned<Resources>,
    /// What Koordinator's reservation annotation keeps from quotas.
    pub reserved: Annotation<Resources>,
}

impl Node {
    /// What the node adds to the pool that quotas share.
    pub fn capacity(&self) -> Resources {
        self.allocatable.map(|resource, allocatable| {
            // Koordinator has already taken the reservation out of the batch resources.
            let exempt =
                matches!(resource.as_str(), "kubernetes.io/batch-cpu" | "kubernetes.io/batch-memory");
            match self.reserved.value().and_then(|reserved| reserved.get(resource)) {
                Some(reserved) if !exempt => (*allocatable - *reserved).max(Amount::ZERO),
                _ => *allocatable,
            }
        })
    }
}

impl Body for Node {
    fn read(object: &Json<'_>, settings: &Settings) -> Result<Self, Misread> {
        let (metadata, status) = (object.field("metadata")?, object.field("status")?);
        let annotations = metadata.field("annotations")?;
        let wanted = |key: &str| {
            settings.pools.as_ref().is_some_and(|pools| pools.annotations().any(|read| read == key))
        };
        let is_ready = |condition: &Json<'_>| {
            condition.get("type").str() == "Ready" && condition.get("status").str() == "True"
        };
        Ok(Self {
            annotations: annotations.string_map_of(wanted)?.into(),
            created: metadata.field("creationTimestamp")?.time()?,
            terminating: metadata.field("deletionTimestamp")?.exists(),
            unschedulable: object.dig(&["spec", "unschedulable"])?.flag()?,
            ready: status.field("conditions")?.list()?.iter().any(is_ready),
            allocatable: status.field("allocatable")?.resource_list()?.amounts().into(),
            reserved: Annotation::read(annotations.get(RESERVATION).text()?, read_reservation),
        })
    }

    fn flaws(&self) -> Vec<String> {
        self.reserved.flaw(RESERVATION).into_iter().collect()
    }
}

fn read_reservation(json: &Json<'_>) -> Result<Resources, Misread> {
    let mut reserved = json.field("resources")?.resource_list()?.amounts();
    let cpus = json.field("reservedCPUs")?;
    if !cpus.text()?.is_empty() {
        let count = cpuset_size(cpus.str()).ok_or_else(|| cpus.expected("a cpuset such as 0-2,8"))?;
        *reserved.entry(&"cpu".into()) = Amount::from_units(count.into());
    }
    let applies = matches!(json.field("applyPolicy")?.text()?, "" | "Default");
    Ok(if applies { reserved } else { Resources::new() })
}

/// How many CPUs a set such as `0-2,8` names. Its ranges may overlap.
fn cpuset_size(text: &str) -> Option<u64> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
        (first <= last).then(|| (u64::from(first), u64::from(last) + 1))
    };
    let mut ranges: Vec<(u64, u64)> = text.split(',').map(range).collect::<Option<_>>()?;
    ranges.sort_unstable();
    let (size, _) = ranges.into_iter().fold((0, 0), |(size, covered), (start, end)| {
        (size + end.saturating_sub(start.max(covered)), covered.max(end))
    });
    Some(size)
}
