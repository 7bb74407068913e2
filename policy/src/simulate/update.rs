//! Updates. The old object is rebuilt from its record, and the new one keeps what admission gave the old, as it
//! does under `kubectl apply`.

use std::sync::Arc;

use berthd_model::quota::ROOT;
use berthd_model::records::{Annotation, Quota, keys};
use berthd_model::{Json, Kind, Object, Record, ResourceList};
use serde::Serialize;
use serde_json::{Value, json};

use super::defaults::fill_below;

const LABELS: &[&str] = &["metadata", "labels"];
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Lays `new` over the stored object, and returns that.
pub(super) fn merge(stored: &Record, new: &mut Value) -> Value {
    match stored {
        Record::Quota(quota) => merge_quota(quota, new),
        Record::Pod(pod) => {
            fill_below(new, LABELS, &json!(pod.labels));
            let fields = [("nodeName", &*pod.node), ("priorityClassName", &pod.spec.priority_class_name)];
            for (field, value) in fields.into_iter().filter(|(_, value)| !value.is_empty()) {
                fill_below(new, &["spec"], &json!({ field: value }));
            }
            let mut old = new.clone();
            old.pointer_mut("/metadata/labels").into_iter().for_each(|labels| *labels = json!(pod.labels));
            old
        }
        Record::Namespace(namespace) => {
            let applied: Value = namespace.annotations.str(LAST_APPLIED).parse().unwrap_or_default();
            for (field, stored) in [("labels", &*namespace.labels), ("annotations", &namespace.annotations)] {
                let foreign = stored.iter().filter(|(key, _)| applied["metadata"][field].get(key).is_none());
                fill_below(new, &["metadata", field], &foreign.collect());
            }
            new.clone()
        }
        _ => new.clone(),
    }
}

/// Names what the stored quota has and its manifest lacks. Its record does not tell whether an apply set that.
pub(super) fn left_out(old: &Value, new: &Value) -> Option<String> {
    let lacking = |field: &str| {
        let stored = old["metadata"][field].as_object().into_iter().flatten();
        let lacking = stored.filter(|(key, value)| {
            key.starts_with(keys::PREFIX) && !value.is_null() && new["metadata"][field][key].is_null()
        });
        Vec::from_iter(lacking.map(|(key, _)| key.as_str()))
    };
    let keys = [lacking("labels"), lacking("annotations")].concat().join(", ");
    (!keys.is_empty()).then(|| {
        format!("taken as removed, though `kubectl apply` removes only what an apply has set: {keys}")
    })
}

fn merge_quota(stored: &Object<Quota>, new: &mut Value) -> Value {
    let mut old = manifest(stored);
    if stored.labels.str(keys::PARENT) == ROOT {
        fill_below(new, LABELS, &json!({ keys::PARENT: ROOT }));
    }
    if !stored.tree.is_empty() && stored.parent != ROOT {
        fill_below(new, LABELS, &json!({ keys::TREE_ID: stored.tree }));
    }
    if stored.shared_weight.value().is_some() {
        let weight = json!({ keys::SHARED_WEIGHT: old["metadata"]["annotations"][keys::SHARED_WEIGHT] });
        fill_below(new, &["metadata", "annotations"], &weight);
    }
    // Admission compares these texts, of which a record keeps only the meaning.
    if let Ok(proposed) = Quota::read_declared(&Json::from(&*new)) {
        let unchanged = [
            (keys::NAMESPACES, proposed.namespaces == stored.namespaces),
            (keys::SHARED_WEIGHT, proposed.shared_weight == stored.shared_weight),
            (keys::STRICT_KEYS, proposed.strict_keys == stored.strict_keys),
        ];
        for (key, _) in unchanged.into_iter().filter(|(_, unchanged)| *unchanged) {
            old["metadata"]["annotations"][key] = new["metadata"]["annotations"][key].clone();
        }
    }
    old
}

/// A quota's manifest, as far as its record tells.
pub(super) fn manifest(quota: &Object<Quota>) -> Value {
    fn text<T: Serialize>(annotation: &Annotation<T>) -> Option<String> {
        match annotation {
            Annotation::Absent => None,
            Annotation::Unreadable(_) => Some("(unreadable)".into()),
            Annotation::Value(value) => Some(json!(value).to_string()),
        }
    }
    let annotations = [
        (keys::SHARED_WEIGHT, text(&quota.shared_weight)),
        (keys::TOTAL_RESOURCE, text(&quota.total_resource)),
        (keys::NAMESPACES, text(&quota.namespaces)),
        (keys::STRICT_KEYS, text(&quota.strict_keys)),
    ];
    let annotations: Value = annotations.into_iter().filter_map(|(key, text)| Some((key, text?))).collect();
    json!({
        "apiVersion": format!("{}/{}", Kind::Quota.group(), Kind::Quota.version()),
        "kind": Kind::Quota.kind(),
        "metadata": {
            "name": quota.key.name, "namespace": quota.key.namespace,
            "labels": quota.labels, "annotations": annotations,
        },
        "spec": {"min": quota.min, "max": quota.max},
    })
}

/// The manifest of a quota with some other values in its min and max.
pub(super) fn resized(quota: &Object<Quota>, min: &ResourceList, max: &ResourceList) -> Value {
    let mut quota = quota.clone();
    for (bound, values) in [(&mut quota.body.min, min), (&mut quota.body.max, max)] {
        values.iter().for_each(|(resource, value)| *bound.entry(resource) = *value);
    }
    manifest(&quota)
}

/// Gives an updated record what a manifest does not say.
pub(super) fn inherit(mut new: Record, old: Option<&Record>) -> Record {
    match (&mut new, old) {
        (Record::Quota(new), Some(Record::Quota(old))) => {
            let new = &mut Arc::make_mut(new).body;
            (new.created, new.terminating) = (old.created, old.terminating);
        }
        (Record::Pod(new), Some(Record::Pod(old))) => {
            let new = &mut Arc::make_mut(new).body;
            // The manifest still has the requests that were translated when the pod was created.
            if old.spec.request.keys().any(|resource| resource.starts_with("kubernetes.io/")) {
                new.spec = old.spec.clone();
            }
            if new.phase == berthd_model::records::PodPhase::Unknown {
                (new.phase, new.activity, new.overdue_after) = (old.phase, old.activity, old.overdue_after);
            }
        }
        _ => {}
    }
    new
}
