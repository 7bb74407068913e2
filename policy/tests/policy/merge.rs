//! The strategic merge patch on its own.

use berthd_model::Json;
use berthd_policy::merge;
use serde_json::{Value, json};

use crate::support::yaml;

fn merged(pod: &Value, patch: &Value) -> Result<Value, String> {
    merge::apply(&pod.into(), &patch.into()).map(|pod| pod.to_value()).map_err(|error| error.to_string())
}

/// A container for each letter.
fn containers(names: &str) -> Value {
    json!({"spec": {"containers": names.chars().map(|name| json!({"name": name})).collect::<Value>()}})
}

#[test]
fn merged_lists_are_ordered_as_kubernetes_orders_them() {
    for (pod, patch, expected) in
        [("ABC", "N", "NABC"), ("ABC", "BN", "ABNC"), ("ABC", "NB", "NABC"), ("ABCDE", "DB", "ACDBE")]
    {
        assert_eq!(merged(&containers(pod), &containers(patch)), Ok(containers(expected)));
    }
}

#[test]
fn an_invalid_patch_is_refused_with_the_place_and_the_cause() {
    for (patch, expected) in [
        ("[]", "a patch must be an object"),
        (
            "spec: {containers: [{image: i}]}",
            "spec.containers: element 0 must be an object that has \"name\"",
        ),
        ("spec: {new: {$patch: merge}}", "spec.new: $patch is \"merge\", not \"replace\" or \"delete\""),
        ("spec: {$retainKeys: [a], b: 1}", "spec: \"b\" is set, but $retainKeys does not list it"),
        ("spec: {$setElementOrder/volumes: 1}", "spec.$setElementOrder/volumes: it must be a list"),
    ] {
        assert_eq!(merged(&containers("A"), &yaml(patch)), Err(expected.to_owned()));
    }
}

#[test]
fn untouched_elements_are_shared_and_patched_ones_keep_their_origin() {
    let (pod, patch) = (containers("AB"), containers("NB"));
    let pod = Json::from(&pod);
    let result = merge::apply(&pod, &Json::from(&patch)).unwrap();
    let [old, new] = [&pod, &result].map(|pod| pod.at(&["spec", "containers"]).items());
    assert_eq!(new.iter().map(|container| container.origin).collect::<Vec<_>>(), [0, 1, 2]);
    assert!(new[1].shares(&old[0]));
}
