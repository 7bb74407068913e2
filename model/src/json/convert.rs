//! Conversions between the tree and Rust's and serde's types.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use super::{Json, Text, Value};
use crate::{Name, Quantity, StringMap};

impl<'a> From<Text<'a>> for Json<'a> {
    fn from(text: Text<'a>) -> Self {
        Self::new(Value::String(text))
    }
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Cow::Borrowed(text).into()
    }
}

impl<'a> From<&'a String> for Json<'a> {
    fn from(text: &'a String) -> Self {
        text.as_str().into()
    }
}

impl<'a> From<&'a Name> for Json<'a> {
    fn from(text: &'a Name) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Json<'_> {
    fn from(text: String) -> Self {
        Text::Owned(text).into()
    }
}

impl From<Quantity> for Json<'_> {
    fn from(quantity: Quantity) -> Self {
        let mut text = String::with_capacity(16);
        quantity.write(&mut text).expect("writing to a string does not fail");
        text.into()
    }
}

impl From<bool> for Json<'_> {
    fn from(value: bool) -> Self {
        Self::new(Value::Bool(value))
    }
}

impl From<i64> for Json<'_> {
    fn from(value: i64) -> Self {
        Self::new(Value::Number(itoa::Buffer::new().format(value).to_owned().into()))
    }
}

impl<T: Into<Self>> From<Option<T>> for Json<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::ABSENT, Into::into)
    }
}

impl<'a> From<&'a StringMap> for Json<'a> {
    fn from(map: &'a StringMap) -> Self {
        Self::object(map.iter().map(|(key, value)| (key, value.into())))
    }
}

impl<'a> From<&'a serde_json::Value> for Json<'a> {
    fn from(value: &'a serde_json::Value) -> Self {
        use serde_json::Value as Owned;
        match value {
            Owned::Null => Self::NULL,
            Owned::Bool(value) => (*value).into(),
            Owned::Number(number) => Self::new(Value::Number(number.to_string().into())),
            Owned::String(text) => text.into(),
            Owned::Array(items) => {
                Self::array(items.iter().zip(1..).map(|(item, origin)| Self { origin, ..item.into() }))
            }
            Owned::Object(members) => Self::object(members.iter().map(|(key, value)| (key, value.into()))),
        }
    }
}

impl Json<'_> {
    /// A copy that owns its text.
    pub fn to_value(&self) -> serde_json::Value {
        serde_json::to_value(self).expect("keys are strings")
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value() {
            Value::Absent | Value::Null | Value::Raw(_) => serializer.serialize_unit(),
            Value::Bool(value) => serializer.serialize_bool(*value),
            Value::Number(text) => match text.parse::<serde_json::Number>() {
                Ok(integer) if !integer.is_f64() => integer.serialize(serializer),
                // serde_json's own reading can be off in the last digit, which would change the user's value.
                _ => text.parse::<f64>().ok().serialize(serializer),
            },
            Value::String(text) => serializer.serialize_str(text),
            Value::Array(items) => serializer.collect_seq(items.iter()),
            Value::Object(_) => serializer.collect_map(self.members()),
        }
    }
}
