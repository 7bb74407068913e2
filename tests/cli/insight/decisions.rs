use std::time::SystemTime;

use berthd_model::{Change, Json, State};
use berthd_policy::{Config, Context, Stage, decide};
use serde_json::{Value, json};

use super::{assert_has, column, pod, quota};
use crate::run::{Scratch, creation, project};
use crate::support::Daemon;

fn daemon(config: &str) -> Daemon {
    Daemon::builder().flag("--state", project("tests/cli/insight/cluster.yaml")).config(config).start()
}

fn send(daemon: &Daemon, webhook: &str, object: &Value) -> Value {
    daemon.webhook().post(webhook, &creation(object)).ok()["response"].take()
}

fn names(daemon: &Daemon, query: &str) -> Value {
    column(&daemon.get(&format!("/v1/decisions?{query}")).ok()["items"], "/name")
}

#[test]
fn decisions_that_did_something_are_listed_newest_first_and_annotated() {
    let daemon = daemon("{}");
    let changed = send(&daemon, "/mutate", &pod("jobs", "etl", "tier: batch"));
    assert_has(changed["auditAnnotations"]["changed-by"].as_str().unwrap(), &["colocation-qos-class"]);
    send(&daemon, "/mutate", &pod("web", "plain", ""));
    let denied = send(&daemon, "/validate", &quota("big", "Q/parent: org", 30));
    assert_eq!(denied["auditAnnotations"]["denied-by"], "quota-min-sum-above-parent");

    for (query, expected) in [
        ("", json!(["big", "etl"])),
        ("namespace=jobs", json!(["etl"])),
        ("policy=quota", json!(["big"])),
        ("rule=colocation-translation", json!(["etl"])),
        ("verdict=denied", json!(["big"])),
        ("verdict=denied&policy=colocation", json!([])),
        ("limit=1", json!(["big"])),
        ("continue=2", json!(["etl"])),
    ] {
        assert_eq!(names(&daemon, query), expected, "{query}");
    }
    let table = Scratch::new()
        .run(&["get", "decisions", "--verdict", "denied", "--server", daemon.query().url()])
        .ok();
    assert_has(&table, &["denied   ElasticQuota quotas/big  quota-min-sum-above-parent: its min"]);
    assert_eq!(table.lines().count(), 2);
}

#[test]
fn a_shadow_changes_and_denies_nothing_and_records_what_it_would() {
    let daemon = daemon("{colocation: {shadow: true}, quota: {shadow: true}}");
    for (webhook, object) in
        [("/mutate", pod("jobs", "etl", "tier: batch")), ("/validate", pod("web", "top", "Q/name: org"))]
    {
        let response = send(&daemon, webhook, &object);
        assert_eq!(
            json!([response["allowed"], response["patch"], response["warnings"]]),
            json!([true, null, null])
        );
    }
    let recorded = daemon.get("/v1/decisions").ok()["items"].take();
    assert_eq!(column(&recorded, "/verdict"), json!(["would-deny", "would-change"]));
    assert_eq!(recorded[0]["effects"][0]["rule"], "quota-pod-in-parent");
    assert_has(&recorded[1].to_string(), &["/spec/priorityClassName"]);
}

#[test]
fn the_list_and_its_entries_are_bounded_and_changes_never_push_out_a_denial() {
    let daemon = daemon("{}");
    send(&daemon, "/validate", &pod("web", "top", "Q/name: org"));
    for _ in 0..510 {
        send(&daemon, "/mutate", &pod("jobs", "etl", "tier: batch"));
    }
    assert_eq!(names(&daemon, "").as_array().unwrap().len(), 501);
    assert_eq!(names(&daemon, "verdict=denied"), json!(["top"]));

    let mut huge = pod("jobs", &"é".repeat(50_000), "tier: batch");
    huge["spec"]["containers"] = json!(vec![&huge["spec"]["containers"][0]; 200]);
    send(&daemon, "/mutate", &huge);
    let entry = daemon.get("/v1/decisions?limit=1").ok()["items"][0].take();
    assert!(entry["truncated"] == true && entry.to_string().len() < 12_000, "{entry}");
}

/// Every conformance request, with a secret in each container's environment.
#[test]
fn no_part_of_a_decision_but_the_patch_holds_an_environment_value() {
    const SECRET: &str = "hunter2";
    fn plant(value: &mut Value, planted: &mut usize) {
        for (key, member) in value.as_object_mut().into_iter().flatten() {
            let containers =
                member.as_array_mut().filter(|_| key.ends_with("ontainers")).into_iter().flatten();
            for container in containers.filter(|container| container.is_object()) {
                let mut env = container["env"].as_array().cloned().unwrap_or_default();
                env.push(json!({"name": "PASSWORD"}));
                env.iter_mut().for_each(|variable| variable["value"] = SECRET.into());
                container["env"] = env.into();
                *planted += 1;
            }
            plant(member, planted);
        }
    }
    let (mut planted, mut texts) = (0, 0);
    for file in [
        "colocation",
        "koordinator-pods",
        "quota",
        "high-availability",
        "hosted-control-plane",
        "ci-scheduling",
    ] {
        for line in
            std::fs::read_to_string(project(&format!("tests/conformance/{file}.jsonl"))).unwrap().lines()
        {
            let mut case: Value = serde_json::from_str(line).unwrap();
            let Some(request) = case.get_mut("request") else { continue };
            plant(request, &mut planted);
            let body = json!({"kind": "AdmissionReview", "request": request}).to_string();
            let config: Config = serde_json::from_value(case["config"].take()).unwrap();
            let mut state = State::new(config.settings(), SystemTime::now().into());
            for object in case["state"].as_array().unwrap() {
                Change::of_manifest(&Json::from(object), state.settings())
                    .unwrap()
                    .map(|change| state.apply(change));
            }
            let mut decision = decide(Context::new(&config, &state, 7), Stage::BOTH, &body).unwrap();
            decision.patch.clear();
            texts += decision.warnings.len() + decision.denial.iter().len();
            assert!(!format!("{decision:?}").contains(SECRET), "{}: {decision:?}", case["name"]);
        }
    }
    assert!(planted > 100 && texts > 20, "{planted} secrets, {texts} texts");
}
