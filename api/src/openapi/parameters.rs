//! What the types of query parameters do not say: the grammars of those that handlers parse, and bounds.

use serde_json::{Value, json};

use crate::query::lookup::WORKLOAD_KINDS;
use crate::query::rule_id::RuleId;

/// What `str::trim` takes off. `\s` differs between dialects.
const SPACE: &str = r"[\t-\r \u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]";
const SUBDOMAIN: &str = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
/// A label's value, or its key after the prefix.
const WORD: &str = "[A-Za-z0-9]([-._A-Za-z0-9]{0,61}[A-Za-z0-9])?";

fn key() -> String {
    format!("{SPACE}*({SUBDOMAIN}/)?{WORD}{SPACE}*")
}

fn label_selector() -> String {
    let (key, value) = (key(), format!("{SPACE}*({WORD}{SPACE}*)?"));
    let list = format!(r"{SPACE}(in|notin){SPACE}*\({value}(,{value})*\){SPACE}*");
    let term = format!("({SPACE}*!{key}|{key}((!=|==?){value}|{list})?)");
    format!("^({SPACE}*|{term}(,{term})*)$")
}

fn labels() -> String {
    let pair = format!("({}=[^,]*|{SPACE}*)", key());
    format!("^{pair}(,{pair})*$")
}

fn workload() -> String {
    let either_case = |c: char| ['[', c.to_ascii_uppercase(), c.to_ascii_lowercase(), ']'];
    let kinds = WORKLOAD_KINDS.map(|kind| kind.chars().flat_map(either_case).collect::<String>());
    format!(r"^({})/[\s\S]", kinds.join("|"))
}

/// The schemas that [`narrow`] refers to.
pub(super) fn schemas() -> Value {
    json!({"LabelSelector": {"type": "string", "pattern": label_selector(), "examples": ["tier=batch,!spot"]}})
}

/// Makes an operation's parameters admit only what its handler does.
pub(super) fn narrow(operation: &mut Value) {
    let is_lookup = operation["operationId"] == "lookUp";
    for parameter in operation.get_mut("parameters").and_then(Value::as_array_mut).into_iter().flatten() {
        let name = parameter["name"].as_str().unwrap_or_default().to_owned();
        let schema = &mut parameter["schema"];
        match name.as_str() {
            "labelSelector" => *schema = json!({"$ref": "#/components/schemas/LabelSelector"}),
            "rule" => *schema = json!({"type": "string", "enum": Vec::from_iter(RuleId::all())}),
            "labels" => schema["pattern"] = labels().into(),
            "workload" => schema["pattern"] = workload().into(),
            "namespace" if is_lookup => {
                *schema = json!({"type": "string", "pattern": format!("^{SUBDOMAIN}$"), "maxLength": 253});
            }
            _ if schema["type"] == "integer" => {
                *schema = json!({"type": "integer", "minimum": schema["minimum"], "maximum": usize::MAX});
            }
            _ => {}
        }
    }
}
