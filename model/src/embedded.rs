//! Free-form JSON inside a record.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// JSON that a record carries whole, such as a profile's patch. The store's format cannot describe
/// itself, so there it is kept as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Embedded(pub serde_json::Value);

impl Serialize for Embedded {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            self.0.serialize(serializer)
        } else {
            serializer.collect_str(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Embedded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            serde_json::Value::deserialize(deserializer).map(Self)
        } else {
            String::deserialize(deserializer)?.parse().map(Self).map_err(de::Error::custom)
        }
    }
}
