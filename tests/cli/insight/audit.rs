use serde_json::{Value, json};

use super::{Files, Q, assert_has, column, object, pod, profile, quota};
use crate::run::project;
use crate::support::Daemon;

/// `rule name`, for each finding.
fn findings(config: &str, objects: &[Value]) -> Vec<String> {
    let answer = Files::with(config, objects).answer(&[], "audit");
    let line = |finding: &Value| {
        assert!(finding["remedy"].as_str().unwrap().len() > 5, "{finding}");
        format!("{} {}", finding["rule"].as_str().unwrap(), finding["name"].as_str().unwrap())
    };
    answer["items"].as_array().unwrap().iter().map(line).collect()
}

fn annotated(mut quota: Value, key: &str, text: &str) -> Value {
    quota["metadata"]["annotations"][format!("{Q}/{key}")] = text.into();
    quota
}

#[test]
fn the_exit_status_tells_a_sound_cluster_from_one_with_findings() {
    assert_eq!(Files::new().run("audit").ok(), "No findings.\n");
    let output = Files::with("", &[quota("lost", "Q/parent: gone", 1)]).run("audit");
    assert_eq!(output.code, 1);
    assert_has(
        &output.stdout,
        &["ElasticQuota quotas/lost: quota-parent-not-found", "→ create that first", "1 finding\n"],
    );
}

#[test]
fn each_fault_of_a_quota_is_found_once() {
    let mut twin = quota("web", "", 1);
    twin["metadata"]["namespace"] = "web".into();
    let cases: [(Vec<Value>, &[&str]); 7] = [
        (vec![quota("third", "Q/parent: org", 7)], &["quota-min-below-children org"]),
        (
            vec![quota("org", "Q/is-parent: 'true', Q/allow-force-update: 'true'", 1)],
            &["quota-min-sum-above-parent jobs"],
        ),
        (
            vec![
                quota("a", "Q/parent: b, Q/is-parent: 'true'", 1),
                quota("b", "Q/parent: a, Q/is-parent: 'true'", 1),
            ],
            &["quota-parent-cycle a", "quota-parent-cycle b"],
        ),
        (vec![twin], &["quota-already-exists web"]),
        (vec![annotated(quota("x", "", 1), "namespaces", "team-a")], &["quota-namespaces-unreadable x"]),
        (vec![annotated(quota("x", "", 1), "shared-weight", "{")], &["quota-shared-weight-invalid x"]),
        (vec![annotated(quota("x", "", 1), "total-resource", "[]")], &["field-unreadable x"]),
    ];
    for (objects, expected) in cases {
        assert_eq!(findings("", &objects), expected);
    }
}

#[test]
fn the_schedulers_figures_are_compared_with_ours() {
    let reported = |cpu: &str| {
        let web = annotated(quota("web", "Q/parent: org", 8), "namespaces", r#"["web"]"#);
        [annotated(web, "request", &json!({"cpu": cpu}).to_string())]
    };
    assert_eq!(findings("", &reported("3000m")), [""; 0]);
    let output = Files::with("", &reported("5")).run("audit");
    assert_has(&output.stdout, &["quota-scheduler-disagrees", "request cpu 5 against 3"]);
}

#[test]
fn each_kind_of_broken_profile_is_found() {
    let cases = [
        ("{selector: {matchExpressions: [{key: a, operator: Is}]}}", "selector-invalid"),
        ("{probability: half}", "probability-invalid"),
        ("{priorityClassName: absent, probability: 1}", "priority-class-missing"),
        ("{patch: {spec: {containers: [{image: nameless}]}}}", "patch-invalid"),
        ("{qosClass: BE, priorityClassName: koord-prod}", "be-priority"),
    ];
    for (spec, rule) in cases {
        let mut broken = profile("p", spec);
        broken["spec"]["namespaceSelector"] = json!({"matchLabels": {"in": "no-namespace"}});
        assert_eq!(findings("", &[broken]), [format!("colocation-{rule} p")]);
    }
}

#[test]
fn pods_with_one_fault_are_one_finding_and_ended_ones_are_none() {
    let mut ended = pod("web", "d", "Q/name: typo");
    ended["status"]["phase"] = "Succeeded".into();
    let pods = [
        pod("web", "a", "Q/name: typo"),
        pod("web", "b", "Q/name: typo"),
        pod("web", "c", "Q/name: typo, other: label"),
        ended,
        pod("web", "e", "Q/name: org"),
        pod("jobs", "f", "Q/name: typo"),
    ];
    let files = Files::with("", &pods);
    let found = files.answer(&[], "audit")["items"].take();
    assert_eq!(column(&found, "/name"), json!(["f", "a", "e"]));
    assert_eq!(column(&found, "/others"), json!([0, 2, 0]));
    assert_eq!(found[2]["rule"], "quota-pod-in-parent");
    for (filter, names) in [("-n jobs", ["f"]), ("-l other", ["c"]), ("--rule quota-pod-in-parent", ["e"])] {
        assert_eq!(column(&files.answer(&[], &format!("audit {filter}"))["items"], "/name"), json!(names));
    }
    let mistyped = files.run("audit --rule quota-pod-in-parnet");
    assert!(mistyped.code == 2 && mistyped.stderr.contains("no rule has the id"), "{mistyped:?}");
    assert_eq!(findings("quota: {supportParentQuotaSubmitPod: true}", &pods[4..5]), [""; 0]);
}

#[test]
fn a_pod_is_unmutated_only_if_it_lacks_what_admission_gives() {
    let sent = pod("jobs", "etl", "tier: batch");
    assert_eq!(findings("", std::slice::from_ref(&sent)), ["colocation-pod-not-mutated etl"]);

    let sidecar = "{selector: {matchLabels: {tier: batch}}, labelSuffixes: {tier: ''}, patch: {spec: {containers: \
                   [{name: sidecar, resources: {requests: {cpu: 1}}}]}}}";
    let profiles = [profile("sidecar", sidecar)];
    let admitted = crate::run::yaml(
        &Files::with("", &profiles).pipe(std::slice::from_ref(&sent), "review -o yaml").ok(),
    );
    assert_eq!(findings("", &[profiles[0].clone(), admitted]), [""; 0]);

    let by_chance =
        profile("batch", "{selector: {matchLabels: {tier: batch}}, schedulerName: other, probability: 99}");
    assert_eq!(findings("", &[by_chance, sent]), [""; 0]);
}

#[test]
fn an_unreadable_annotation_of_a_node_is_found() {
    let node = object("v1", "Node", "{name: odd, annotations: {node.koordinator.sh/reservation: '{'}}", "{}");
    assert_eq!(findings("", &[node]), ["field-unreadable odd"]);
}

#[test]
fn the_pages_of_an_audit_add_up_to_all_findings() {
    let daemon = Daemon::builder().flag("--state", project("daemon/src/commands/demo/cluster.yaml")).start();
    let whole = daemon.get("/v1/audit").ok();
    let (mut seen, mut next) = (Vec::new(), json!("0"));
    while let Some(after) = next.as_str() {
        let mut page = daemon.get(&format!("/v1/audit?limit=2&continue={after}")).ok();
        seen.append(page["items"].as_array_mut().unwrap());
        next = page["continue"].take();
    }
    assert!(seen.len() > 2 && whole["total"] == seen.len(), "{whole}");
    assert_eq!(json!(seen), whole["items"]);
}
