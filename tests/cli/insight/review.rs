use serde_json::{Value, json};

use super::{Files, Q, assert_has, column, documents, object, pod, profile, quota};
use crate::run::{Scratch, project, yaml};

fn job(labels: &str) -> Value {
    let template = pod("jobs", "unused", labels);
    let mut job = object("batch/v1", "CronJob", "{name: nightly}", "{}");
    job["spec"]["jobTemplate"]["spec"]["template"] =
        json!({"metadata": {"labels": template["metadata"]["labels"]}, "spec": template["spec"]});
    job
}

#[test]
fn each_change_is_shown_under_its_rule_and_profile() {
    let files = Files::with("", &[profile("a", "{qosClass: LS, selector: {matchLabels: {tier: batch}}}")]);
    assert_has(
        &files.pipe(&[pod("jobs", "etl", "tier: batch")], "review").ok(),
        &[
            "Pod jobs/etl: changed\n",
            "  colocation-qos-class (batch), over colocation-qos-class (a)\n    + metadata.labels[koordinator.sh/qosClass]: BE\n",
            "  colocation-translation\n    - spec.containers[0].resources.requests.cpu: 1\n",
            "1 object: 1 changed\n",
        ],
    );
}

#[test]
fn each_object_sees_those_before_it_but_not_the_denied() {
    let child = |name, min| quota(name, "Q/parent: org", min);
    let objects = [child("a", 4), child("b", 4), child("c", 2), child("a", 3), child("d", 1)];
    let answer = Files::new().answer(&objects, "review");
    assert_eq!(column(&answer["objects"], "/allowed"), json!([true, false, true, true, true]));
    assert_eq!(answer["objects"][3]["operation"], "UPDATE");
    let output = Files::new().pipe(&objects, "review");
    assert_eq!(output.code, 1);
    assert_has(
        &output.stdout,
        &["quotas/b: denied by quota-min-sum-above-parent", "make 22, above the min 20"],
    );
}

#[test]
fn applying_the_same_manifests_again_changes_and_denies_nothing() {
    let mut bound = quota("leaf", "Q/parent: head", 1);
    bound["metadata"]["annotations"][format!("{Q}/namespaces")] = r#"[ "z", "a" ]"#.into();
    let objects = [
        quota("head", "Q/is-parent: 'true', Q/tree-id: t", 5),
        bound,
        quota("koordinator-system-quota", "", 1),
        pod("jobs", "etl", "tier: batch"),
    ];
    let stored: Vec<Value> =
        serde_saphyr::from_multiple(&Files::new().pipe(&objects, "review -o yaml").ok()).unwrap();
    assert_eq!(stored[1]["metadata"]["labels"][format!("{Q}/tree-id")], "t");
    let again = Files::with("", &stored).answer(&objects, "whatif");
    assert_eq!(column(&again["objects"], "/operation"), json!(vec!["UPDATE"; 4]));
    assert_eq!(json!([again["allowed"], again["quotas"]]), json!([true, []]), "{again:#}");
}

#[test]
fn a_namespace_keeps_the_labels_that_no_apply_set() {
    let objects = [object("v1", "Namespace", "{name: jobs}", "{}"), pod("jobs", "etl", "tier: batch")];
    assert_has(&Files::new().pipe(&objects, "review").ok(), &["Pod jobs/etl: changed"]);

    let mut applied = object("v1", "Namespace", "{name: jobs, labels: {colocation: 'on'}}", "{}");
    applied["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
        applied.to_string().into();
    assert_has(&Files::with("", &[applied]).pipe(&objects, "review").ok(), &["2 objects: 2 allowed"]);
}

#[test]
fn what_a_review_cannot_know_is_noted() {
    let mut classed = pod("jobs", "etl", "");
    classed["spec"]["runtimeClassName"] = "kata".into();
    assert_has(
        &Files::new().pipe(&[quota("org", "", 20), classed], "review").stdout,
        &[&format!("only what an apply has set: {Q}/is-parent"), r#"the RuntimeClass "kata" is not among"#],
    );
}

#[test]
fn a_workload_that_a_stored_scaler_sizes_is_given_no_count() {
    let web = object(
        "apps/v1",
        "Deployment",
        "{name: web, namespace: web}",
        "{template: {spec: {containers: []}}}",
    );
    let target = "{scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 9}";
    let hpa = object("autoscaling/v2", "HorizontalPodAutoscaler", "{name: web, namespace: web}", target);
    let count = |files: Files| {
        yaml(&files.pipe(std::slice::from_ref(&web), "review -o yaml").ok())["spec"]["replicas"].take()
    };
    assert_eq!([count(Files::new()), count(Files::with("", &[hpa]))], [json!(1), Value::Null]);
}

#[test]
fn an_update_is_held_to_the_rules_for_updates() {
    let answer = Files::new().answer(&[pod("web", "front", "koordinator.sh/qosClass: LS")], "review");
    assert_eq!(answer["objects"][0]["denial"]["rule"], "colocation-qos-immutable");
}

#[test]
fn a_workload_shows_what_its_pods_get_and_fails_if_they_would_be_denied() {
    let files = Files::new();
    let text = files.pipe(&[job("tier: batch")], "review -n jobs --explain").ok();
    assert_has(
        &text,
        &["CronJob jobs/nightly: allowed\n  its pods: changed", "✓ batch", "quota koordinator-default-quota"],
    );
    let output = files.pipe(&[job("Q/name: org")], "review -n jobs");
    assert_eq!(output.code, 1);
    assert_has(&output.stdout, &["its pods: denied by quota-pod-in-parent"]);
}

#[test]
fn yaml_output_has_every_allowed_manifest_with_its_values_intact() {
    let texts =
        ["yes", "0644", "1e3", "~", "2027-01-04", "0x1F", "1_000", " a\n\tb \n\n", "a: b # c", "12:30:45"];
    let data: Value = texts.iter().enumerate().map(|(at, text)| (format!("k{at}"), *text)).collect();
    let other = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": data});
    let output = Files::new().pipe(&[other.clone(), quota("x", "Q/parent: gone", 1)], "review -o yaml");
    assert_eq!((output.code, yaml(&output.stdout)), (1, other));
    assert_has(&output.stderr, &["quotas/x: denied by quota-parent-not-found"]);
}

#[test]
fn a_draw_is_never_written_into_a_manifest() {
    let mut nameless = pod("web", "null", "");
    nameless["metadata"]["generateName"] = "web-".into();
    let files = Files::with("", &[profile("half", "{probability: 50, schedulerName: other}")]);
    assert!(!files.pipe(std::slice::from_ref(&nameless), "review -o yaml").ok().contains("berthd/"));
    assert_has(&files.pipe(&[nameless], "review").ok(), &["only 50% of pods"]);
}

#[test]
fn a_shadow_policy_is_reported_and_fails_nothing() {
    let files = Files::with("{quota: {shadow: true}, colocation: {shadow: true}}", &[]);
    let text =
        files.pipe(&[quota("x", "Q/parent: org", 30), pod("jobs", "etl", "tier: batch")], "review").ok();
    assert_has(
        &text,
        &[
            "shadow: would be denied by quota-min-sum-above-parent",
            "shadow: would be changed by",
            "2 allowed",
        ],
    );
}

#[test]
fn a_folder_is_checked_on_its_own_in_an_empty_cluster() {
    let scratch = Scratch::new();
    scratch.write("empty.yaml", "");
    scratch.write("git/1-org.yaml", documents(&[quota("org", "Q/is-parent: 'true'", 5)]));
    scratch.write("git/2-teams.yaml", documents(&[quota("a", "Q/parent: org", 5), job("")]));
    let text = scratch.run(&["review", "git", "-n", "new", "--config", "empty.yaml"]).ok();
    assert_has(&text, &["\"new\" was not given", "3 objects: 2 changed, 1 allowed"]);
}

#[test]
fn a_malformed_manifest_is_bad_input_that_names_the_object_and_field() {
    let files = Files::new();
    for (field, value) in
        [("containers", json!("none")), ("containers", json!([7])), ("overhead", json!({"cpu": "much"}))]
    {
        let mut broken = pod("web", "odd", "");
        broken["spec"][field] = value;
        files.pipe(&[broken], "review").fails_with(&["Pod web/odd", field]);
    }
    for (pointer, value) in [("/metadata/labels", json!(3)), ("/spec", json!([])), ("/metadata", json!("x"))]
    {
        for mut stored in [pod("web", "front", ""), quota("web", "", 1)] {
            *stored.pointer_mut(pointer).unwrap() = value.clone();
            let output = files.pipe(&[stored], "review");
            assert!(output.code > 0 && !output.stderr.contains("panicked"), "{output:?}");
        }
    }
}

#[test]
fn the_example_gives_the_verdicts_that_its_comments_say() {
    let [state, example] = ["daemon/src/commands/demo/cluster.yaml", "examples/manifests"].map(project);
    let output =
        Scratch::new().run(&["review", example.to_str().unwrap(), "--state", state.to_str().unwrap()]);
    assert_has(&output.stdout, &["quotas/reviews: denied", "3 objects: 1 denied, 2 changed"]);
}
