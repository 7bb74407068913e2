//! The object under review, as policies edit it.
//!
//! A setter ignores an equal value, creates what is missing on the way, and stamps what it changes with
//! the rule that is running. The patch and every explanation are derived at the end by comparing the
//! result with the original, so edits that cancel vanish and untouched subtrees are never visited.

mod diff;
mod path;
mod pen;

use berthd_model::Json;
use smallvec::SmallVec;

pub use diff::Edit;
pub use path::Path;

use crate::Rule;
use path::Step;
use pen::Pen;

/// Who made a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Author<'a> {
    pub rule: Rule,
    /// The object that asked for it, such as a profile.
    pub source: Option<&'a str>,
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
        let mut restarted = Self { original: self.root.clone(), ..self.clone() };
        restarted.pen.keep_opened();
        restarted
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
            self.pen.edit(&mut self.root, path.steps(), |pen, node| pen.overwrite(node, value));
        }
    }

    /// Runs `edit` on the value at `path` as if it were the whole document, so that the way there is gone
    /// once and not for each read and write.
    pub fn within<R>(&mut self, path: Path<'a>, edit: impl FnOnce(&mut Self) -> R) -> R {
        let (part, edits) = (self.get(path).clone(), self.pen.edits);
        let whole = std::mem::replace(&mut self.root, part);
        let result = edit(self);
        let part = std::mem::replace(&mut self.root, whole);
        if self.pen.edits != edits {
            self.pen.edit(&mut self.root, path.steps(), |_, node| *node = part);
        }
        result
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
        let changes: SmallVec<(&str, Json<'a>), 4> = {
            let old = self.get(map).finder();
            let entries = entries.into_iter().map(|(key, value)| (key, value.into()));
            entries.filter(|(key, value)| old(key) != value).collect()
        };
        if changes.is_empty() {
            return;
        }
        // Each write searches the object, which is the faster way only for a few.
        if changes.len() <= 8 {
            self.pen.edit(&mut self.root, map.steps(), |pen, map| {
                for (key, value) in changes {
                    pen.edit(map, &[Step::Key(key)], |pen, member| pen.overwrite(member, value));
                }
            });
        } else {
            let changes = Json::object(changes);
            let changed = changes.finder();
            let kept = self.get(map).members().filter(|(key, _)| changed(key).is_absent());
            let merged = kept.chain(changes.members()).map(|(key, value)| (key.clone(), value.clone()));
            self.set(map, Json::object(merged));
        }
    }

    /// Removes a member or an element, and any container that was only created to hold it.
    pub fn remove(&mut self, path: Path<'a>) {
        self.set(path, Json::ABSENT);
    }

    /// Inserts an element before `index`, or at the end if the list is shorter.
    pub fn insert(&mut self, list: Path<'a>, index: usize, value: impl Into<Json<'a>>) {
        self.pen.edit(&mut self.root, list.steps(), |pen, list| pen.insert(list, index, value.into()));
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
            self.pen.edit(&mut self.root, list.steps(), |pen, list| pen.retain(list, keep));
        }
    }
}
