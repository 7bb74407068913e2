//! A JSON tree that borrows from its text, parsed in one pass.
//!
//! It is the one reader behind watch events, manifests and admission reviews. Subtrees that berthd
//! seldom reads are checked but stay text until someone asks. Clones share structure, so a copy taken
//! before an edit costs nothing and comparing it afterwards skips whatever was not touched.

mod convert;
mod parse;
mod read;
mod scan;
mod write;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

pub use parse::SyntaxError;
pub use read::{Misread, ReadError};
pub use scan::{MAX_DEPTH, MAX_VALUES};
pub use write::write_string;

/// A key or string, borrowed unless it had to be built.
pub type Text<'a> = Cow<'a, str>;

/// One value of the tree.
#[derive(Clone, Debug, Default)]
pub struct Json<'a> {
    value: Value<'a>,
    /// For an editor: which edit wrote this node, 0 if none did. Equality ignores it.
    pub stamp: u32,
    /// For an editor: a list element's identity: its position as read, from 1, or 0 if it has none yet. Equality ignores it.
    pub origin: u32,
}

/// What a [`Json`] holds.
#[derive(Clone, Debug, Default)]
pub enum Value<'a> {
    /// No value: what a missing key reads as, and what a removed member leaves behind.
    #[default]
    Absent,
    Null,
    Bool(bool),
    /// As written, so that no digit is lost.
    Number(Text<'a>),
    String(Text<'a>),
    Array(Rc<Vec<Json<'a>>>),
    Object(Rc<Vec<(Text<'a>, Json<'a>)>>),
    /// Not built yet. [`Json::value`] never returns this.
    Raw(Rc<Raw<'a>>),
}

/// Valid JSON text, and its tree once someone has needed it.
#[derive(Debug)]
pub struct Raw<'a> {
    text: &'a str,
    built: OnceCell<Value<'a>>,
}

/// Objects up to this size are searched member by member.
const SMALL_OBJECT: usize = 32;

impl<'a> Json<'a> {
    pub const ABSENT: Self = Self::new(Value::Absent);
    pub const NULL: Self = Self::new(Value::Null);

    const fn new(value: Value<'a>) -> Self {
        Self { value, stamp: 0, origin: 0 }
    }

    /// A reference to no value.
    pub fn absent<'r>() -> &'r Self {
        const { &Self::ABSENT }
    }

    pub fn object<K: Into<Text<'a>>>(members: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::new(Value::Object(Rc::new(
            members.into_iter().map(|(key, value)| (key.into(), value)).collect(),
        )))
    }

    pub fn array<V: Into<Self>>(items: impl IntoIterator<Item = V>) -> Self {
        Self::new(Value::Array(Rc::new(items.into_iter().map(Into::into).collect())))
    }

    #[inline]
    pub fn value(&self) -> &Value<'a> {
        match &self.value {
            Value::Raw(raw) => raw.built.get_or_init(|| parse::build(raw.text)),
            value => value,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.value, Value::Absent)
    }

    /// Neither absent nor null, which Kubernetes treats alike.
    pub fn exists(&self) -> bool {
        !matches!(self.value, Value::Absent | Value::Null)
    }

    pub fn is_object(&self) -> bool {
        matches!(self.value(), Value::Object(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.value(), Value::Array(_))
    }

    /// The member `key`; absent if there is none or this is no object.
    #[inline]
    pub fn get(&self, key: &str) -> &Self {
        self.slots().iter().rfind(|(name, _)| same_key(name, key)).map_or(Self::absent(), |(_, value)| value)
    }

    /// [`Self::get`], level by level.
    pub fn at(&self, path: &[&str]) -> &Self {
        path.iter().fold(self, |json, key| json.get(key))
    }

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        match self.value() {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// The string, or the empty one for anything else.
    #[inline]
    pub fn str(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.value {
            Value::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match &self.value {
            Value::Number(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// The elements; none if this is no list.
    #[inline]
    pub fn items(&self) -> &[Self] {
        match self.value() {
            Value::Array(items) => items,
            _ => &[],
        }
    }

    /// The members in order; none if this is no object.
    pub fn members(&self) -> impl Iterator<Item = (&Text<'a>, &Self)> + Clone {
        self.slots().iter().filter(|(_, value)| !value.is_absent()).map(|(key, value)| (key, value))
    }

    /// The members, with the absent ones that removals left in place.
    #[inline]
    pub fn slots(&self) -> &[(Text<'a>, Self)] {
        match self.value() {
            Value::Object(members) => members,
            _ => &[],
        }
    }

    /// The members to write to. Anything but an object becomes an empty one first.
    #[inline]
    pub fn slots_mut(&mut self) -> &mut Vec<(Text<'a>, Self)> {
        #[inline(never)]
        fn copy<'a>(members: &[(Text<'a>, Json<'a>)]) -> Value<'a> {
            // Most copies are made to add a member or two.
            let mut copy = Vec::with_capacity(members.len() + 4);
            copy.extend_from_slice(members);
            Value::Object(Rc::new(copy))
        }
        if !matches!(&self.value, Value::Object(members) if Rc::strong_count(members) == 1) {
            self.value = copy(self.slots());
        }
        let Value::Object(members) = &mut self.value else { unreachable!("just made an object") };
        Rc::make_mut(members)
    }

    /// The elements to write to. Anything but a list becomes an empty one first.
    pub fn items_mut(&mut self) -> &mut Vec<Self> {
        if !matches!(self.value, Value::Array(_)) {
            self.value = Value::Array(Rc::new(self.items().to_vec()));
        }
        let Value::Array(items) = &mut self.value else { unreachable!("just made a list") };
        Rc::make_mut(items)
    }

    /// The member `key` to write to, added as absent if it is missing.
    pub fn slot(&mut self, key: impl Into<Text<'a>>) -> &mut Self {
        let key = key.into();
        let members = self.slots_mut();
        let index = members.iter().rposition(|(name, _)| same_key(name, &key)).unwrap_or_else(|| {
            members.push((key, Self::ABSENT));
            members.len() - 1
        });
        &mut members[index].1
    }

    /// A look-up of members that stays cheap when it is called for every key of a large object.
    pub fn finder<'s>(&'s self) -> impl Fn(&str) -> &'s Self {
        let index: Option<foldhash::HashMap<&str, &Self>> = (self.slots().len() > SMALL_OBJECT)
            .then(|| self.slots().iter().map(|(key, value)| (&**key, value)).collect());
        move |key| match &index {
            Some(index) => index.get(key).copied().unwrap_or(Self::absent()),
            None => self.get(key),
        }
    }

    /// Whether both are the same shared subtree, which proves them equal in constant time.
    #[inline]
    pub fn shares(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Value::Object(a), Value::Object(b)) => Rc::ptr_eq(a, b),
            (Value::Array(a), Value::Array(b)) => Rc::ptr_eq(a, b),
            (Value::Raw(a), Value::Raw(b)) => Rc::ptr_eq(a, b),
            (Value::String(a), Value::String(b)) | (Value::Number(a), Value::Number(b)) => {
                std::ptr::eq(&**a, &**b)
            }
            _ => false,
        }
    }

    fn same_value(&self, other: &Self) -> bool {
        match (self.value(), other.value()) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Number(a), Value::Number(b)) | (Value::String(a), Value::String(b)) => a == b,
            (Value::Array(a), Value::Array(b)) => a == b,
            (Value::Object(_), Value::Object(_)) => self.same_members(other),
            _ => false,
        }
    }

    fn same_members(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.slots(), other.slots());
        let mut aligned = 0;
        for ((_, a), (_, b)) in ours.iter().zip(theirs).take_while(|((a, _), (b, _))| same_key(a, b)) {
            if a != b {
                return false;
            }
            aligned += 1;
        }
        let within = |rest: &[(Text<'a>, Self)], whole: &Self| {
            rest.is_empty() || {
                let find = whole.finder();
                rest.iter().all(|(key, value)| find(key) == value)
            }
        };
        within(&ours[aligned..], other) && within(&theirs[aligned..], self)
    }
}

/// `a == b`. Keys are short and compared all the time, and a call to `memcmp` costs more than this does.
#[inline(always)]
pub fn same_key(a: &str, b: &str) -> bool {
    fn ends<const N: usize>(text: &str) -> Option<(&[u8; N], &[u8; N])> {
        text.as_bytes().first_chunk().zip(text.as_bytes().last_chunk())
    }
    match a.len() {
        length if length != b.len() => false,
        2..=3 => ends::<2>(a) == ends::<2>(b),
        4..=8 => ends::<4>(a) == ends::<4>(b),
        9..=16 => ends::<8>(a) == ends::<8>(b),
        17..=32 => ends::<16>(a) == ends::<16>(b),
        _ => a == b,
    }
}

/// Equality as JSON: the order of members does not matter.
impl PartialEq for Json<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        if self.is_absent() || other.is_absent() {
            return self.is_absent() == other.is_absent();
        }
        self.shares(other) || self.same_value(other)
    }
}

/// Builds an object: `object! { "key": "zone", "values": Json::array(zones) }`.
#[macro_export]
macro_rules! object {
    ($($key:tt : $value:expr),+ $(,)?) => {
        $crate::Json::object([$(($key, $crate::Json::from($value))),+])
    };
}
