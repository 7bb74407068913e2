//! Strict reading: an absent or null value is the type's zero, as in Kubernetes, and a value of
//! another type is an error that says where it is.

use super::{Json, Value};
use crate::{Name, Quantity, ResourceList, StringMap, Time};

/// A value of the wrong type. It remembers the node and not its path, so that reading a sound object
/// spends nothing on paths; [`Misread::within`] finds the path afterwards.
#[derive(Clone, Debug)]
pub struct Misread {
    node: usize,
    cause: String,
}

/// A field that cannot be read, by its path.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}{}{cause}", if path.is_empty() { "" } else { ": " })]
pub struct ReadError {
    pub path: String,
    pub cause: String,
}

impl Misread {
    /// Names the field by its path from `root`.
    pub fn within(self, root: &Json<'_>) -> ReadError {
        let path = root.path_to(self.node).unwrap_or_default();
        ReadError { path: path.trim_start_matches('.').to_owned(), cause: self.cause }
    }
}

impl<'a> Json<'a> {
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn path_to(&self, node: usize) -> Option<String> {
        if self.address() == node {
            return Some(String::new());
        }
        // No node lies in a subtree that was never built.
        if matches!(&self.value, Value::Raw(raw) if raw.built.get().is_none()) {
            return None;
        }
        let in_members =
            self.members().find_map(|(key, value)| Some(format!(".{key}{}", value.path_to(node)?)));
        let mut items = self.items().iter().enumerate();
        in_members
            .or_else(|| items.find_map(|(index, item)| Some(format!("[{index}]{}", item.path_to(node)?))))
    }

    /// The error that this value is not `what`.
    #[cold]
    pub fn expected(&self, what: &str) -> Misread {
        let found = match self.value() {
            Value::Object(_) => "an object".to_owned(),
            Value::Array(_) => "a list".to_owned(),
            Value::Absent => "nothing".to_owned(),
            _ => self.to_string().chars().take(80).collect(),
        };
        self.fault(format!("expected {what}, found {found}"))
    }

    /// An error about this value.
    #[cold]
    pub fn fault(&self, cause: impl Into<String>) -> Misread {
        Misread { node: self.address(), cause: cause.into() }
    }

    fn read<'s, T>(
        &'s self,
        what: &str,
        read: impl FnOnce(&'s Self) -> Option<T>,
    ) -> Result<Option<T>, Misread> {
        if self.exists() { read(self).map(Some).ok_or_else(|| self.expected(what)) } else { Ok(None) }
    }

    /// This value, if it is an object or missing.
    pub fn map(&self) -> Result<&Self, Misread> {
        self.read("an object", |json| json.is_object().then_some(())).map(|_| self)
    }

    pub fn field(&self, key: &str) -> Result<&Self, Misread> {
        Ok(self.map()?.get(key))
    }

    /// [`Self::field`], level by level.
    pub fn dig(&self, path: &[&str]) -> Result<&Self, Misread> {
        path.iter().try_fold(self, |json, key| json.field(key))
    }

    pub fn list(&self) -> Result<&[Self], Misread> {
        Ok(self.read("a list", |json| json.is_array().then(|| json.items()))?.unwrap_or_default())
    }

    pub fn text(&self) -> Result<&str, Misread> {
        Ok(self.read("a string", Self::as_str)?.unwrap_or_default())
    }

    pub fn name(&self) -> Result<Name, Misread> {
        self.text().map(Name::new)
    }

    pub fn flag(&self) -> Result<bool, Misread> {
        Ok(self.read("true or false", Self::as_bool)?.unwrap_or_default())
    }

    pub fn integer(&self) -> Result<Option<i64>, Misread> {
        self.read("an integer", Self::as_i64)
    }

    pub fn time(&self) -> Result<Option<Time>, Misread> {
        self.read("a time such as 2027-01-04T12:00:00Z", |json| json.as_str()?.parse().ok())
    }

    /// A quantity, written as a string or a number.
    pub fn quantity(&self) -> Result<Quantity, Misread> {
        let parse = |json: &Self| match json.value() {
            Value::String(text) | Value::Number(text) => text.parse().ok(),
            _ => None,
        };
        Ok(self.read("a quantity such as 500m or 2Gi", parse)?.unwrap_or_default())
    }

    pub fn resource_list(&self) -> Result<ResourceList, Misread> {
        self.map()?.members().map(|(name, value)| Ok((Name::new(name), value.quantity()?))).collect()
    }

    pub fn string_map(&self) -> Result<StringMap, Misread> {
        self.string_map_of(|_| true)
    }

    /// The entries of a map of strings whose keys are `wanted`.
    pub fn string_map_of(&self, wanted: impl Fn(&str) -> bool) -> Result<StringMap, Misread> {
        self.map()?
            .members()
            .filter(|(key, _)| wanted(key))
            .map(|(key, value)| Ok((&**key, value.text()?)))
            .collect()
    }
}
