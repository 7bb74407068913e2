//! Three routes serve the records of every kind. The document has them once for each, with its own schema.

use berthd_model::Kind;
use serde_json::{Value, json};
use utoipa::openapi::{Ref, RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

/// Stands for the body of a record until the kind is known.
pub struct AnyBody;

impl PartialSchema for AnyBody {
    fn schema() -> RefOr<Schema> {
        Ref::from_schema_name(Self::name()).into()
    }
}

impl ToSchema for AnyBody {}

const QUOTA_FILTERS: [&str; 3] = ["parent", "tree", "watch"];

/// Replaces each path that has a `{resource}` with one for each kind that it serves.
pub(super) fn spell_out(document: &mut Value) {
    let placeholder = AnyBody::name();
    remove(&mut document["components"]["schemas"], |name| name.contains(&*placeholder));
    let templates = remove(&mut document["paths"], |path| path.contains("{resource}"));
    for kind in Kind::ALL {
        let schemas = kind.schemas();
        for (path, template) in &templates {
            let path = path.replace("{resource}", kind.route());
            // A route of its own, as quotas have, wins in the router too.
            if document["paths"].get(&path).is_some() || (path.contains("{namespace}") && !kind.namespaced())
            {
                continue;
            }
            let text =
                template.to_string().replace(&*placeholder, &schemas[0].0).replace("{kind}", kind.kind());
            let mut methods: Value = serde_json::from_str(&text).expect("names need no escaping");
            fit_parameters(&mut methods["get"], kind, path.ends_with("{name}"));
            document["paths"][path] = methods;
        }
        for (name, schema) in schemas {
            document["components"]["schemas"][name] = json!(schema);
        }
    }
}

fn fit_parameters(operation: &mut Value, kind: Kind, one_object: bool) {
    let Some(parameters) = operation["parameters"].as_array_mut() else { return };
    parameters.retain(|parameter| !QUOTA_FILTERS.iter().any(|name| parameter["name"] == *name));
    parameters.retain(|parameter| kind.namespaced() || parameter["name"] != "namespace");
    if let Some(namespace) = parameters.iter_mut().find(|parameter| parameter["name"] == "namespace") {
        namespace["required"] = json!(one_object);
    }
}

fn remove(object: &mut Value, unwanted: impl Fn(&str) -> bool) -> Vec<(String, Value)> {
    let Some(object) = object.as_object_mut() else { return Vec::new() };
    let keys: Vec<String> = object.keys().filter(|key| unwanted(key)).cloned().collect();
    keys.iter().filter_map(|key| object.remove_entry(key)).collect()
}
