//! The autoscaler of each workload.

use imbl::OrdSet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::records::{Hpa, Hvpa, Target};
use crate::tally::Sign;
use crate::{Key, Name, Object};

/// An autoscaler, as its workload sees it. Of several, the least counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scaler {
    pub kind: ScalerKind,
    #[schema(value_type = String)]
    pub name: Name,
    pub max_replicas: i64,
}

/// The kinds of autoscaler, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub enum ScalerKind {
    HorizontalPodAutoscaler,
    Hvpa,
}

/// Autoscalers by the key and kind of the `apps/v1` workload that they scale.
#[derive(Clone, Debug, Default)]
pub struct Scalers(OrdSet<(Key, Name, Option<Scaler>)>);

impl Scalers {
    pub fn of(&self, namespace: &str, kind: &str, name: &str) -> Option<&Scaler> {
        let start = (Key::new(namespace, name), Name::new(kind), None);
        self.0.get_next(&start).filter(|(key, of, _)| *key == start.0 && of == kind)?.2.as_ref()
    }

    pub(crate) fn count_hpa(&mut self, hpa: &Object<Hpa>, sign: Sign) {
        self.count(ScalerKind::HorizontalPodAutoscaler, &hpa.key, &hpa.target, hpa.max_replicas, sign);
    }

    pub(crate) fn count_hvpa(&mut self, hvpa: &Object<Hvpa>, sign: Sign) {
        if hvpa.deploys_hpa {
            self.count(ScalerKind::Hvpa, &hvpa.key, &hvpa.target, hvpa.max_replicas, sign);
        }
    }

    fn count(&mut self, kind: ScalerKind, key: &Key, target: &Target, max_replicas: i64, sign: Sign) {
        if target.api_version == "apps/v1" {
            let workload = Key { namespace: key.namespace.clone(), name: target.name.clone() };
            let scaler = Scaler { kind, name: key.name.clone(), max_replicas };
            sign.membership(&mut self.0, (workload, target.kind.clone(), Some(scaler)));
        }
    }
}
