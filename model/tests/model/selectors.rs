//! Label selectors, as objects and as text.

use berthd_model::{Json, Selector, StringMap};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{for_seeds, list, one_in, pick, text};

const KEYS: [&str; 3] = ["app", "tier", "example.com/team"];
const VALUES: [&str; 3] = ["a", "b", ""];

pub fn labels(rng: &mut Rng) -> StringMap {
    KEYS.map(|key| (key, pick(rng, &VALUES))).into_iter().filter(|_| !one_in(rng, 4)).collect()
}

/// A valid selector, which may be empty or absent.
pub fn selector(rng: &mut Rng) -> Value {
    let expression = |rng: &mut Rng| {
        let operator = pick(rng, &["In", "NotIn", "Exists", "DoesNotExist"]);
        let values = operator.ends_with("In").then(|| [pick(rng, &VALUES), pick(rng, &VALUES)]);
        json!({"key": pick(rng, &KEYS), "operator": operator, "values": values})
    };
    let selector = json!({
        "matchLabels": rng.bool().then(|| json!({pick(rng, &KEYS): pick(rng, &VALUES)})),
        "matchExpressions": Vec::from_iter((0..rng.u32(..3)).map(|_| expression(rng))),
    });
    if one_in(rng, 6) { Value::Null } else { selector }
}

/// Whether a valid selector matches, by the definition of each operator.
pub fn scan_matches(selector: &Value, labels: &StringMap) -> bool {
    let label = |key: &str| labels.iter().find(|(name, _)| *name == key).map(|(_, value)| value);
    let holds = |expression: &Value| {
        let label = label(text(&expression["key"]));
        let listed = list(&expression["values"]).iter().any(|value| value.as_str() == label);
        match text(&expression["operator"]) {
            "In" => listed,
            "NotIn" => !listed,
            "Exists" => label.is_some(),
            _ => label.is_none(),
        }
    };
    selector["matchLabels"].as_object().into_iter().flatten().all(|(key, value)| label(key) == value.as_str())
        && list(&selector["matchExpressions"]).iter().all(holds)
}

fn read(selector: &Value) -> Selector {
    Selector::read(&selector.into()).unwrap()
}

#[test]
fn a_selector_matches_by_its_operators_and_survives_its_text_form() {
    for_seeds(1000, |rng| {
        let (written, labels) = (selector(rng), labels(rng));
        let (selector, expected) = (read(&written), scan_matches(&written, &labels));
        assert_eq!(selector.matches(&labels), expected, "{written} on {labels:?}");
        assert_eq!(selector.matches(&Json::from(&labels)), expected, "{written} on {labels:?}");
        assert_eq!(selector.to_string().parse(), Ok(selector));
    });
}

#[test]
fn an_invalid_selector_matches_nothing_and_says_why() {
    let long = "x".repeat(64);
    for (key, operator, values, cause) in [
        ("app", "Gt", vec!["1"], "\"Gt\" is not In"),
        ("app", "NotIn", vec![], "needs values"),
        ("app", "DoesNotExist", vec!["a"], "takes no values"),
        ("", "DoesNotExist", vec![], "label key"),
        ("Example.com/app", "DoesNotExist", vec![], "label key"),
        ("a/b/c", "DoesNotExist", vec![], "label key"),
        ("app", "NotIn", vec!["-a"], "label value"),
        ("app", "NotIn", vec![&long], "label value"),
    ] {
        let selector =
            read(&json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]}));
        assert!(!selector.matches(&StringMap::default()), "{selector:?}");
        assert!(selector.invalid.as_ref().is_some_and(|why| why.contains(cause)), "{selector:?}");
    }
}

#[test]
fn the_syntax_of_match_labels_is_checked_only_beside_expressions() {
    let mut selector = json!({"matchLabels": {"a b": "c"}});
    assert!(read(&selector).matches(&StringMap::from_iter([("a b", "c")])));
    selector["matchExpressions"] = json!([{"key": "app", "operator": "DoesNotExist"}]);
    assert!(read(&selector).invalid.is_some());
}

#[test]
fn the_text_form_is_that_of_kubectl() {
    let selector: Selector = " a == b, c != d,e in ( f , g ),h notin(i,j), k, !l".parse().unwrap();
    assert_eq!(selector.to_string(), "a=b,c!=d,e in (f,g),h notin (i,j),k,!l");
    for bad in ["a,,b", "a in (b", "a within (b)", "a=b=c", "a b", "=b", "!"] {
        let error = bad.parse::<Selector>().unwrap_err();
        assert!(error.starts_with("in the selector term"), "{bad}: {error}");
    }
}
