//! What the document and merge targets share.

use berthd_model::Json;
use berthd_policy::document::{Document, Path};
use berthd_policy::policies::colocation::rules::PATCH;
use serde_json::Value;

/// Two lines of JSON, each written again as an API server would: without repeated keys.
pub fn two_objects(text: &str) -> Option<[String; 2]> {
    let normal =
        |line: &str| serde_json::from_str(line).ok().filter(Value::is_object).map(|value| value.to_string());
    let (first, second) = text.split_once('\n')?;
    Some([normal(first)?, normal(second)?])
}

/// Checks that the JSON Patch for overwriting `old` with `new` gives `new`, and has an author.
pub fn check_patch<'a>(old: &Json<'a>, new: &Json<'a>) {
    let mut doc = Document::new(old);
    doc.by(PATCH).set(Path::ROOT, new.clone());
    let (patch, changes) = doc.patch();
    assert_eq!(patch.is_empty(), old == new);
    let mut patched = old.to_value();
    if !patch.is_empty() {
        let operations: json_patch::Patch = serde_json::from_slice(&patch).unwrap();
        json_patch::patch(&mut patched, &operations).unwrap();
        assert!(changes.len() >= operations.len());
    }
    assert_eq!(patched, new.to_value());
}
