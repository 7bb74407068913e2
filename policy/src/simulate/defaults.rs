//! Those of the API server's defaults and built-in admission plugins that decide what a policy does.
//!
//! A field of the wrong type is left as it is, for the policies to report.

use berthd_model::{Json, Key, Name, Quantity, State};
use serde_json::{Map, Value, json};

use super::Subject;
use crate::Target;

/// The objects among the manifests that the built-in plugins read. The mirror holds neither kind.
#[derive(Default)]
pub(super) struct Defaults {
    /// By namespace: the default `limits` and `requests` of containers.
    limit_ranges: foldhash::HashMap<Name, [Map<String, Value>; 2]>,
    runtime_classes: foldhash::HashMap<Name, Value>,
}

/// Where a workload's pod template is, as a JSON Pointer.
pub(super) fn template_of(api_version: &str, kind: &str) -> Option<&'static str> {
    match (api_version, kind) {
        ("apps/v1", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("batch/v1", "Job")
        | ("v1", "ReplicationController") => Some("/spec/template"),
        ("batch/v1", "CronJob") => Some("/spec/jobTemplate/spec/template"),
        _ => None,
    }
}

impl Defaults {
    /// Takes note of a LimitRange or a RuntimeClass.
    pub fn learn(&mut self, key: &Key, object: &Value) {
        if object["apiVersion"] == "node.k8s.io/v1" && object["kind"] == "RuntimeClass" {
            self.runtime_classes.insert(key.name.clone(), object.clone());
        } else if object["apiVersion"] == "v1" && object["kind"] == "LimitRange" {
            let [limits, requests] = self.limit_ranges.entry(key.namespace.clone()).or_default();
            for range in items(&object["spec"]["limits"]).filter(|range| range["type"] == "Container") {
                ["default", "max"].iter().for_each(|source| fill(limits, &range[source]));
                ["defaultRequest", "default", "max", "min"]
                    .iter()
                    .for_each(|source| fill(requests, &range[source]));
            }
        }
    }

    /// Says so if the pod names a RuntimeClass that was not among the manifests.
    pub fn unknown_runtime_class(&self, pod: &Value) -> Option<String> {
        let name = pod["spec"]["runtimeClassName"]
            .as_str()
            .filter(|name| !self.runtime_classes.contains_key(*name))?;
        Some(format!(
            "the RuntimeClass {name:?} is not among the manifests, so its overhead and scheduling are left out"
        ))
    }

    /// Runs [`decode`], then the plugins. Returns what they could not find out.
    pub fn fill_in(
        &self,
        state: &State,
        subject: &Subject,
        object: &mut Value,
        is_new: bool,
    ) -> Option<String> {
        decode(subject.target, object);
        let spec = object.get_mut("spec").filter(|spec| subject.target == Target::Pod && spec.is_object())?;
        if let Some([limits, requests]) = self.limit_ranges.get(&subject.key.namespace).filter(|_| is_new) {
            each_container(spec, |container| {
                fill_below(container, &["resources", "limits"], &limits.clone().into());
                fill_below(container, &["resources", "requests"], &requests.clone().into());
            });
        }
        if let Some(class) = spec["runtimeClassName"].as_str().and_then(|name| self.runtime_classes.get(name))
        {
            runtime_class(spec, class);
        }
        canonical_spec(spec);
        priority(state, spec)
    }
}

/// The defaults that an object gets whenever the API server reads it, as it does after each patch.
pub(super) fn decode(target: Target, object: &mut Value) {
    let Some(spec) = object.get_mut("spec").filter(|spec| spec.is_object()) else { return };
    match target {
        Target::Pod => each_container(spec, |container| {
            let limits = container["resources"]["limits"].clone();
            fill_below(container, &["resources", "requests"], &limits);
        }),
        Target::Hpa => fill_below(spec, &[], &json!({"minReplicas": 1})),
        Target::Deployment | Target::StatefulSet => fill_below(spec, &[], &json!({"replicas": 1})),
        _ => {}
    }
    let pod_spec = if target == Target::Pod { Some(spec) } else { spec.pointer_mut("/template/spec") };
    pod_spec.into_iter().for_each(canonical_spec);
}

fn runtime_class(spec: &mut Value, class: &Value) {
    if spec["overhead"].is_null() {
        fill_below(spec, &["overhead"], &class["overhead"]["podFixed"]);
    }
    fill_below(spec, &["nodeSelector"], &class["scheduling"]["nodeSelector"]);
    for toleration in items(&class["scheduling"]["tolerations"]) {
        fill_below(spec, &[], &json!({"tolerations": []}));
        if let Some(own) = spec["tolerations"].as_array_mut().filter(|own| !own.contains(toleration)) {
            own.push(toleration.clone());
        }
    }
}

fn priority(state: &State, spec: &mut Value) -> Option<String> {
    let classes = state.tables().priority_classes.values().map(|class| &**class);
    let class = match spec["priorityClassName"].as_str().unwrap_or_default() {
        "" => classes.filter(|class| class.global_default).min_by_key(|class| class.value)?,
        name => match state.priority_class(name) {
            Some(class) => class,
            // Every cluster has these, and no policy tells their values from none.
            None if name.starts_with("system-") => return None,
            None => {
                return Some(format!("the PriorityClass {name:?} was not found, so the pod has no priority"));
            }
        },
    };
    let policy = class.preemption_policy.as_deref().unwrap_or("PreemptLowerPriority");
    let fields =
        json!({"priorityClassName": class.key.name, "priority": class.value, "preemptionPolicy": policy});
    fill_below(spec, &[], &fields);
    None
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn each_container(spec: &mut Value, mut visit: impl FnMut(&mut Value)) {
    for list in ["initContainers", "containers"] {
        spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().for_each(&mut visit);
    }
}

fn canonical_spec(spec: &mut Value) {
    each_container(spec, |container| {
        for list in ["/resources/requests", "/resources/limits"] {
            container.pointer_mut(list).into_iter().for_each(canonical);
        }
    });
    spec.get_mut("overhead").into_iter().for_each(canonical);
}

/// The API server rounds each quantity up to thousandths, and spells it in its own way.
fn canonical(resources: &mut Value) {
    for value in resources.as_object_mut().into_iter().flat_map(Map::values_mut) {
        let Ok(quantity) = Json::from(&*value).quantity() else { continue };
        let rounded = Quantity::from_millis(quantity.amount().millis());
        *value = if rounded == quantity { quantity } else { rounded }.to_string().into();
    }
}

/// Adds the members of `defaults` that are missing at `path`, with the objects on the way to them.
pub(super) fn fill_below(value: &mut Value, path: &[&str], defaults: &Value) {
    if defaults.as_object().is_none_or(Map::is_empty) {
        return;
    }
    if value.is_null() {
        *value = json!({});
    }
    match (value.as_object_mut(), path) {
        (Some(members), []) => fill(members, defaults),
        (Some(members), [key, rest @ ..]) => {
            fill_below(members.entry(*key).or_insert(Value::Null), rest, defaults)
        }
        (None, _) => {}
    }
}

fn fill(members: &mut Map<String, Value>, defaults: &Value) {
    for (key, default) in defaults.as_object().into_iter().flatten() {
        if members.get(key).is_none_or(Value::is_null) {
            members.insert(key.clone(), default.clone());
        }
    }
}
