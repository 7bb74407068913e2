//! Runs the cases in this folder; README.md gives their format.

use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use berthd_model::quota::Figures;
use berthd_model::{Amount, Change, Json, Quantity, Resources, State};
use berthd_policy::{Config, Context, Stage, decide};
use serde_json::{Map, Value, json};

macro_rules! corpus {
    ($($test:ident: $file:literal,)+) => {
        $(#[test]
        fn $test() {
            run($file);
        })+
    };
}

corpus! {
    colocation: "colocation",
    koordinator_pods: "koordinator-pods",
    quota: "quota",
    high_availability: "high-availability",
    hosted_control_plane: "hosted-control-plane",
    ci_scheduling: "ci-scheduling",
}

fn run(file: &str) {
    let text =
        std::fs::read_to_string(format!("{}/../tests/conformance/{file}.jsonl", env!("CARGO_MANIFEST_DIR")))
            .unwrap();
    let cases: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let failure = |case: &Value| {
        check(case).err().map(|error| format!("{} ({})\n{error}", case["name"], case["about"]))
    };
    let failures: Vec<String> = cases.iter().filter_map(failure).collect();
    assert!(!cases.is_empty());
    assert!(
        failures.is_empty(),
        "{} of {} failed:\n\n{}",
        failures.len(),
        cases.len(),
        failures[..failures.len().min(5)].join("\n\n")
    );
}

fn check(case: &Value) -> Result<(), String> {
    let config: Config = serde_json::from_value(case["config"].clone()).map_err(|error| error.to_string())?;
    config.check().map_err(|error| error.to_string())?;
    let mut state = State::new(config.settings(), SystemTime::now().into());
    for object in case["state"].as_array().unwrap() {
        if let Some(change) =
            Change::of_manifest(&Json::from(object), state.settings()).map_err(|error| error.to_string())?
        {
            state.apply(change);
        }
    }
    match case.get("request") {
        Some(request) => check_admission(&config, &state, request, &case["expect"]),
        None => check_figures(&state, &case["expect"]["quotas"]),
    }
}

fn check_admission(config: &Config, state: &State, request: &Value, expect: &Value) -> Result<(), String> {
    let review = |object: &Value| -> Result<(Value, Value), String> {
        let mut body =
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        body["request"]["object"] = object.clone();
        let decision = decide(Context::new(config, state, 7), Stage::BOTH, &body.to_string())
            .map_err(|error| error.to_string())?;
        let response = serde_json::from_slice::<Value>(&decision.response()).unwrap()["response"].take();
        let mut result = object.clone();
        if let Some(patch) = response["patch"].as_str() {
            let patch: json_patch::Patch =
                serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
            json_patch::patch(&mut result, &patch).map_err(|error| format!("{error}: {patch}"))?;
        }
        Ok((response, result))
    };

    let original = &request["object"];
    let (response, result) = review(original)?;
    let message = response["status"]["message"].as_str().unwrap_or_default();
    same("the uid", &response["uid"], &request["uid"])?;
    same(&format!("the verdict ({message})"), &response["allowed"], &expect["allowed"])?;
    if expect["warning"] == true && response["warnings"].is_null() {
        return Err("a warning is due".into());
    }
    if expect["allowed"] == false {
        return same(message, &message.split(':').next().into(), &expect["rule"]);
    }
    if original.is_null() {
        return Ok(());
    }
    same("the patched object", &result, expect.get("object").unwrap_or(original))?;
    let (again, _) = review(&result)?;
    same("a second invocation", &json!([again["allowed"], again["patch"]]), &json!([true, null]))?;
    same("unknown fields", &review(&with_unknown_fields(original))?.1, &with_unknown_fields(&result))
}

fn check_figures(state: &State, expect: &Value) -> Result<(), String> {
    let tree = state.quota_tree();
    for (name, figures) in expect.as_object().unwrap() {
        let account = tree.account(name).ok_or(format!("{name} is not listed"))?;
        for (figure, want) in figures.as_object().unwrap() {
            let got = match figure.as_str() {
                "request" => account.figure(|figures: &Figures| figures.request),
                "used" => account.figure(|figures| figures.used),
                "allocated" => account.figure(|figures| figures.allocated),
                "guaranteed" => account.figure(|figures| figures.guaranteed),
                "runtime" => tree.runtime(name),
                other => panic!("no figure is called {other}"),
            };
            let want: Resources =
                serde_json::from_value::<Option<_>>(want.clone()).unwrap().unwrap_or_default();
            let nonzero = |all: &Resources| all.iter().filter(|(_, amount)| **amount != Amount::ZERO).count();
            if nonzero(&got) != nonzero(&want)
                || want.iter().any(|(resource, amount)| got.of(resource) != *amount)
            {
                return Err(format!("{figure} of {name} is {got}, not {want}"));
            }
        }
    }
    Ok(())
}

fn with_unknown_fields(object: &Value) -> Value {
    let mut object = object.clone();
    for place in ["", "/spec", "/spec/template/spec"] {
        if let Some(Value::Object(members)) = object.pointer_mut(place).filter(|found| **found != json!({})) {
            members.insert("fieldFromALaterKubernetes".into(), json!({"big": 9007199254740993u64}));
        }
    }
    object
}

fn same(what: &str, got: &Value, want: &Value) -> Result<(), String> {
    let (got, want) = (normal(got, "", ""), normal(want, "", ""));
    if got == want { Ok(()) } else { Err(format!("{what}:\n     got {got}\nexpected {want}")) }
}

/// Drops what is empty, and reads quantities by value and JSON annotations as JSON.
fn normal(value: &Value, key: &str, parent: &str) -> Value {
    let quantities =
        ["requests", "limits", "overhead", "min", "max", "quota.scheduling.koordinator.sh/shared-weight"];
    match value {
        Value::String(text) if parent == "annotations" && text.starts_with(['{', '[']) => {
            serde_json::from_str(text).map_or(value.clone(), |json| normal(&json, key, ""))
        }
        Value::Object(members) => {
            let members = members.iter().map(|(name, member)| (name.clone(), normal(member, name, key)));
            members
                .filter(|(_, member)| ![json!(null), json!({}), json!([])].contains(member))
                .collect::<Map<_, _>>()
                .into()
        }
        Value::Array(items) => items.iter().map(|item| normal(item, "", key)).collect(),
        _ if quantities.contains(&parent) => serde_json::from_value::<Quantity>(value.clone())
            .map_or(value.clone(), |quantity| quantity.amount().nanos().to_string().into()),
        _ => value.clone(),
    }
}
