//! The order of a merged list.

use berthd_model::Json;
use foldhash::HashMap;

use super::schema::{Id, Strategy};
use super::{PATCH, PatchError, Result};

/// Sorts the elements that the patch has `named` into its order and the rest into their `old` one, then
/// interleaves the two. A named element that is new goes first, as in Kubernetes. Equal keys end up adjacent.
pub fn arrange<'j, 'a>(
    list: &[Json<'a>],
    strategy: Strategy,
    named: impl Iterator<Item = Id<'j>>,
    old: impl Iterator<Item = Id<'j>>,
) -> Vec<Json<'a>> {
    let (named, old) = (positions(named), positions(old));
    let places = list.iter().map(|element| {
        let id = strategy.id(element);
        (named.get(&id).copied(), old.get(&id).copied(), element)
    });
    let (mut patched, mut rest): (Vec<_>, Vec<_>) = places.partition(|(named, ..)| named.is_some());
    patched.sort_by_key(|(named, ..)| *named);
    rest.sort_by_key(|(_, old, _)| *old);

    let mut arranged = Vec::with_capacity(list.len());
    let mut rest = rest.into_iter().peekable();
    for (_, was_at, element) in patched {
        while let Some((.., earlier)) = rest.next_if(|(_, old, _)| old.is_some() && *old < was_at) {
            arranged.push(earlier.clone());
        }
        arranged.push(element.clone());
    }
    arranged.extend(rest.map(|(.., element)| element.clone()));
    arranged
}

/// Where each key first occurs.
fn positions<'j>(ids: impl Iterator<Item = Id<'j>>) -> HashMap<Id<'j>, usize> {
    let mut positions = HashMap::default();
    for (at, id) in ids.enumerate() {
        positions.entry(id).or_insert(at);
    }
    positions
}

/// Checks a `$setElementOrder` against the pod's and the patch's value of the field that it names.
pub fn check<'a>(order: &Json<'a>, old: &Json<'a>, patch: &Json<'a>, strategy: Strategy) -> Result<()> {
    let refuse = |cause: &str| Err(PatchError::new(cause));
    if !order.is_array() {
        return refuse("it must be a list");
    }
    if order.items().is_empty() {
        return Ok(());
    }
    if !patch.is_absent() && !patch.is_array() {
        return refuse("the field that it orders must be a list");
    }
    if strategy == Strategy::Atomic
        && [order, old, patch].into_iter().flat_map(Json::items).any(Json::is_object)
    {
        return refuse("this list of objects is replaced whole, and has no key to order by");
    }
    if strategy.ids(order.items()).any(|id| id == Id::Missing) {
        return match strategy {
            Strategy::Keyed(key) => refuse(&format!("each entry must be an object that has {key:?}")),
            _ => refuse("each entry must be a scalar"),
        };
    }
    let mut listed = strategy.ids(order.items());
    let plain = patch.items().iter().filter(|element| element.get(PATCH).is_absent());
    if !strategy.ids(plain).all(|id| listed.any(|entry| entry == id)) {
        return refuse("it must list the patch's own elements, in their order");
    }
    Ok(())
}
