//! Tree to text. Numbers and raw subtrees go out exactly as they came in.

use std::fmt;

use super::scan::{is_plain, split_at_special};
use super::{Json, Value};

impl Json<'_> {
    /// Appends this as JSON, with no white space of its own.
    pub fn write(&self, out: &mut String) {
        match &self.value {
            Value::Absent | Value::Null => out.push_str("null"),
            Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Value::Number(text) => out.push_str(text),
            Value::String(text) => write_string(text, out),
            Value::Raw(raw) => out.push_str(raw.text),
            Value::Array(items) => {
                out.push('[');
                for (at, item) in items.iter().enumerate() {
                    if at > 0 {
                        out.push(',');
                    }
                    item.write(out);
                }
                out.push(']');
            }
            Value::Object(_) => {
                out.push('{');
                for (at, (key, value)) in self.members().enumerate() {
                    if at > 0 {
                        out.push(',');
                    }
                    write_string(key, out);
                    out.push(':');
                    value.write(out);
                }
                out.push('}');
            }
        }
    }
}

/// Appends `text` as a JSON string.
pub fn write_string(text: &str, out: &mut String) {
    out.push('"');
    if is_plain(text) {
        out.push_str(text)
    } else {
        write_escaped(text, out)
    }
    out.push('"');
}

fn write_escaped(mut text: &str, out: &mut String) {
    loop {
        let (plain, rest) = split_at_special(text);
        out.push_str(plain);
        match rest.bytes().next() {
            None => return,
            Some(b'"') => out.push_str("\\\""),
            Some(b'\\') => out.push_str("\\\\"),
            Some(control) => out.push_str(&format!("\\u{control:04x}")),
        }
        text = &rest[1..];
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text);
        formatter.write_str(&text)
    }
}
