//! What becomes of an object that cannot be read, in whole or in part.

use berthd_model::records::keys;
use berthd_model::{Change, Entry, Key, Kind, Settings, State};
use serde_json::{Value, json};

use crate::support::{START, change};

/// An object with `value` at `path`, written as errors write it.
fn object_with(path: &str, value: Value) -> Value {
    let mut object = json!({"metadata": {"name": "x"}});
    let place = path.split('.').fold(&mut object, |place, step| match step.strip_suffix("[1]") {
        Some(key) => {
            place[key] = json!([{}, {}]);
            &mut place[key][1]
        }
        None => &mut place[step],
    });
    *place = value;
    object
}

fn entry(kind: Kind, object: &Value) -> Entry {
    change(kind, object, &Settings::default()).entry.unwrap()
}

#[test]
fn an_unreadable_object_names_the_field_and_what_it_holds() {
    let quantity = "a quantity such as 500m or 2Gi";
    let time = "a time such as 2027-01-04T12:00:00Z";
    for (kind, path, value, expected) in [
        (Kind::Pod, "spec.containers[1].resources.requests.cpu", json!("lots"), quantity),
        (Kind::Pod, "metadata.deletionTimestamp", json!("soon"), time),
        (Kind::Pod, "spec.initContainers", json!("none"), "a list"),
        (Kind::Pod, "metadata.labels.app", json!(7), "a string"),
        (Kind::Pod, "spec", json!(true), "an object"),
        (Kind::Node, "status.allocatable.memory", json!("1 Gi"), quantity),
        (Kind::Node, "spec.unschedulable", json!("yes"), "true or false"),
        (Kind::Namespace, "metadata.annotations.owner", json!(false), "a string"),
        (Kind::Profile, "spec.selector.matchExpressions[1].values", json!("a"), "a list"),
        (Kind::PriorityClass, "value", json!(1.5), "an integer"),
        (Kind::Hpa, "spec.maxReplicas", json!("3"), "an integer"),
        (Kind::Hvpa, "spec.hpa.deploy", json!(1), "true or false"),
        (Kind::HostedControlPlane, "spec.tolerations[1]", json!("all"), "an object"),
        (Kind::Quota, "metadata.creationTimestamp", json!("today"), time),
        (Kind::QuotaProfile, "spec.nodeSelector.matchLabels", json!("a=b"), "an object"),
    ] {
        let reason = format!("{path}: expected {expected}, found {value}");
        assert_eq!(entry(kind, &object_with(path, value)), Entry::Unreadable(reason));
    }
}

#[test]
fn an_object_without_a_name_is_an_error() {
    let error = |object: Value| Change::read(Kind::Pod, &(&object).into(), &Settings::default()).unwrap_err();
    assert_eq!(error(json!({})).to_string(), "metadata.name: missing");
    assert_eq!(
        error(json!({"metadata": {"name": 7}})).to_string(),
        "metadata.name: expected a string, found 7"
    );
}

#[test]
fn a_quota_is_kept_without_its_unreadable_parts() {
    let quota = json!({
        "metadata": {"name": "x", "annotations": {keys::NAMESPACES: r#"["a", 7]"#}},
        "spec": {"max": {"cpu": "lots", "memory": "1Gi"}},
    });
    let Entry::Record(record) = entry(Kind::Quota, &quota) else { panic!("the quota is unreadable") };
    assert_eq!(json!(record.item())["max"], json!({"memory": "1Gi"}));
    assert_eq!(
        record.flaws(),
        [
            r#"spec.max.cpu: expected a quantity such as 500m or 2Gi, found "lots""#.to_owned(),
            format!("annotation {} is unreadable: [1]: expected a string, found 7", keys::NAMESPACES),
        ]
    );
}

#[test]
fn a_pod_that_turns_unreadable_stops_counting_and_is_reported_until_it_goes() {
    let mut state = State::new(Settings::default(), START);
    let pod =
        |cpu: &str| change(Kind::Pod, &object_with("spec.overhead.cpu", cpu.into()), &Settings::default());
    state.apply(pod("1"));
    assert!(state.apply(pod("lots")));
    assert!(state.quota_tree().namespaced("default").is_none());
    assert_eq!(Vec::from_iter(state.unreadable(Kind::Pod).map(|(key, _)| key.to_string())), ["default/x"]);
    assert!(state.apply(Change::delete(Kind::Pod, Key::new("default", "x"))));
    assert_eq!(state.keys(Kind::Pod).count(), 0);
}

#[test]
fn a_status_update_that_touches_no_kept_field_is_no_change() {
    let mut state = State::new(Settings::default(), START);
    let mut apply =
        |status: Value| state.apply(change(Kind::Pod, &object_with("status", status), state.settings()));
    assert!(apply(json!({"phase": "Running"})));
    assert!(!apply(json!({"phase": "Running", "podIP": "10.0.0.1", "containerStatuses": [{"ready": true}]})));
    assert!(apply(json!({"phase": "Succeeded"})));
}
