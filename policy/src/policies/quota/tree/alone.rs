//! The rules that read nothing but the quota itself.

use berthd_model::records::{Quota, keys};
use berthd_model::{Name, Quantity, ResourceList};

use super::{Outcome, broken, rules};

pub fn spec_holds_quantities(quota: &Quota) -> Outcome {
    quota.skipped.first().map_or(Ok(()), |flaw| broken(rules::MALFORMED, flaw))
}

fn first_negative(list: &ResourceList) -> Option<(&Name, &Quantity)> {
    list.iter().find(|(_, value)| value.is_negative())
}

pub fn nothing_is_negative(quota: &Quota) -> Outcome {
    for (field, list) in [("max", &quota.max), ("min", &quota.min)] {
        if let Some((resource, value)) = first_negative(list) {
            return broken(
                rules::NEGATIVE_VALUE,
                format!("its {field} of {resource:?} is {value}; make it 0 or more"),
            );
        }
    }
    Ok(())
}

pub fn weight_is_readable(quota: &Quota) -> Outcome {
    quota.shared_weight.flaw(keys::SHARED_WEIGHT).map_or(Ok(()), |flaw| {
        broken(
            rules::SHARED_WEIGHT_INVALID,
            format!(r#"{flaw}; write JSON such as {{"cpu":"4"}}, or remove it"#),
        )
    })
}

pub fn weight_is_valid(quota: &Quota) -> Outcome {
    weight_is_readable(quota)?;
    quota.shared_weight.value().and_then(first_negative).map_or(Ok(()), |(resource, value)| {
        let key = keys::SHARED_WEIGHT;
        broken(
            rules::SHARED_WEIGHT_INVALID,
            format!("annotation {key} weighs {resource:?} at {value}; make it 0 or more"),
        )
    })
}

pub fn min_fits_max(quota: &Quota) -> Outcome {
    for (resource, min) in quota.min.iter() {
        let problem = match quota.max.get(resource) {
            Some(max) if min <= max => continue,
            Some(max) => format!("above its max of {max}; lower min or raise max"),
            None => "but its max does not name that resource; add it to max".into(),
        };
        return broken(rules::MIN_ABOVE_MAX, format!("its min of {resource:?} is {min}, {problem}"));
    }
    Ok(())
}

pub fn strict_keys_are_readable(quota: &Quota) -> Outcome {
    quota.strict_keys.flaw(keys::STRICT_KEYS).map_or(Ok(()), |flaw| {
        broken(
            rules::STRICT_KEYS_INVALID,
            format!(r#"{flaw}; write a JSON array such as ["cpu"], or remove it"#),
        )
    })
}
