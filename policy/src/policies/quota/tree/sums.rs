//! The rules about resources: which ones a quota names, and how much of each.

use std::ops::Sub;

use berthd_model::quota::ROOT;
use berthd_model::records::{Quota, keys};
use berthd_model::{Amount, Kind, Name, ResourceList};

use super::{Case, Outcome, broken, rules};

pub fn strict_max_covers_used(case: &Case<'_>, quota: &Quota) -> Outcome {
    let Some(strict) = quota.strict_keys.value().filter(|strict| !strict.is_empty()) else { return Ok(()) };
    let used = case.read(Kind::Pod).quota_tree().figure(case.name(), |figures| figures.used);
    let over = strict.iter().find(|resource| used.of(resource) > quota.max.of(resource).amount());
    over.map_or(Ok(()), |resource| {
        let (used, max) = (used.of(resource).quantity(resource), quota.max.of(resource));
        broken(
            rules::MAX_BELOW_USED,
            format!(
                "its max of {resource:?} is {max}, below the {used} in use; raise it, or take the resource out of the \
                 annotation {}",
                keys::STRICT_KEYS
            ),
        )
    })
}

/// A resource that one of a parent and its child names and the other does not.
struct KeyGaps<'a> {
    max_only_below: Option<&'a Name>,
    min_only_below: Option<&'a Name>,
    max_only_above: Option<&'a Name>,
    /// The upper and the lower, in words.
    sides: (Side<'a>, Side<'a>),
}

#[derive(Clone, Copy)]
enum Side<'a> {
    Itself,
    Parent(&'a Name),
    Child,
}

impl Side<'_> {
    fn words(self) -> String {
        match self {
            Self::Itself => "this quota".into(),
            Self::Parent(name) => format!("its parent {name:?}"),
            Self::Child => "a child".into(),
        }
    }
}

fn first_missing<'k>(mut keys: impl Iterator<Item = &'k Name>, list: &ResourceList) -> Option<&'k Name> {
    keys.find(|key| !list.contains(key))
}

impl<'a> KeyGaps<'a> {
    fn between(upper: &'a Quota, lower: &'a Quota, sides: (Side<'a>, Side<'a>)) -> Self {
        Self {
            max_only_below: first_missing(lower.max.keys(), &upper.max),
            min_only_below: first_missing(lower.min.keys(), &upper.min),
            max_only_above: first_missing(upper.max.keys(), &lower.max),
            sides,
        }
    }
}

pub fn keys_match_relatives(case: &Case<'_>, quota: &Quota) -> Outcome {
    let (upwards, downwards) = ((Side::Parent(&quota.parent), Side::Itself), (Side::Itself, Side::Child));
    let stored_children = case.versions.family(case.name()).map(|family| KeyGaps {
        max_only_below: first_missing(family.max_keys.iter().map(|(key, _)| key), &quota.max),
        min_only_below: first_missing(family.min_keys.iter().map(|(key, _)| key), &quota.min),
        max_only_above: quota.max.keys().find(|key| family.max_keys.of(key) < family.len()),
        sides: downwards,
    });
    let pairs = (case.parents(quota).map(|parent| KeyGaps::between(parent, quota, upwards)))
        .chain(stored_children)
        .chain(
            case.versions
                .proposed_children(case.name())
                .map(|(_, child)| KeyGaps::between(quota, child, downwards)),
        );

    let gap = |field: &str, resource: &Name, has: Side<'_>, lacks: Side<'_>, or: &str| {
        let (has, lacks) = (has.words(), lacks.words());
        broken(
            rules::RESOURCE_KEYS,
            format!(
                "the {field} of {has} names {resource:?}, and that of {lacks} does not; name it in both or in neither{or}"
            ),
        )
    };
    // The setting is suggested only when it would help, so the gaps that it does not close come first.
    let mut closable = None;
    for KeyGaps { max_only_below, min_only_below, max_only_above, sides: (upper, lower) } in pairs {
        max_only_below.map_or(Ok(()), |resource| gap("max", resource, lower, upper, ""))?;
        min_only_below.map_or(Ok(()), |resource| gap("min", resource, lower, upper, ""))?;
        closable = closable.or(max_only_above.map(|resource| (resource, upper, lower)));
    }
    closable.filter(|_| !case.settings.enable_update_resource_key).map_or(
        Ok(()),
        |(resource, upper, lower)| {
            gap("max", resource, upper, lower, ", or set quota.enableUpdateResourceKey")
        },
    )
}

pub fn min_fits_beside_siblings(case: &Case<'_>, quota: &Quota) -> Outcome {
    if quota.parent == ROOT {
        return Ok(());
    }
    let siblings = case.versions.min_of_children(&quota.parent, Some(case.name()));
    let mut sum = quota.min.amounts();
    sum.add_all(&siblings);
    for parent in case.parents(quota) {
        let limit = parent.min.amounts();
        let Some(resource) = sum.first_above(&limit) else { continue };
        let (limit, siblings, sum) = (limit.of(resource), siblings.of(resource), sum.of(resource));
        let [limit, siblings, sum, room] = [limit, siblings, sum, (limit - siblings).max(Amount::ZERO)]
            .map(|amount| amount.quantity(resource));
        return broken(
            rules::MIN_SUM_ABOVE_PARENT,
            format!(
                "its min of {resource:?}, {}, and its siblings' {siblings} make {sum}, above the min {limit} of its parent \
                 {:?}, which has room for {room}; lower a child's min or raise the parent's",
                quota.min.of(resource),
                quota.parent
            ),
        );
    }
    Ok(())
}

pub fn min_covers_children(case: &Case<'_>, quota: &Quota) -> Outcome {
    let children = case.versions.min_of_children(case.name(), None);
    children.first_above(&quota.min.amounts()).map_or(Ok(()), |resource| {
        let (min, sum) = (quota.min.of(resource), children.of(resource).quantity(resource));
        broken(
            rules::MIN_BELOW_CHILDREN,
            format!("its min of {resource:?} is {min}, below the {sum} that its children's mins make; raise it, or lower theirs first"),
        )
    })
}

/// A larger min must fit in what some quota above is guaranteed already.
pub fn min_is_backed(case: &Case<'_>, quota: &Quota) -> Outcome {
    if !case.settings.guarantee_usage || quota.tree.is_empty() || case.assumed_parent().is_some() {
        return Ok(());
    }
    // Guarantees are not linear, so there is no one worst case to check.
    if case.versions.is_changing(&quota.tree) {
        return broken(
            rules::GUARANTEE_UNBACKED,
            format!("another write to the tree {:?} is in flight", quota.tree),
        );
    }
    let tree = case.read(Kind::Pod).quota_tree();
    let guaranteed = |name: &str| tree.figure(name, |figures| figures.guaranteed);
    let (mut me, mut up) = (case.name(), &quota.parent);
    let (mut need, mut held) = (quota.min.amounts(), guaranteed(me));
    let mut seen = foldhash::HashSet::default();
    while let Some(resource) = need.first_above(&held).cloned() {
        let Some(above) = tree.stored(up).filter(|_| up != ROOT && seen.insert(up)) else {
            let [need, held] = [need, held].map(|amounts| amounts.of(&resource).quantity(&resource));
            return broken(
                rules::GUARANTEE_UNBACKED,
                format!(
                    "its min needs {need} of {resource:?} guaranteed to {me:?}, which has {held} and no quota above it to \
                     draw on; lower the min, or raise that of the tree's head"
                ),
            );
        };
        if me == case.name() {
            need.raise_to(&held);
        }
        need.add_all(&tree.guaranteed_of_children(up));
        if tree.stored(me).is_some_and(|stored| stored.parent == *up) {
            need.merge(&held, Sub::sub);
        }
        need.raise_to(&above.min.amounts());
        (me, up, held) = (up, &above.parent, guaranteed(up));
    }
    Ok(())
}
