//! The object under review, as policies edit it.
//!
//! A setter ignores an equal value, creates what is missing on the way, and stamps what it changes with
//! the rule that is running. The patch and every explanation are derived at the end by comparing the
//! result with the original, so edits that cancel vanish and untouched subtrees are never visited.

mod diff;
mod path;

use berthd_model::Json;

pub use diff::Edit;
pub use path::Path;

use crate::Rule;
use path::Step;

/// Who made a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Author<'a> {
    pub rule: Rule,
    /// The object that asked for it, such as a profile.
    pub source: Option<&'a str>,
}

/// What a node's `stamp` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp<'a> {
    author: Author<'a>,
    /// The stamp that the node had before; 0 if it was untouched.
    over: u32,
}

/// An object and the edits made to it so far.
#[derive(Clone, Debug)]
pub struct Document<'a> {
    original: Json<'a>,
    root: Json<'a>,
    pen: Pen<'a>,
}

impl<'a> Document<'a> {
    pub fn new(object: &Json<'a>) -> Self {
        Self { original: object.clone(), root: object.clone(), pen: Pen::default() }
    }

    /// A document that starts from this one's result.
    pub fn restarted(&self) -> Self {
        Self { original: self.root.clone(), ..self.clone() }
    }

    /// The object with all edits so far. A clone of it is a snapshot.
    pub fn root(&self) -> &Json<'a> {
        &self.root
    }

    /// The edits that follow are made by `rule`.
    pub fn by(&mut self, rule: Rule) -> &mut Self {
        self.pen.author = Some(Author { rule, source: None });
        self
    }

    /// The edits that follow are made by `rule`, because the object named `source` asks for them.
    pub fn by_for(&mut self, rule: Rule, source: &'a str) -> &mut Self {
        self.pen.author = Some(Author { rule, source: Some(source) });
        self
    }

    /// The value at `path`; absent if anything on the way is.
    #[inline]
    pub fn get(&self, path: Path<'_>) -> &Json<'a> {
        path.steps().iter().fold(&self.root, |json, step| match step {
            Step::Key(key) => json.get(key),
            Step::Index(index) => json.items().get(*index).unwrap_or(Json::absent()),
        })
    }

    /// The paths of the elements that the list has now.
    pub fn items<'p>(&self, list: Path<'p>) -> impl Iterator<Item = Path<'p>> + use<'p> {
        (0..self.get(list).items().len()).map(move |index| list.index(index))
    }

    /// Makes `path` hold `value`, or nothing if that is absent. Only the parts that differ are stamped.
    pub fn set(&mut self, path: Path<'a>, value: impl Into<Json<'a>>) {
        let value = value.into();
        if *self.get(path) != value {
            self.pen.overwrite(reach(&mut self.root, &path), &value);
        }
    }

    /// Sets `path` only if it is absent or null.
    pub fn fill(&mut self, path: Path<'a>, value: impl Into<Json<'a>>) {
        if !self.get(path).exists() {
            self.set(path, value);
        }
    }

    /// Sets several members of an object, in time linear in both. No key may come twice.
    pub fn set_each<V: Into<Json<'a>>>(
        &mut self,
        map: Path<'a>,
        entries: impl IntoIterator<Item = (&'a str, V)>,
    ) {
        let changes: Vec<(&str, Json<'a>)> = {
            let old = self.get(map).finder();
            let entries = entries.into_iter().map(|(key, value)| (key, value.into()));
            entries.filter(|(key, value)| old(key) != value).collect()
        };
        // Each `set` searches the object, which is the faster way only for a few.
        if changes.len() <= 8 {
            changes.into_iter().for_each(|(key, value)| self.set(map.key(key), value));
        } else {
            let changes = Json::object(changes);
            let changed = changes.finder();
            let kept = self.get(map).members().filter(|(key, _)| changed(key).is_absent());
            let merged = kept.chain(changes.members()).map(|(key, value)| (key.clone(), value.clone()));
            self.set(map, Json::object(merged));
        }
    }

    /// Removes an object's member.
    pub fn remove(&mut self, path: Path<'a>) {
        self.set(path, Json::ABSENT);
    }

    /// Inserts an element before `index`, or at the end if the list is shorter.
    pub fn insert(&mut self, list: Path<'a>, index: usize, value: impl Into<Json<'a>>) {
        let mut value = value.into();
        (value.stamp, value.origin) = (self.pen.stamp(0), 0);
        let items = reach(&mut self.root, &list).items_mut();
        items.insert(index.min(items.len()), value);
    }

    pub fn push(&mut self, list: Path<'a>, value: impl Into<Json<'a>>) {
        self.insert(list, usize::MAX, value);
    }

    /// Appends `value` unless `same` holds for some element and it.
    pub fn push_unless(
        &mut self,
        list: Path<'a>,
        value: impl Into<Json<'a>>,
        same: impl Fn(&Json<'a>, &Json<'a>) -> bool,
    ) {
        let value = value.into();
        if !self.get(list).items().iter().any(|item| same(item, &value)) {
            self.push(list, value);
        }
    }

    /// Removes the elements that `keep` does not hold for.
    pub fn retain(&mut self, list: Path<'a>, keep: impl Fn(&Json<'a>) -> bool) {
        if !self.get(list).items().iter().all(&keep) {
            let list = reach(&mut self.root, &list);
            list.stamp = self.pen.stamp(0);
            list.items_mut().retain(keep);
        }
    }
}

/// The node to write to. Objects that are missing on the way are created, unstamped.
fn reach<'j, 'a>(root: &'j mut Json<'a>, path: &Path<'a>) -> &'j mut Json<'a> {
    path.steps().iter().fold(root, |json, step| match step {
        Step::Key(key) => json.slot(*key),
        Step::Index(index) => {
            let items = json.items_mut();
            let index = (*index).min(items.len());
            if index == items.len() {
                items.push(Json::ABSENT);
            }
            &mut items[index]
        }
    })
}

/// Stamps nodes for the current author.
#[derive(Clone, Debug, Default)]
struct Pen<'a> {
    author: Option<Author<'a>>,
    /// Stamp n is at index n - 1.
    stamps: Vec<Stamp<'a>>,
}

impl<'a> Pen<'a> {
    fn stamp(&mut self, over: u32) -> u32 {
        let stamp = Stamp { author: self.author.expect("a policy names its rule before it edits"), over };
        if self.stamps.last() != Some(&stamp) {
            self.stamps.push(stamp);
        }
        self.stamps.len() as u32
    }

    /// Makes `node` equal to `value`, from which it differs, keeping the parts that are equal already.
    fn overwrite(&mut self, node: &mut Json<'a>, value: &Json<'a>) {
        if node.is_object() && value.is_object() {
            self.overwrite_members(node, value);
        } else if node.is_array() && value.is_array() {
            self.overwrite_items(node, value);
        } else {
            let marks = (self.stamp(node.stamp), node.origin);
            *node = value.clone();
            (node.stamp, node.origin) = marks;
        }
    }

    fn overwrite_members(&mut self, node: &mut Json<'a>, value: &Json<'a>) {
        let added: Vec<_> = {
            let old = node.finder();
            value.members().filter(|(key, _)| old(key).is_absent()).map(|(key, _)| key.clone()).collect()
        };
        let members = node.slots_mut();
        let removed: foldhash::HashSet<_> =
            members.iter().filter(|(_, member)| member.is_absent()).map(|(key, _)| key.clone()).collect();
        members.extend(added.into_iter().filter(|key| !removed.contains(key)).map(|key| (key, Json::ABSENT)));
        let new = value.finder();
        for (key, member) in members {
            if member != new(key) {
                self.overwrite(member, new(key));
            }
        }
    }

    /// An element of `value` is the same element as one of `node` if it has that one's origin, or is a
    /// copy of one that an earlier edit added.
    fn overwrite_items(&mut self, node: &mut Json<'a>, value: &Json<'a>) {
        let old = std::mem::take(node.items_mut());
        let by_origin: foldhash::HashMap<u32, &Json<'a>> =
            old.iter().map(|item| (item.origin, item)).collect();
        let added: Vec<&Json<'a>> = old.iter().filter(|item| item.origin == 0).collect();
        let items = value.items().iter().map(|new| {
            let same = match new.origin {
                0 => added.iter().find(|item| new.stamp != 0 && **item == &*new),
                origin => by_origin.get(&origin),
            };
            let mut item = same.map_or(Json::ABSENT, |item| (*item).clone());
            if item != *new {
                self.overwrite(&mut item, new);
            }
            item
        });
        *node.items_mut() = items.collect();
        // Elements that went or moved have no node of their own to stamp.
        if !old.iter().map(|item| item.origin).eq(node.items().iter().map(|item| item.origin)) {
            node.stamp = self.stamp(0);
        }
    }
}
