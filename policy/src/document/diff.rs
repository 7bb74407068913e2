//! From the original and the edited object to a JSON Patch, and to who changed what.

use berthd_model::Json;
use berthd_model::json::{Value, same_key, write_string};

use super::pen::{MOVED, Pen, places};
use super::{Author, Document};
use crate::{Changed, Changes};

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

impl<'a> Document<'a> {
    /// The smallest JSON Patch that makes the edits (empty if they cancel), and the rule behind each part.
    pub fn patch(&self) -> (Vec<u8>, Changes) {
        let (mut patch, mut changes) = (String::new(), Changes::default());
        self.walk(&mut |path, old, new, stamp| {
            if patch.is_empty() {
                (patch, changes) = (String::with_capacity(4096), Changes::roomy());
            }
            patch.push(if patch.is_empty() { '[' } else { ',' });
            patch.push_str(match (old.is_absent(), new.is_absent()) {
                (_, true) => r#"{"op":"remove","path":"#,
                (true, _) => r#"{"op":"add","path":"#,
                _ => r#"{"op":"replace","path":"#,
            });
            write_string(path, &mut patch);
            if !new.is_absent() {
                patch.push_str(r#","value":"#);
                new.write(&mut patch);
            }
            patch.push('}');
            attribute(&self.pen, path, new, stamp, &mut |path, _, stamp| {
                if let Some(Author { rule, .. }) = self.pen.authors(stamp).next() {
                    changes.push(Changed { rule, path });
                }
            });
        });
        if !patch.is_empty() {
            patch.push(']');
        }
        (patch.into_bytes(), changes)
    }

    /// Every change with its values. A new subtree that several rules wrote to is taken apart.
    pub fn edits(&self) -> Vec<Edit<'a>> {
        self.collect(|emit| self.walk(emit))
    }

    /// Every value that a rule wrote, also where the last writer put back what the object came with.
    pub fn writes(&self) -> Vec<Edit<'a>> {
        self.collect(|emit| emit(&mut String::new(), Json::absent(), &self.root, 0))
    }

    fn collect(&self, walk: impl FnOnce(&mut Emit<'_, 'a>)) -> Vec<Edit<'a>> {
        let mut edits = Vec::new();
        walk(&mut |path, old, new, stamp| {
            let whole = path.len();
            attribute(&self.pen, path, new, stamp, &mut |path, new, stamp| {
                let mut authors = self.pen.authors(stamp);
                if let Some(author) = authors.next() {
                    let old = if path.len() == whole { old.clone() } else { Json::ABSENT };
                    let mut overwrote = Vec::new();
                    for earlier in authors.filter(|earlier| *earlier != author) {
                        if !overwrote.contains(&earlier) {
                            overwrote.push(earlier);
                        }
                    }
                    edits.push(Edit { path: path.to_owned(), old, new: new.clone(), author, overwrote });
                }
            });
        });
        edits
    }

    fn walk(&self, emit: &mut Emit<'_, 'a>) {
        if !self.pen.is_unused() {
            let mut comparison = Comparison { pen: &self.pen, emit };
            comparison.values(&mut String::with_capacity(160), &self.original, &self.root, 0);
        }
    }
}

/// Takes the path, the old and the new value, and the stamp that accounts for the difference; 0 if only
/// stamps inside the new value do.
type Emit<'e, 'a> = dyn FnMut(&mut String, &Json<'a>, &Json<'a>, u32) + 'e;

struct Comparison<'c, 'e, 'a> {
    pen: &'c Pen<'a>,
    emit: &'c mut Emit<'e, 'a>,
}

impl<'a> Comparison<'_, '_, 'a> {
    /// Compares two objects, or two other values that differ. `inherited` accounts for whatever has no stamp of its own.
    fn values(&mut self, path: &mut String, old: &Json<'a>, new: &Json<'a>, inherited: u32) {
        let stamp = self.pen.writer(new).unwrap_or(inherited);
        if old.is_object() && new.is_object() {
            self.members(path, old, new, stamp);
        } else if old.is_array() && new.is_array() {
            self.items(path, old.items(), new, stamp);
        } else {
            let only_holds = !old.exists() && self.pen.before_opening(new).is_some();
            (self.emit)(path, old, new, if only_holds { 0 } else { stamp });
        }
    }

    fn members(&mut self, path: &mut String, old: &Json<'a>, new: &Json<'a>, stamp: u32) {
        let (before, after) = (old.slots(), new.slots());
        // Edits leave members in place and add new ones at the end, so most objects line up.
        let lined_up =
            before.len() <= after.len() && before.iter().zip(after).all(|((a, _), (b, _))| same_key(a, b));
        let mut member = |key: &str, old: &Json<'a>, new: &Json<'a>| {
            // Two objects are compared on the way down, rather than again at each level.
            if !old.shares(new) && (new.is_object() && old.is_object() || old != new) {
                below(path, key, |path| self.values(path, old, new, stamp));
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

    fn items(&mut self, path: &mut String, old: &[Json<'a>], list: &Json<'a>, stamp: u32) {
        let (new, source, takers) = (list.items(), places(old), self.pen.takers(list));
        let taker = |item: &Json<'a>| *takers.get(&item.origin).or(takers.get(&MOVED)).unwrap_or(&stamp);
        let mut kept = vec![false; old.len()];
        new.iter().filter_map(&source).for_each(|at| kept[at] = true);
        let mut next = 0;
        for (at, item) in new.iter().enumerate() {
            // A new element takes the place of one that went, rather than shift the rest.
            let replaces = || (kept.get(next) == Some(&false)).then_some(next);
            let partner = source(item).filter(|source| *source >= next).or_else(replaces);
            let before = partner.map_or(Json::absent(), |partner| &old[partner]);
            let gone = &old[next..partner.unwrap_or(next)];
            if !gone.is_empty() || before != item {
                at_index(path, at, |path| {
                    gone.iter().for_each(|gone| (self.emit)(path, gone, Json::absent(), taker(gone)));
                    if before != item {
                        self.values(path, before, item, taker(before));
                    }
                });
            }
            next = partner.map_or(next, |partner| partner + 1);
        }
        for gone in &old[next..] {
            at_index(path, new.len(), |path| (self.emit)(path, gone, Json::absent(), taker(gone)));
        }
    }
}

/// Splits a new value into the parts that different rules wrote.
fn attribute<'a>(
    pen: &Pen<'a>,
    path: &mut String,
    new: &Json<'a>,
    stamp: u32,
    emit: &mut dyn FnMut(&str, &Json<'a>, u32),
) {
    if stamp != 0 {
        emit(path, new, stamp);
    }
    fn stamped(json: &Json<'_>) -> bool {
        json.stamp != 0
            || match json.value() {
                Value::Object(members) => {
                    members.iter().any(|(_, member)| !member.is_absent() && stamped(member))
                }
                Value::Array(items) => items.iter().any(stamped),
                _ => false,
            }
    }
    let own = |part: &Json<'a>| pen.writer(part).filter(|_| pen.before_opening(part).is_none()).unwrap_or(0);
    for (key, member) in new.members().filter(|(_, member)| stamped(member)) {
        below(path, key, |path| attribute(pen, path, member, own(member), emit));
    }
    for (at, item) in new.items().iter().enumerate().filter(|(_, item)| stamped(item)) {
        at_index(path, at, |path| attribute(pen, path, item, own(item), emit));
    }
}

fn below(path: &mut String, key: &str, visit: impl FnOnce(&mut String)) {
    let length = path.len();
    path.push('/');
    let mut rest = key;
    while let Some(at) = memchr::memchr2(b'~', b'/', rest.as_bytes()) {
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
    path.push('/');
    path.push_str(itoa::Buffer::new().format(index));
    visit(path);
    path.truncate(length);
}
