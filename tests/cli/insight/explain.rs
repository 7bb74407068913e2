use berthd_model::{Amount, Quantity};
use serde_json::{Value, json};

use super::{Files, assert_has, column, pod, profile, quota};
use crate::support::Daemon;

#[test]
fn a_profile_that_does_not_match_is_shown_with_its_term_and_the_label_found() {
    let files = Files::with("", &[pod("web", "a", "tier: batch"), pod("jobs", "b", "tier: bach")]);
    assert_has(
        &files.run("explain pod a -n web").ok(),
        &["✗ batch  its namespaceSelector needs colocation=on; the Namespace has no such label"],
    );
    assert_has(
        &files.run("explain pod/jobs/b").ok(),
        &["its selector needs tier=batch; the pod has tier=bach"],
    );
    assert_eq!(column(&files.answer(&[], "explain pods -l tier")["items"], "/name"), json!(["b", "a"]));
    files.run("explain pod absent").fails_with(&["there is no Pod default/absent"]);
    files.run("explain node node").fails_with(&["explain pod NAME"]);
}

#[test]
fn a_pod_that_is_older_than_its_profile_is_shown_what_it_lacks() {
    let text = Files::with("", &[pod("jobs", "etl", "tier: batch")]).run("explain pod jobs/etl").ok();
    assert_has(
        &text,
        &["✓ batch", "+ metadata.labels[koordinator.sh/qosClass]: BE", "batch-cpu]: 1k", "recreate"],
    );
}

#[test]
fn an_overwritten_profile_is_named_though_the_pod_has_the_final_value() {
    let objects = [
        profile("first", "{labels: {pool: a}}"),
        profile("second", "{labels: {pool: b}}"),
        pod("web", "p", "pool: b"),
    ];
    let files = Files::with("", &objects);
    assert_has(&files.run("explain pod web/p").ok(), &["second overwrites first in metadata.labels.pool"]);
    assert_eq!(files.answer(&[], "explain pod web/p")["lacks"], json!([]));
}

#[test]
fn a_pod_is_told_its_quota_and_why() {
    let files = Files::with(
        "",
        &[pod("web", "named", "Q/name: jobs"), pod("web", "typo", "Q/name: jbos"), pod("jobs", "stray", "")],
    );
    for (pod, quota, why) in [
        ("web/front", "web", "binds the namespace"),
        ("web/named", "jobs", "names it"),
        ("web/typo", "koordinator-default-quota", "\"jbos\", which does not exist"),
        ("jobs/stray", "koordinator-default-quota", "no quota claims"),
    ] {
        let found = files.answer(&[], &format!("explain pod {pod}"))["quota"].take();
        assert_eq!(found["name"], quota);
        assert_has(found["reason"].as_str().unwrap(), &[why]);
    }
    let front = files.answer(&[], "explain pod web/front")["quota"].take();
    assert_eq!(json!([front["charged"], front["ignored"]]), json!([{"cpu": "3"}, {"memory": "1Gi"}]));
}

#[test]
fn a_quota_shows_the_terms_of_its_figures_and_its_room() {
    let mut pending = pod("jobs", "queued", "Q/name: web");
    pending["spec"]["nodeName"].take();
    let files = Files::with("", &[pending]);
    assert_has(
        &files.run("explain quota web").ok(),
        &[
            "a leaf under org",
            "3 from its bound pods + 1 from its pending pods",
            "min can rise by 6 to 14: its parent org has a min of 20, and its siblings hold 6 (quota-min-sum-above-parent)",
            "jobs/queued (pending)",
        ],
    );
    let children = files.answer(&[], "explain quota org")["children"]["items"].take();
    assert_eq!(column(&children, "/guaranteed/cpu"), json!(["6", "8"]));
}

#[test]
fn headroom_is_exactly_where_admission_starts_to_deny() {
    let tree = |name, labels: &str, min| quota(name, &format!("Q/tree-id: t, {labels}"), min);
    let objects = [
        tree("head", "Q/is-parent: 'true'", 10),
        tree("a", "Q/parent: head", 2),
        tree("b", "Q/parent: head", 2),
        pod("web", "b1", "Q/name: b"),
        pod("web", "b2", "Q/name: b"),
        pod("web", "b3", "Q/name: b"),
    ];
    let files = Files::with("quota: {guaranteeUsage: true}", &objects);
    for (name, up_to, rule) in [
        ("web", "14", "quota-min-sum-above-parent"),
        ("jobs", "10", "quota-min-above-max"),
        ("org", "40", "quota-min-above-max"),
        ("a", "7", "quota-guarantee-unbacked"),
    ] {
        let room = files.answer(&[], &format!("explain quota {name}"))["resources"][0]["headroom"].take();
        assert_eq!(json!([room["upTo"], room["rule"]]), json!([up_to, rule]), "{name}");
        let beyond = (up_to.parse::<Quantity>().unwrap().amount() + Amount::from_millis(1)).quantity("cpu");
        let denial = |min: &str| {
            files.answer(&[], &format!("whatif --min {name}:cpu={min}"))["objects"][0]["denial"].take()
        };
        assert_eq!(
            json!([denial(up_to), denial(&beyond.to_string())["rule"]]),
            json!([null, rule]),
            "{name}"
        );
    }
}

#[test]
fn the_pages_of_a_quotas_pods_add_up_to_its_request() {
    let mut pods: Vec<Value> = Vec::new();
    for namespace in ["jobs", "quotas", "web"] {
        for (at, label) in
            ["", "Q/name: web", "Q/name: jobs", "Q/name: typo", "", "Q/name: web"].iter().enumerate()
        {
            pods.push(pod(namespace, &format!("p{at}"), label));
        }
    }
    pods[1]["status"]["phase"] = "Failed".into();
    let files = Files::with("", &[]);
    let state = files.0.write("state/b.yaml", super::documents(&pods));
    let daemon = Daemon::builder().flag("--state", state.parent().unwrap()).start();
    for (name, request) in [("web", 10), ("jobs", 3), ("koordinator-default-quota", 7)] {
        let (mut sum, mut next) = (0, json!(""));
        let cpu = |value: &Value| value.as_str().unwrap().parse::<u32>().unwrap();
        while let Some(after) = next.as_str() {
            let mut page = daemon.get(&format!("/v1/explain/quotas/{name}?limit=2&podsAfter={after}")).ok();
            assert_eq!(cpu(&page["resources"][0]["request"]["value"]), request);
            sum += page["pods"]["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|pod| cpu(&pod["charged"]["cpu"]))
                .sum::<u32>();
            next = page["pods"]["continue"].take();
        }
        assert_eq!(sum, request, "{name}");
    }
    let children =
        |query: &str| daemon.get(&format!("/v1/explain/quotas/org?limit=1{query}")).ok()["children"].take();
    assert_eq!(children("")["continue"], "jobs");
    assert_eq!(column(&children("&childrenAfter=jobs")["items"], "/name"), json!(["web"]));
}

#[test]
fn an_exempt_namespace_is_explained_and_predicted_and_is_no_finding() {
    let files = Files::with(
        "colocation: {webhook: {exemptNamespaces: [jobs]}}",
        &[pod("jobs", "etl", "tier: batch")],
    );
    assert_has(&files.run("explain pod jobs/etl").ok(), &["exempt from colocation"]);
    assert_has(
        &files.pipe(&[pod("jobs", "new", "tier: batch")], "review").ok(),
        &["exempt from colocation", "1 allowed"],
    );
    files.run("audit").ok();
}
