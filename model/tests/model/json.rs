//! The parser takes what serde_json takes and reads it alike, whether or not a subtree stays raw.

use berthd_model::Json;
use berthd_model::json::MAX_DEPTH;
use fastrand::Rng;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::support::{for_seeds, pick};

/// The last two stay raw.
const KEYS: [&str; 7] = ["a", "b", "", "é\\n", "\\u0061", "managedFields", "env"];
const PIECES: [&str; 14] = [
    "x",
    "a longer run of text",
    " ",
    "!#",
    "é",
    "😀",
    "\x7f",
    "\\\"",
    "\\\\",
    "\\/",
    "\\b\\f\\n\\r\\t",
    "\\u00e9",
    "\\u0000",
    "\\uD83D\\ude00",
];
const SCALARS: [&str; 10] = ["null", "true", "false", "0", "-0", "-12", "1.50", "2e3", "1.5E-2", "7"];

fn generated(rng: &mut Rng, depth: u32) -> String {
    let mut some = |one: &dyn Fn(&mut Rng) -> String| Vec::from_iter((0..rng.u32(..5)).map(|_| one(rng)));
    let text = match depth.checked_sub(1).map(|below| (below, below % 3)) {
        Some((below, 0)) => format!("[{}]", some(&|rng| element(rng, below)).join(",")),
        Some((below, _)) => {
            format!(
                "{{{}}}",
                some(&|rng| format!("\"{}\":{}", pick(rng, &KEYS), element(rng, below))).join(",")
            )
        }
        None => format!("\"{}\"", some(&|rng| pick(rng, &PIECES).to_owned()).concat()),
    };
    format!("{}{text}{}", pick(rng, &["", "", " ", "\r\n\t"]), pick(rng, &["", "", "\n"]))
}

fn element(rng: &mut Rng, most: u32) -> String {
    let depth = rng.u32(..=most);
    if rng.u32(..4) == 0 { pick(rng, &SCALARS).to_owned() } else { generated(rng, depth) }
}

fn mutated(rng: &mut Rng, text: &str) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    let at = rng.usize(..characters.len());
    let stray = rng.choice("{}[]\",:\\u-+.e01t \n\0\x1fé".chars().collect::<Vec<_>>()).unwrap();
    match rng.u32(..7) {
        0 => characters.truncate(at),
        1 | 2 => drop(characters.remove(at)),
        3 | 4 => characters.insert(at, stray),
        _ => characters[at] = stray,
    }
    characters.into_iter().collect()
}

fn assert_agrees(text: &str) {
    let ours = Json::parse(text);
    // Skipping checks the grammar alone: it lets half a surrogate pair and 1e999 through, as we do.
    assert_eq!(ours.is_ok(), serde_json::from_str::<IgnoredAny>(text).is_ok(), "{text:?}: {ours:?}");
    let Ok(ours) = ours else { return };
    let printed = ours.to_string();
    serde_json::from_str::<IgnoredAny>(&printed).unwrap();
    if let Ok(theirs) = text.parse::<Value>() {
        let printed: Value = printed.parse().unwrap();
        assert_eq!((&ours.to_value(), &printed), (&theirs, &theirs), "{text:?}");
        for (key, member) in theirs.as_object().into_iter().flatten() {
            assert_eq!(ours.get(key).to_value(), *member, "{key:?} in {text:?}");
        }
    }
}

#[test]
fn generated_and_damaged_texts_read_as_in_serde_json() {
    for_seeds(600, |rng| {
        let value = generated(rng, 5);
        for text in [format!(r#"{{"volumes":[{value}]}}"#), value] {
            assert!(Json::parse(&text).is_ok(), "{text:?}");
            assert_agrees(&text);
            (0..8).for_each(|_| assert_agrees(&mutated(rng, &text)));
        }
    });
}

#[test]
fn any_character_at_any_place_in_a_string_reads_as_in_serde_json() {
    for character in ('\0'..='\u{a2}').chain(['\u{71c}', '😀']) {
        for place in 0..10 {
            assert_agrees(&format!("\"{}{character}{}\"", "x".repeat(place), "n".repeat(9 - place)));
        }
    }
}

#[test]
fn numbers_are_printed_with_their_value() {
    let text = "[18446744073709551615,-9223372036854775808,184467440737.95514,2.638344616030823e-256]";
    assert_eq!(Json::parse(text).unwrap().to_string(), text);
}

#[test]
fn half_a_surrogate_pair_reads_as_the_replacement_character() {
    assert_eq!(Json::parse(r#""\ud83d\u0041\ude00""#).unwrap().str(), "\u{fffd}A\u{fffd}");
}

#[test]
fn nesting_is_limited_in_built_and_raw_subtrees_alike() {
    for key in ["spec", "managedFields"] {
        for (open, close) in [("[", "]"), (r#"{"a":"#, "}")] {
            let nested = |depth: usize| {
                format!(r#"{{"{key}":{}0{}}}"#, open.repeat(depth - 1), close.repeat(depth - 1))
            };
            let deepest = nested(MAX_DEPTH);
            assert_eq!(Json::parse(&deepest).unwrap().to_string(), deepest);
            for depth in [MAX_DEPTH + 1, 1_000_000] {
                assert_eq!(
                    Json::parse(&nested(depth)).unwrap_err().cause,
                    "nested more than 128 levels deep"
                );
            }
        }
    }
}

#[test]
fn an_error_gives_the_cause_and_the_place() {
    for (text, error) in [
        ("", "the JSON ends early at line 1, column 1"),
        ("{\"a\": \"b", "the JSON ends early at line 1, column 9"),
        ("{\n  \"a\": 1\n  \"b\": 2}", "expected ',' or a closing bracket at line 3, column 3"),
        ("{\"env\": [\n  {\"a\" 1}]}", "expected ':' at line 2, column 8"),
        ("{\"a\": 1,}", "expected a key in double quotes at line 1, column 9"),
        ("[1, nul]", "expected a JSON value at line 1, column 5"),
        ("[1.]", "invalid number at line 1, column 4"),
        ("\"a\\qb\"", "invalid escape in a string at line 1, column 3"),
        ("\"a\tb\"", "control character in a string at line 1, column 3"),
        ("{} {}", "text after the JSON value at line 1, column 4"),
    ] {
        assert_eq!(Json::parse(text).unwrap_err().to_string(), error, "{text:?}");
    }
}

#[test]
fn equality_ignores_the_order_of_members_and_how_a_string_is_spelled() {
    let parse = |text| Json::parse(text).unwrap();
    let original = parse(r#"{"a": "é", "env": [{"x": 1, "y": null}]}"#);
    assert_eq!(original, parse(r#"{"env": [{"y": null, "x": 1}], "a": "\u00e9"}"#));
    assert_ne!(original, parse(r#"{"a": "é", "env": [{"x": 1}]}"#));
    assert_ne!(original, parse(r#"{"a": "é", "env": [{"x": 1, "y": null}], "b": 0}"#));
}

#[test]
fn an_edit_does_not_show_in_an_earlier_clone() {
    let text = r#"{"spec":{"env":[{"name":"A"}]}}"#;
    let original = Json::parse(text).unwrap();
    let mut edited = original.clone();
    *edited.slot("spec").slot("env").items_mut()[0].slot("name") = "B".into();
    assert_eq!((original.to_string(), edited.to_string()), (text.to_owned(), text.replace('A', "B")));
}
