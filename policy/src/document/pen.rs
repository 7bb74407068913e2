//! Writes to the tree, and remembers who did.
//!
//! A node's `stamp` heads a chain of what was done to it. A list element's `origin` is its identity for as
//! long as it lives: the parser numbers those that came with the object, and the pen those that are added.

use berthd_model::Json;
use berthd_model::json::same_key;
use foldhash::{HashMap, HashSet};

use super::Author;
use super::path::Step;

/// Origins from here on are the pen's. No parsed list is that long.
const FIRST_ADDED: u32 = 1 << 31;
/// In place of an origin: whichever elements changed places.
pub const MOVED: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Act {
    /// Replaced or removed the whole value.
    Wrote,
    /// Created a container only to write inside it. It goes again with its last entry.
    Opened { was_null: bool },
    /// Took the element with this origin out of the list. That leaves no node of its own to stamp.
    Took(u32),
}

/// What a node's `stamp` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp<'a> {
    /// The stamp that the node had before; 0 if it was untouched.
    over: u32,
    act: Act,
    author: Author<'a>,
}

/// Stamps nodes for the current author.
#[derive(Clone, Debug, Default)]
pub struct Pen<'a> {
    pub author: Option<Author<'a>>,
    /// Stamp n is at index n - 1.
    stamps: Vec<Stamp<'a>>,
    added: u32,
    /// Grows with each edit.
    pub edits: usize,
}

impl<'a> Pen<'a> {
    pub fn is_unused(&self) -> bool {
        self.stamps.is_empty()
    }

    /// Makes the containers that were opened so far stay, even if they are emptied.
    pub fn keep_opened(&mut self) {
        for stamp in self.stamps.iter_mut().filter(|stamp| matches!(stamp.act, Act::Opened { .. })) {
            stamp.act = Act::Wrote;
        }
    }

    fn history(&self, stamp: u32) -> impl Iterator<Item = (u32, &Stamp<'a>)> {
        let find = |stamp: u32| Some((stamp, self.stamps.get(stamp.checked_sub(1)? as usize)?));
        std::iter::successors(find(stamp), move |(_, stamp)| find(stamp.over))
    }

    /// The author of `stamp`, then those who wrote the node before.
    pub fn authors(&self, stamp: u32) -> impl Iterator<Item = Author<'a>> {
        let relevant = self.history(stamp).filter(move |(id, entry)| *id == stamp || entry.act == Act::Wrote);
        relevant.map(|(_, entry)| entry.author)
    }

    /// The stamp of the last write to the node as a whole.
    #[inline]
    pub fn writer(&self, node: &Json<'_>) -> Option<u32> {
        self.history(node.stamp).find(|(_, stamp)| stamp.act == Act::Wrote).map(|(id, _)| id)
    }

    /// By origin, the stamps that took elements out of the list.
    pub fn takers(&self, list: &Json<'_>) -> HashMap<u32, u32> {
        let mut takers = HashMap::default();
        for (id, stamp) in self.history(list.stamp) {
            let Act::Took(origin) = stamp.act else { break };
            takers.entry(origin).or_insert(id);
        }
        takers
    }

    /// For a container that is only there for what was written inside it: what was there before.
    pub fn before_opening(&self, node: &Json<'_>) -> Option<Json<'a>> {
        let (_, stamp) = self.history(node.stamp).find(|(_, stamp)| !matches!(stamp.act, Act::Took(_)))?;
        let Act::Opened { was_null } = stamp.act else { return None };
        let mut before = if was_null { Json::NULL } else { Json::ABSENT };
        (before.stamp, before.origin) = (stamp.over, node.origin);
        Some(before)
    }

    fn stamp(&mut self, stamp: &mut u32, act: Act) {
        let author = self.author.expect("a policy names its rule before it edits");
        let next = Stamp { author, act, over: *stamp };
        if self.stamps.is_empty() {
            self.stamps.reserve(32);
        }
        if self.stamps.last() != Some(&next) {
            self.stamps.push(next);
        }
        *stamp = self.stamps.len() as u32;
    }

    /// A place for a new list element.
    fn new_element(&mut self) -> Json<'a> {
        let mut element = Json::ABSENT;
        element.origin = FIRST_ADDED + self.added;
        self.added += 1;
        element
    }

    /// Calls `change` on the node at `steps`, opening containers on the way and closing those it leaves empty.
    pub fn edit(
        &mut self,
        node: &mut Json<'a>,
        steps: &[Step<'a>],
        change: impl FnOnce(&mut Self, &mut Json<'a>),
    ) {
        match steps.split_first() {
            None => {
                self.edits += 1;
                change(self, node);
            }
            Some((Step::Key(key), rest)) => {
                self.open(node, Json::is_object);
                self.edit(node.slot(*key), rest, change);
            }
            Some((Step::Index(index), rest)) => {
                self.open(node, Json::is_array);
                let items = node.items_mut();
                let index = (*index).min(items.len());
                if index == items.len() {
                    items.push(self.new_element());
                }
                self.edit(&mut items[index], rest, change);
                if items[index].is_absent() {
                    let origin = items.remove(index).origin;
                    self.stamp(&mut node.stamp, Act::Took(origin));
                }
            }
        }
        if node.stamp != 0
            && is_empty(node)
            && let Some(before) = self.before_opening(node)
        {
            *node = before;
        }
    }

    /// Stamps a node that is about to become a container, unless it `is` one of the right kind.
    fn open(&mut self, node: &mut Json<'a>, is: fn(&Json<'a>) -> bool) {
        if !is(node) {
            let act = if node.exists() { Act::Wrote } else { Act::Opened { was_null: !node.is_absent() } };
            self.stamp(&mut node.stamp, act);
        }
    }

    pub fn insert(&mut self, list: &mut Json<'a>, index: usize, value: Json<'a>) {
        self.open(list, Json::is_array);
        let mut element = self.new_element();
        self.replace(&mut element, value);
        let items = list.items_mut();
        items.insert(index.min(items.len()), element);
    }

    pub fn retain(&mut self, list: &mut Json<'a>, keep: impl Fn(&Json<'a>) -> bool) {
        let mut stamp = list.stamp;
        for gone in list.items_mut().extract_if(.., |item| !keep(item)) {
            self.stamp(&mut stamp, Act::Took(gone.origin));
        }
        list.stamp = stamp;
    }

    /// Makes `node` equal to `value`, from which it differs, keeping the parts that are equal already.
    pub fn overwrite(&mut self, node: &mut Json<'a>, value: Json<'a>) {
        if is_empty(&value) && self.before_opening(node).is_some() {
            // Now it is wanted for itself.
            self.replace(node, value);
        } else if node.is_object() && value.is_object() {
            self.overwrite_members(node, &value);
        } else if node.is_array() && value.is_array() {
            self.overwrite_items(node, &value);
        } else {
            self.replace(node, value);
        }
    }

    fn replace(&mut self, node: &mut Json<'a>, mut value: Json<'a>) {
        self.adopt(&mut value);
        (value.stamp, value.origin) = (node.stamp, node.origin);
        self.stamp(&mut value.stamp, Act::Wrote);
        *node = value;
    }

    /// Clears the marks that a new value may carry from where it was copied.
    fn adopt(&mut self, value: &mut Json<'a>) {
        value.stamp = 0;
        let may_be_marked = |json: &Json<'_>| json.stamp != 0 || json.is_object() || json.is_array();
        if value.is_array() {
            for item in value.items_mut() {
                item.origin = self.new_element().origin;
                self.adopt(item);
            }
        } else if value.slots().iter().any(|(_, member)| may_be_marked(member)) {
            value.slots_mut().iter_mut().for_each(|(_, member)| self.adopt(member));
        }
    }

    fn overwrite_members(&mut self, node: &mut Json<'a>, value: &Json<'a>) {
        // A merge keeps the order of the members, so most often no key needs looking up.
        let (old, new) = (node.slots(), value.slots());
        if old.len() == new.len() && old.iter().zip(new).all(|((a, _), (b, _))| same_key(a, b)) {
            for ((_, member), (_, new)) in node.slots_mut().iter_mut().zip(new) {
                if member != new {
                    self.overwrite(member, new.clone());
                }
            }
            return;
        }
        let added: Vec<_> = {
            let old = node.finder();
            value.members().filter(|(key, _)| old(key).is_absent()).map(|(key, _)| key.clone()).collect()
        };
        let members = node.slots_mut();
        let removed: HashSet<_> =
            members.iter().filter(|(_, member)| member.is_absent()).map(|(key, _)| key.clone()).collect();
        members.extend(added.into_iter().filter(|key| !removed.contains(key)).map(|key| (key, Json::ABSENT)));
        let new = value.finder();
        for (key, member) in members {
            if member != new(key) {
                self.overwrite(member, new(key).clone());
            }
        }
    }

    /// An element of `value` is the same element as one of `node` if it has that one's origin or, failing
    /// that, its place and value.
    fn overwrite_items(&mut self, node: &mut Json<'a>, value: &Json<'a>) {
        let old = std::mem::take(node.items_mut());
        let place = places(&old);
        let (mut kept, mut last, mut moved) = (vec![false; old.len()], None, false);
        let items = value.items().iter().enumerate().map(|(at, new)| {
            let same = place(new).or_else(|| (old.get(at) == Some(new)).then_some(at));
            let mut item = match same.filter(|same| !kept[*same]) {
                Some(same) => {
                    kept[same] = true;
                    moved |= last.replace(same) > Some(same);
                    old[same].clone()
                }
                None => self.new_element(),
            };
            if item != *new {
                self.overwrite(&mut item, new.clone());
            }
            item
        });
        *node.items_mut() = items.collect();
        let gone = old.iter().zip(kept).filter(|(_, kept)| !kept).map(|(item, _)| item.origin);
        for origin in gone.chain(moved.then_some(MOVED)) {
            self.stamp(&mut node.stamp, Act::Took(origin));
        }
    }
}

/// Whether it is `{}` or `[]`.
fn is_empty(json: &Json<'_>) -> bool {
    (json.is_object() && json.members().next().is_none()) || (json.is_array() && json.items().is_empty())
}

/// A look-up of where in `list` an element of a later version of it was.
pub fn places<'a>(list: &[Json<'a>]) -> impl Fn(&Json<'a>) -> Option<usize> {
    let as_parsed = list.iter().zip(1..).all(|(item, origin)| item.origin == origin);
    let index: Option<HashMap<u32, usize>> =
        (!as_parsed).then(|| list.iter().enumerate().map(|(at, item)| (item.origin, at)).collect());
    move |item| match &index {
        _ if item.origin == 0 => None,
        Some(index) => index.get(&item.origin).copied(),
        None => Some(item.origin as usize - 1).filter(|at| *at < list.len()),
    }
}
