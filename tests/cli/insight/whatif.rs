use serde_json::{Value, json};

use super::{Files, assert_has, column, pod, quota};
use crate::run::project;
use crate::support::Daemon;

/// `quota figure before after`, for each figure that moves.
fn moves(answer: &Value) -> Vec<String> {
    let of = |quota: &Value| {
        let moved =
            quota["figures"].as_array().unwrap().iter().filter(|figure| figure["before"] != figure["after"]);
        let line = |figure: &Value| {
            format!("{} {} {} {}", quota["name"], figure["figure"], figure["before"], figure["after"])
        };
        moved.map(|figure| line(figure).replace('"', "")).collect::<Vec<_>>()
    };
    answer["quotas"].as_array().unwrap().iter().flat_map(of).collect()
}

#[test]
fn a_larger_min_moves_the_guarantees_above_it() {
    let files = Files::new();
    let answer = files.answer(&[], "whatif --min web:cpu=12");
    assert_eq!(moves(&answer), ["org allocated 14 18", "web min 8 12", "web guaranteed 8 12"]);
    assert_has(&files.run("whatif --min web:cpu=12").ok(), &["8 → 12", "1 object: 1 allowed"]);
    files.run("whatif --min jobs:cpu=12 --max jobs:cpu=12").ok();
}

#[test]
fn a_proposed_pod_is_charged_as_it_would_be_stored() {
    let mut limited = pod("web", "new", "");
    limited["spec"] = json!({"containers": [{"name": "main", "resources": {"limits": {"cpu": 2}}}]});
    let answer = Files::new().answer(&[limited], "whatif");
    assert_eq!(moves(&answer), ["org request 3 5", "org runtime 3 5", "web request 3 5", "web runtime 3 5"]);
}

#[test]
fn deletions_are_judged_and_make_room() {
    let files = Files::new();
    let denied = files.answer(&[], "whatif --delete quota/org");
    assert_eq!(
        json!([denied["objects"][0]["denial"]["rule"], denied["quotas"]]),
        json!(["quota-has-children", []])
    );
    let answer = files.answer(&[quota("new", "Q/parent: org", 12)], "whatif --delete quota/jobs -");
    assert_eq!(answer["allowed"], true);
    assert_eq!(column(&answer["quotas"], "/name"), json!(["jobs", "new", "org"]));
    assert_eq!(column(&answer["quotas"], "/exists"), json!([false, true, true]));
    assert!(
        moves(&files.answer(&[], "whatif --delete pod/front -n web")).contains(&"web used 3 0".to_owned())
    );
    files.run("whatif --delete pod/absent").fails_with(&["Pod default/absent", "no such object"]);
}

#[test]
fn a_daemon_is_left_as_it_was() {
    let daemon = Daemon::builder().flag("--state", project("tests/cli/insight/cluster.yaml")).start();
    let before = daemon.get("/v1/quotas").ok();
    let steps =
        json!({"steps": [{"delete": quota("jobs", "", 0)}, {"apply": quota("new", "Q/parent: org", 12)}]});
    assert_eq!(daemon.query().post("/v1/whatif", &steps).ok()["quotasChanged"], 3);
    assert_eq!(daemon.query().post("/v1/review", &quota("other", "Q/parent: org", 7)).ok()["allowed"], false);
    assert_eq!(daemon.get("/v1/quotas").ok(), before);
    assert_eq!(daemon.get("/v1/decisions").ok()["items"], json!([]));
    assert_eq!(daemon.query().post("/v1/whatif", &json!({"steps": [{"apply": 7}]})).status, 400);
}

#[test]
fn runtimes_that_move_only_with_a_pool_or_a_sibling_are_reported() {
    let mut greedy = pod("jobs", "greedy", "Q/name: jobs");
    greedy["spec"]["containers"][0]["resources"]["requests"]["cpu"] = 6.into();
    let mut node = super::object("v1", "Node", "{name: node}", "{}");
    node["status"] = json!({"allocatable": {"cpu": 2}});
    assert_eq!(
        moves(&Files::new().answer(std::slice::from_ref(&node), "whatif")),
        ["org runtime 3 2", "web runtime 3 2"]
    );
    let crowded = moves(&Files::with("", &[node]).answer(&[greedy], "whatif"));
    assert!(crowded.last().unwrap().starts_with("web runtime 2 "), "{crowded:?}");
}
