//! The chart and `berthd manifests`. No container runs: a pod is a local process with its arguments, its
//! configuration and its service account.

mod definitions;
mod lifetime;
mod pod;
mod rendering;

use std::process::Command;

use serde_json::Value;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../chart");
const NAMESPACE: &str = "berthd-system";

fn berthd() -> Command {
    Command::new(env!("CARGO_BIN_EXE_berthd"))
}

fn objects(yaml: &str) -> Vec<Value> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(yaml).unwrap();
    documents.into_iter().filter(Value::is_object).collect()
}
