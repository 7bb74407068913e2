//! Lists that merge.

use berthd_model::Json;
use foldhash::{HashMap, HashSet};

use super::order::arrange;
use super::schema::{Field, Id, Strategy};
use super::{PatchError, Result, Verb, merge_objects, new_value};

/// Merges two lists, then sorts them by their `$setElementOrder`, which may be empty.
pub fn merge<'a>(
    old: &[Json<'a>],
    patch: &[Json<'a>],
    field: &Field,
    order: &[Json<'a>],
) -> Result<Vec<Json<'a>>> {
    let strategy = field.strategy;
    let Elements { plain, deleted, replace } = Elements::sort(patch, strategy)?;
    let survivors: Vec<&Json<'a>> = old.iter().filter(|old| !deleted.contains(&strategy.id(old))).collect();
    let old_ids = || strategy.ids(survivors.iter().copied());

    let mut appended = Vec::new();
    let merged = if replace {
        let list = plain.iter().map(|element| new_value(element)).collect::<Result<Vec<_>>>()?;
        arrange(&list, strategy, std::iter::empty(), strategy.ids(&list))
    } else {
        let mut list: Vec<Json<'a>> = survivors.iter().copied().cloned().collect();
        // The n-th element with a key pairs with the n-th, so ports 53/TCP and 53/UDP stay two.
        let mut unpaired: HashMap<Id<'_>, Vec<usize>> = HashMap::default();
        for (at, old) in survivors.iter().enumerate().rev() {
            unpaired.entry(strategy.id(old)).or_default().push(at);
        }
        for element in &plain {
            match unpaired.get_mut(&strategy.id(element)).and_then(Vec::pop) {
                Some(_) if strategy == Strategy::Union => {}
                Some(at) => list[at] = merge_objects(survivors[at], element, field)?,
                None => {
                    appended.push(strategy.id(element));
                    list.push(new_value(element)?);
                }
            }
        }
        let mut list = arrange(&list, strategy, strategy.ids(plain.iter().copied()), old_ids());
        if strategy == Strategy::Union {
            list.dedup();
        }
        list
    };
    if order.is_empty() {
        return Ok(merged);
    }
    // Kubernetes deletes and appends in place, so its old list shows new elements in the freed slots.
    appended.truncate(old.len() - survivors.len());
    Ok(arrange(&merged, strategy, strategy.ids(order), old_ids().chain(appended)))
}

/// A patch's list, by what its elements ask for.
#[derive(Default)]
struct Elements<'j, 'a> {
    plain: Vec<&'j Json<'a>>,
    deleted: HashSet<Id<'j>>,
    replace: bool,
}

impl<'j, 'a> Elements<'j, 'a> {
    fn sort(patch: &'j [Json<'a>], strategy: Strategy) -> Result<Self> {
        let mut elements = Self::default();
        for (at, element) in patch.iter().enumerate() {
            match (Verb::of(element)?, strategy.id(element), strategy) {
                (Verb::Replace, _, Strategy::Keyed(_)) => elements.replace = true,
                (_, Id::Missing, Strategy::Keyed(key)) => {
                    return Err(PatchError::new(format!("element {at} must be an object that has {key:?}")));
                }
                (_, Id::Missing, _) => return Err(PatchError::new(format!("element {at} must be a string"))),
                (Verb::Delete, id, _) => {
                    elements.deleted.insert(id);
                }
                _ => elements.plain.push(element),
            }
        }
        Ok(elements)
    }
}

/// Applies `$deleteFromPrimitiveList`.
pub fn delete_values(list: &mut Json<'_>, values: &[Json<'_>]) {
    if !values.is_empty() && list.is_array() {
        let values: HashSet<Id<'_>> = Strategy::Union.ids(values).filter(|id| *id != Id::Missing).collect();
        list.items_mut().retain(|element| !values.contains(&Strategy::Union.id(element)));
    }
}
