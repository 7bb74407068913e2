//! How far a min can rise. The answer is found by asking admission's own rules, in a binary search.

use berthd_model::records::Quota;
use berthd_model::{Amount, Name, Object, Quantity};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::policies::quota::{Write, judge, rules};
use crate::{Context, Denial};

/// How far one resource of a quota's min can rise while nothing else changes.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Headroom {
    /// The largest min that admission allows; the present one if it allows no more.
    pub up_to: Quantity,
    /// That, less the present min.
    pub more: Quantity,
    /// The id of the rule that denies any more.
    #[schema(value_type = String)]
    pub rule: Name,
    /// The figures behind that rule.
    pub reason: String,
}

impl Headroom {
    pub(super) fn of(context: Context<'_>, quota: &Object<Quota>, resource: &Name) -> Option<Self> {
        let (min, max) = (quota.min.of(resource).amount(), quota.max.get(resource)?.amount());
        let unit = if resource == "cpu" { Amount::from_millis(1) } else { Amount::from_units(1) };
        let raised = |steps: i128| {
            min + if resource == "cpu" { Amount::from_millis(steps) } else { Amount::from_units(steps) }
        };
        let denial = |steps: i128| {
            let mut new = quota.body.clone();
            *new.min.entry(resource) = raised(steps).quantity(resource);
            let write = Write::update(quota.key.clone(), quota.body.clone(), new);
            judge(&context.config.quota, context.state, &[], &write).denial
        };
        // Every rule but this one, once broken, stays broken as the min rises.
        let too_high = |steps| denial(steps).filter(|denial| denial.rule != rules::MIN_BELOW_CHILDREN);
        let (mut allowed, mut denied) = (0, ((max - min).nanos() / unit.nanos()).max(0) + 1);
        while denied - allowed > 1 {
            let middle = allowed + (denied - allowed) / 2;
            *if too_high(middle).is_some() { &mut denied } else { &mut allowed } = middle;
        }
        let (allowed, stop) = match denial(allowed).filter(|_| allowed > 0) {
            Some(anyway) => (0, anyway),
            None => (allowed, denial(denied)?),
        };
        Some(Self {
            up_to: raised(allowed).quantity(resource),
            more: (raised(allowed) - min).quantity(resource),
            rule: Name::new_static(stop.rule.id),
            reason: reason(context, quota, resource, raised(allowed) + unit, stop),
        })
    }
}

/// A denial speaks of a min that nobody asked for, one step too high, so the usual ones are put anew.
fn reason(context: Context<'_>, quota: &Quota, resource: &str, asked: Amount, stop: Denial) -> String {
    let tree = context.state.quota_tree();
    let max = quota.max.of(resource);
    if stop.rule == rules::MIN_ABOVE_MAX && asked > max.amount() {
        return format!("its max is {max}");
    }
    if let Some((parent, family)) = tree.stored(&quota.parent).zip(tree.family(&quota.parent)) {
        let (limit, siblings) =
            (parent.min.of(resource), family.min.of(resource) - quota.min.of(resource).amount());
        if stop.rule == rules::MIN_SUM_ABOVE_PARENT && asked + siblings > limit.amount() {
            let siblings = siblings.quantity(resource);
            return format!(
                "its parent {} has a min of {limit}, and its siblings hold {siblings}",
                quota.parent
            );
        }
    }
    if stop.rule == rules::MIN_BELOW_CHILDREN {
        return "its children's mins of another resource must be covered first".into();
    }
    stop.message
}
