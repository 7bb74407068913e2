//! Kubernetes' strategic merge patch, for pods.
//!
//! The result shares every untouched subtree with the pod, and each list element that stays keeps its
//! `origin` and `stamp`. [`Document::set`](crate::document::Document::set) of it therefore stamps only
//! what changed.

mod list;
mod order;
mod schema;

use berthd_model::Json;
use foldhash::HashSet;

use schema::{Field, Strategy};

const PATCH: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder/";
const DELETE_VALUES: &str = "$deleteFromPrimitiveList/";

/// Why a patch cannot be applied, and where in it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}{}{cause}", if path.is_empty() { "" } else { ": " })]
pub struct PatchError {
    /// Field names joined by dots.
    pub path: String,
    pub cause: String,
}

impl PatchError {
    fn new(cause: impl Into<String>) -> Self {
        Self { path: String::new(), cause: cause.into() }
    }

    fn under(self, field: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { path: format!("{}{dot}{}", field.escape_debug(), self.path), ..self }
    }
}

type Result<T> = std::result::Result<T, PatchError>;

/// The pod with `patch` merged into it.
pub fn apply<'a>(pod: &Json<'a>, patch: &Json<'a>) -> Result<Json<'a>> {
    if !patch.is_object() {
        return Err(PatchError::new("a patch must be an object"));
    }
    merge_objects(pod, patch, &schema::POD)
}

/// Whether all that `patch` does is to write or remove values at fixed places: it has no directive, and
/// no list that merges.
pub fn only_overwrites(patch: &serde_json::Value) -> bool {
    fn check(patch: &serde_json::Value, field: &Field) -> bool {
        let mut members = patch.as_object().into_iter().flatten();
        field.strategy == Strategy::Atomic
            && members.all(|(key, value)| !is_directive(key) && check(value, field.member(key)))
    }
    check(patch, &schema::POD)
}

/// What an object's `$patch` asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Merge,
    Replace,
    Delete,
}

impl Verb {
    fn of(json: &Json<'_>) -> Result<Self> {
        let verb = json.get(PATCH);
        match verb.as_str() {
            None if verb.is_absent() => Ok(Self::Merge),
            Some("replace") => Ok(Self::Replace),
            Some("delete") => Ok(Self::Delete),
            _ => Err(PatchError::new(format!("{PATCH} is {verb}, not \"replace\" or \"delete\""))),
        }
    }
}

fn is_directive(key: &str) -> bool {
    key == PATCH || key == RETAIN_KEYS || key.starts_with(SET_ORDER) || key.starts_with(DELETE_VALUES)
}

fn merge_objects<'a>(old: &Json<'a>, patch: &Json<'a>, schema: &Field) -> Result<Json<'a>> {
    let mut merged = match Verb::of(patch)? {
        Verb::Merge => merge_members(old, patch, schema)?,
        Verb::Replace => new_value(patch)?,
        Verb::Delete => return Err(PatchError::new("the pod itself cannot be deleted")),
    };
    (merged.stamp, merged.origin) = (old.stamp, old.origin);
    Ok(merged)
}

fn merge_members<'a>(old: &Json<'a>, patch: &Json<'a>, schema: &Field) -> Result<Json<'a>> {
    let retained = retained_keys(patch)?;
    let (in_old, in_patch) = (old.finder(), patch.finder());
    for (key, order) in patch.members() {
        if let Some(name) = key.strip_prefix(SET_ORDER) {
            order::check(order, in_old(name), in_patch(name), schema.member(name).strategy)
                .map_err(|error| error.under(key))?;
        }
    }

    let directed = patch.members().any(|(key, _)| is_directive(key));
    let directive = |prefix: &str, name: &str| {
        if directed { in_patch(&[prefix, name].concat()).items() } else { &[] }
    };
    let kept = old.members().filter(|(key, _)| retained.as_ref().is_none_or(|keys| keys.contains(&***key)));
    let added = patch.members().filter(|(key, _)| !is_directive(key) && in_old(key).is_absent());
    let mut members = Vec::with_capacity(old.slots().len() + patch.slots().len());
    for (key, old) in kept.chain(added.map(|(key, _)| (key, Json::absent()))) {
        let patch = if directed && is_directive(key) { Json::absent() } else { in_patch(key) };
        if patch.is_absent() && !directed {
            members.push((key.clone(), old.clone()));
            continue;
        }
        let mut value = merge_field(old, patch, schema.member(key), directive(SET_ORDER, key))
            .map_err(|error| error.under(key))?;
        list::delete_values(&mut value, directive(DELETE_VALUES, key));
        if !value.is_absent() {
            members.push((key.clone(), value));
        }
    }
    Ok(Json::object(members))
}

/// The fields that `$retainKeys` spares, if the patch has it.
fn retained_keys<'j>(patch: &'j Json<'_>) -> Result<Option<HashSet<&'j str>>> {
    let list = patch.get(RETAIN_KEYS);
    if list.is_absent() {
        return Ok(None);
    }
    if !list.is_array() {
        return Err(PatchError::new(format!("{RETAIN_KEYS} must be a list of field names")));
    }
    let keys: HashSet<&str> = list.items().iter().filter_map(Json::as_str).collect();
    match patch.members().find(|(key, value)| value.exists() && !is_directive(key) && !keys.contains(&***key))
    {
        Some((key, _)) => Err(PatchError::new(format!("{key:?} is set, but {RETAIN_KEYS} does not list it"))),
        None => Ok(Some(keys)),
    }
}

/// One field's next value, absent if it goes. `order` is its `$setElementOrder`.
fn merge_field<'a>(old: &Json<'a>, patch: &Json<'a>, field: &Field, order: &[Json<'a>]) -> Result<Json<'a>> {
    let mut value = if patch.is_absent() {
        old.clone()
    } else if !patch.exists() || Verb::of(patch)? == Verb::Delete {
        Json::ABSENT
    } else if patch.is_object() && old.is_object() {
        merge_objects(old, patch, field)?
    } else if field.strategy != Strategy::Atomic && patch.is_array() && old.is_array() {
        return list::merge(old.items(), patch.items(), field, order).map(Json::array);
    } else {
        new_value(patch)?
    };
    if !order.is_empty() && value.is_array() {
        let ids = |list| field.strategy.ids(list);
        value = Json::array(order::arrange(value.items(), field.strategy, ids(order), ids(old.items())));
    }
    Ok(value)
}

/// A part of the patch that has nothing to merge with, cleaned of nulls and directives.
fn new_value<'a>(patch: &Json<'a>) -> Result<Json<'a>> {
    if patch.is_object() {
        let mut members = Vec::with_capacity(patch.slots().len());
        for (key, value) in patch.members().filter(|(key, value)| value.exists() && !is_directive(key)) {
            let under = |error: PatchError| error.under(key);
            if Verb::of(value).map_err(under)? != Verb::Delete {
                members.push((key.clone(), new_value(value).map_err(under)?));
            }
        }
        Ok(Json::object(members))
    } else if patch.is_array() {
        let mut items = Vec::with_capacity(patch.items().len());
        for item in patch.items() {
            if Verb::of(item)? == Verb::Merge {
                items.push(new_value(item)?);
            }
        }
        Ok(Json::array(items))
    } else {
        // Its place in the patch must not pass for a place in the pod.
        let mut scalar = patch.clone();
        scalar.origin = 0;
        Ok(scalar)
    }
}
