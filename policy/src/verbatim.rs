//! Settings that are pieces of a pod's spec, and go into objects as they were written.
//!
//! The API server drops a field that it does not know from a webhook's patch, so a misspelt
//! `readOnlyRootFilesystem` would silently do nothing. Yet a field that berthd does not know may be one of a
//! later Kubernetes. So a name is refused only when it is a near miss of one that belongs in its place.

use berthd_model::{Json, ResourceList};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde_json::{Error, Value};

use crate::ConfigError;

/// Checks that the setting `key` is a `T`, which is a type of the Kubernetes API.
pub(crate) fn check<T: DeserializeOwned>(key: &str, value: &Value) -> Result<(), ConfigError> {
    match serde_path_to_error::deserialize::<_, T>(Proofreader(value)) {
        Ok(_) => Ok(()),
        Err(error) => Err(ConfigError {
            key: match error.path().iter().len() {
                0 => key.to_owned(),
                _ => format!("{key}.{}", error.path()),
            },
            reason: error.inner().to_string(),
        }),
    }
}

/// Checks the two halves of the setting `key`, which is a container's `resources`.
pub(crate) fn check_resources(key: &str, requests: &Value, limits: &Value) -> Result<(), ConfigError> {
    let limits = quantities(&format!("{key}.limits"), limits)?;
    for (name, request) in quantities(&format!("{key}.requests"), requests)?.iter() {
        let limit = limits.get(name).unwrap_or(request);
        let reason = format_args!("{request} is above the limit of {limit}");
        ConfigError::unless(request <= limit, format_args!("{key}.requests.{name}"), reason)?;
    }
    Ok(())
}

fn quantities(key: &str, value: &Value) -> Result<ResourceList, ConfigError> {
    let json = Json::from(value);
    let list = json.resource_list().map_err(|misread| {
        let error = misread.within(&json);
        ConfigError { key: format!("{key}.{}", error.path).trim_end_matches('.').into(), reason: error.cause }
    })?;
    for (name, quantity) in list.iter() {
        ConfigError::unless(!quantity.is_negative(), format_args!("{key}.{name}"), "must not be negative")?;
    }
    Ok(list)
}

fn is_near(name: &str, field: &str) -> bool {
    let slips = if field.len() < 8 { 1 } else { 2 };
    strsim::osa_distance(&name.to_lowercase(), &field.to_lowercase()) <= slips
}

/// Feeds a value to a type, which tells it the field names to expect at each level.
struct Proofreader<'v>(&'v Value);

impl<'de> Deserializer<'de> for Proofreader<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Object(members) => visitor
                .visit_map(MapDeserializer::new(members.iter().map(|(key, value)| (&**key, Self(value))))),
            Value::Array(items) => visitor.visit_seq(SeqDeserializer::new(items.iter().map(Self))),
            scalar => scalar.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let names = self.0.as_object().into_iter().flat_map(|members| members.keys());
        for name in names.filter(|name| !fields.contains(&name.as_str())) {
            if let Some(field) = fields.iter().find(|field| is_near(name, field)) {
                return Err(Error::custom(format_args!("unknown field {name:?}; did you mean {field:?}?")));
            }
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Error> for Proofreader<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
