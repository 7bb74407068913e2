//! The JSON parser reads what serde_json reads, and the patch between any two objects is right.
#![no_main]

use berthd_model::Json;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for line in text.lines() {
        // Converting builds the subtrees that the parser only skipped.
        let ours = Json::parse(line).map(|json| json.to_value());
        match serde_json::from_str::<Value>(line) {
            Ok(theirs) => assert_eq!(ours, Ok(theirs)),
            // It also refuses huge numbers and lone surrogates, which are JSON; skipping checks the syntax alone.
            Err(_) => {
                assert!(ours.is_err() || serde_json::from_str::<&serde_json::value::RawValue>(line).is_ok())
            }
        }
    }
    // A patch adds two levels to its values, and serde_json stops at 128.
    if let Some([old, new]) =
        berthd_fuzz::two_objects(text).filter(|_| text.matches(['[', '{']).count() < 120)
    {
        berthd_fuzz::check_patch(&Json::parse(&old).unwrap(), &Json::parse(&new).unwrap());
    }
});
