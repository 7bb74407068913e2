use serde_json::json;

use super::{STATE, changes_pods, metric, on_files, review, scrape};
use crate::support::{Daemon, Port, eventually};

/// The `berthd_rule_hits_total` lines.
fn hits(daemon: &Daemon) -> Vec<String> {
    scrape(daemon)
        .lines()
        .filter_map(|line| line.strip_prefix("berthd_rule_hits_total"))
        .map(String::from)
        .collect()
}

fn verdicts(daemon: &Daemon, stage: &str, verdict: &str) -> Option<f64> {
    metric(
        daemon,
        &format!(r#"berthd_admission_requests_total{{stage="{stage}",kind="Pod",verdict="{verdict}"}}"#),
    )
}

#[test]
fn verdicts_errors_and_rules_are_counted_once_a_request() {
    let daemon = on_files("{}").start();
    assert!(changes_pods(&daemon));
    let answer = daemon.webhook().post("/validate", &review(json!({"koordinator.sh/qosClass": "LSR"}))).ok();
    assert_eq!(daemon.webhook().post("/validate", &json!({})).status, 400);
    // A question is no request of the API server's.
    daemon.query().post("/v1/review", &review(json!({}))).ok();

    assert_eq!(verdicts(&daemon, "mutate", "changed"), Some(1.0));
    assert_eq!(verdicts(&daemon, "validate", "denied"), Some(1.0));
    assert_eq!(verdicts(&daemon, "validate", "allowed"), Some(0.0));
    for (series, count) in [
        (r#"berthd_admission_errors_total{stage="validate",code="400"}"#, 1.0),
        (r#"berthd_admission_duration_seconds_count{stage="mutate",kind="Pod"}"#, 1.0),
        (r#"berthd_policy_duration_seconds_count{policy="colocation"}"#, 2.0),
        (r#"berthd_policy_duration_seconds_count{policy="quota"}"#, 0.0),
    ] {
        assert_eq!(metric(&daemon, series), Some(count), "{series}");
    }
    let rule = &answer["response"]["auditAnnotations"]["denied-by"];
    let hits = hits(&daemon);
    assert!(
        hits.contains(&format!(r#"{{policy="colocation",rule={rule},effect="denied",mode="on"}} 1"#)),
        "{hits:?}"
    );
    assert!(hits.iter().any(|line| line.contains(r#"effect="changed""#)), "{hits:?}");
    assert!(hits.iter().all(|line| line.ends_with(" 1")), "{hits:?}");
}

#[test]
fn what_a_shadow_would_do_is_counted_apart() {
    let daemon = on_files("colocation: {shadow: true}").start();
    assert!(!changes_pods(&daemon));
    assert_eq!(verdicts(&daemon, "mutate", "allowed"), Some(1.0));
    let hits = hits(&daemon);
    assert!(!hits.is_empty());
    assert!(hits.iter().all(|line| line.ends_with(r#"effect="changed",mode="shadow"} 1"#)), "{hits:?}");
}

#[test]
fn the_alerts_the_dashboard_and_the_manual_name_only_metrics_that_exist() {
    // With a cluster that is away, so that there is a store, and a kind that has never been listed.
    let (folder, nobody) = (tempfile::tempdir().unwrap(), Port::reserve());
    let kubeconfig = json!({
        "current-context": "a",
        "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", nobody.address())}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
    });
    std::fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
    let daemon = Daemon::builder().flag("--kubeconfig", folder.path().join("kubeconfig")).start();
    assert_eq!(metric(&daemon, r#"berthd_mirror_staleness_seconds{kind="Pod"}"#), Some(f64::INFINITY));
    eventually("the store to be open", || metric(&daemon, "berthd_store_durable") == Some(1.0));

    let page = scrape(&daemon);
    let manual = include_str!("../../../docs/operations.md");
    let examples = [
        include_str!("../../../examples/monitoring/alerts.yaml"),
        include_str!("../../../examples/monitoring/dashboard.json"),
    ];
    let families: Vec<&str> =
        page.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()).collect();
    let words = examples
        .iter()
        .chain([&manual])
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    for name in words.filter(|word| word.starts_with("berthd_")) {
        let family = ["_total", "_bucket", "_count"].iter().find_map(|suffix| name.strip_suffix(suffix));
        assert!(families.contains(&family.unwrap_or(name)), "there is no {name}");
    }
    for family in families {
        assert!(manual.contains(family), "docs/operations.md lacks {family}");
    }
}

#[test]
fn an_odd_name_stays_inside_its_label() {
    let quota = r#"{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: odd, namespace: a},
        spec: {max: {"a\"b\nc": 1}}}"#;
    let daemon = Daemon::builder().state(&format!("{STATE}---\n{quota}")).start();
    assert_eq!(metric(&daemon, r#"berthd_quota_max{quota="odd",resource="a\"b\nc"}"#), Some(1.0));
}
