use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::json::Misread;
use crate::selector::{Operator, Term};
use crate::{Body, Json, Name, Settings};

/// A quota on one of these makes the API server refuse every container that does not state it.
const MUST_BE_STATED: [&str; 6] =
    ["cpu", "limits.cpu", "limits.memory", "memory", "requests.cpu", "requests.memory"];

/// A `ResourceQuota`: what it forces containers to state, and of which pods. Usage is left out, so the
/// status update that follows every pod leaves this as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ResourceQuota {
    /// Its limits on CPU and memory, by their names in `hard`.
    #[schema(value_type = Vec<String>)]
    pub required: Vec<Name>,
    /// `scopes`, then `scopeSelector`, keyed by scope name. It covers the pods for which all hold.
    pub scopes: Vec<Term>,
}

impl Body for ResourceQuota {
    fn read(object: &Json<'_>, _: &Settings) -> Result<Self, Misread> {
        let spec = object.field("spec")?;
        // The API server enforces the status. A manifest has none yet.
        let enforced = object.dig(&["status", "hard"])?;
        let hard = if enforced.exists() { enforced } else { spec.field("hard")? }.map()?;
        let plain = spec
            .field("scopes")?
            .list()?
            .iter()
            .map(|scope| Ok(Term { key: scope.name()?, operator: Operator::Exists, values: Vec::new() }));
        let selected = spec.dig(&["scopeSelector", "matchExpressions"])?.list()?.iter();
        Ok(Self {
            required: MUST_BE_STATED
                .into_iter()
                .filter(|name| hard.get(name).exists())
                .map(Name::new)
                .collect(),
            scopes: plain
                .chain(selected.map(|term| Term::read(term, "scopeName")))
                .collect::<Result<_, _>>()?,
        })
    }
}
