//! From the original and the edited object to a JSON Patch, and to who changed what.

use std::fmt::Write;

use berthd_model::Json;
use serde::Serialize;

use super::{Author, Document};
use crate::Changed;

/// One change, with everyone who had a hand in it.
#[derive(Clone, Debug)]
pub struct Edit<'a> {
    /// A JSON Pointer. Its list indexes count the edits before it as made.
    pub path: String,
    /// Absent if the value is new.
    pub old: Json<'a>,
    /// Absent if the value was removed.
    pub new: Json<'a>,
    pub author: Author<'a>,
    /// Those whose values it replaced, latest first.
    pub overwrote: Vec<Author<'a>>,
}

#[derive(Serialize)]
struct Operation<'d, 'a> {
    op: &'static str,
    path: &'d str,
    #[serde(skip_serializing_if = "Json::is_absent")]
    value: &'d Json<'a>,
}

impl<'a> Document<'a> {
    /// The smallest JSON Patch that makes the edits (empty if they cancel), and the rule behind each part.
    pub fn patch(&self) -> (Vec<u8>, Vec<Changed>) {
        let (mut patch, mut changes) = (Vec::new(), Vec::new());
        self.walk(&mut |path, old, new, stamp| {
            let op = match (old.is_absent(), new.is_absent()) {
                (_, true) => "remove",
                (true, _) => "add",
                _ => "replace",
            };
            if patch.is_empty() {
                patch.reserve(2048);
            }
            patch.push(if patch.is_empty() { b'[' } else { b',' });
            serde_json::to_writer(&mut patch, &Operation { op, path, value: new }).expect("keys are strings");
            attribute(path, new, stamp, &mut |path, _, stamp| {
                changes.extend(
                    self.authors(stamp)
                        .next()
                        .map(|author| Changed { rule: author.rule, path: path.to_owned() }),
                );
            });
        });
        if !patch.is_empty() {
            patch.push(b']');
        }
        (patch, changes)
    }

    /// Every change with its values. A new subtree that several rules wrote to is taken apart.
    pub fn edits(&self) -> Vec<Edit<'a>> {
        let mut edits = Vec::new();
        self.walk(&mut |path, old, new, stamp| {
            let whole = path.len();
            attribute(path, new, stamp, &mut |path, new, stamp| {
                let mut authors = self.authors(stamp);
                if let Some(author) = authors.next() {
                    let old = if path.len() == whole { old.clone() } else { Json::ABSENT };
                    let mut overwrote: Vec<_> = authors.filter(|earlier| *earlier != author).collect();
                    overwrote.dedup();
                    edits.push(Edit { path: path.to_owned(), old, new: new.clone(), author, overwrote });
                }
            });
        });
        edits
    }

    fn walk(&self, emit: &mut Emit<'_, 'a>) {
        if !self.pen.stamps.is_empty() {
            compare(&mut String::with_capacity(160), &self.original, &self.root, 0, emit);
        }
    }

    /// Who wrote a node with this stamp, then who wrote it before.
    fn authors(&self, stamp: u32) -> impl Iterator<Item = Author<'a>> {
        let find = |stamp: u32| self.pen.stamps.get(stamp.checked_sub(1)? as usize);
        std::iter::successors(find(stamp), move |stamp| find(stamp.over)).map(|stamp| stamp.author)
    }
}

/// Takes the path, the old and the new value, and the stamp that accounts for the difference.
type Emit<'e, 'a> = dyn FnMut(&mut String, &Json<'a>, &Json<'a>, u32) + 'e;

fn compare<'a>(path: &mut String, old: &Json<'a>, new: &Json<'a>, inherited: u32, emit: &mut Emit<'_, 'a>) {
    let stamp = if new.stamp == 0 { inherited } else { new.stamp };
    if old.is_object() && new.is_object() {
        compare_members(path, old, new, stamp, emit);
    } else if old.is_array() && new.is_array() {
        compare_items(path, old.items(), new.items(), stamp, emit);
    } else if old.exists() || !is_scaffolding(new, stamp) {
        emit(path, old, new, stamp);
    }
}

fn compare_members<'a>(
    path: &mut String,
    old: &Json<'a>,
    new: &Json<'a>,
    stamp: u32,
    emit: &mut Emit<'_, 'a>,
) {
    let (before, after) = (old.slots(), new.slots());
    // Edits leave members in place and add new ones at the end, so most objects line up.
    let lined_up = before.len() <= after.len() && before.iter().zip(after).all(|((a, _), (b, _))| a == b);
    let mut member = |key: &str, old: &Json<'a>, new: &Json<'a>| {
        if old != new {
            below(path, key, |path| compare(path, old, new, stamp, emit));
        }
    };
    if lined_up {
        for (at, (key, value)) in after.iter().enumerate() {
            member(key, before.get(at).map_or(Json::absent(), |(_, value)| value), value);
        }
    } else {
        let (find_old, find_new) = (old.finder(), new.finder());
        old.members().for_each(|(key, value)| member(key, value, find_new(key)));
        new.members()
            .filter(|(key, _)| find_old(key).is_absent())
            .for_each(|(key, value)| member(key, Json::absent(), value));
    }
}

fn compare_items<'a>(
    path: &mut String,
    old: &[Json<'a>],
    new: &[Json<'a>],
    stamp: u32,
    emit: &mut Emit<'_, 'a>,
) {
    let source = |item: &Json<'a>| (item.origin as usize).checked_sub(1).filter(|at| *at < old.len());
    let mut kept = vec![false; old.len()];
    new.iter().filter_map(source).for_each(|at| kept[at] = true);
    let mut next = 0;
    for (at, item) in new.iter().enumerate() {
        // A new element takes the place of one that went, or of an equal one, rather than shift the rest.
        let replaces =
            || old.get(next).is_some_and(|candidate| !kept[next] || candidate == item).then_some(next);
        let partner = source(item).filter(|source| *source >= next).or_else(replaces);
        let before = partner.map_or(Json::absent(), |partner| &old[partner]);
        let gone = &old[next..partner.unwrap_or(next)];
        if !gone.is_empty() || before != item {
            at_index(path, at, |path| {
                gone.iter().for_each(|gone| emit(path, gone, Json::absent(), stamp));
                if before != item {
                    compare(path, before, item, stamp, emit);
                }
            });
        }
        next = partner.map_or(next, |partner| partner + 1);
    }
    for gone in &old[next..] {
        at_index(path, new.len(), |path| emit(path, gone, Json::absent(), stamp));
    }
}

/// Objects that were created on the way to a value which is gone again.
fn is_scaffolding(json: &Json<'_>, stamp: u32) -> bool {
    stamp == 0 && json.is_object() && json.members().all(|(_, member)| is_scaffolding(member, member.stamp))
}

/// Splits a new value into the parts that different rules wrote.
fn attribute<'a>(path: &mut String, new: &Json<'a>, stamp: u32, emit: &mut dyn FnMut(&str, &Json<'a>, u32)) {
    if stamp != 0 {
        emit(path, new, stamp);
    }
    fn stamped(json: &Json<'_>) -> bool {
        json.stamp != 0
            || json.members().any(|(_, member)| stamped(member))
            || json.items().iter().any(stamped)
    }
    for (key, member) in new.members().filter(|(_, member)| stamped(member)) {
        below(path, key, |path| {
            attribute(path, member, if member.stamp > stamp { member.stamp } else { 0 }, emit)
        });
    }
    for (at, item) in new.items().iter().enumerate().filter(|(_, item)| stamped(item)) {
        at_index(path, at, |path| {
            attribute(path, item, if item.stamp > stamp { item.stamp } else { 0 }, emit)
        });
    }
}

fn below(path: &mut String, key: &str, visit: impl FnOnce(&mut String)) {
    let length = path.len();
    path.push('/');
    let mut rest = key;
    while let Some(at) = rest.bytes().position(|byte| byte == b'~' || byte == b'/') {
        path.push_str(&rest[..at]);
        path.push_str(if rest.as_bytes()[at] == b'~' { "~0" } else { "~1" });
        rest = &rest[at + 1..];
    }
    path.push_str(rest);
    visit(path);
    path.truncate(length);
}

fn at_index(path: &mut String, index: usize, visit: impl FnOnce(&mut String)) {
    let length = path.len();
    write!(path, "/{index}").expect("writing to a string does not fail");
    visit(path);
    path.truncate(length);
}
