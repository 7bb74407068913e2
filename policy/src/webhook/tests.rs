//! The shape of the plan. What its conditions match is tested against a real API server.

use berthd_model::{Kind, KindSet, State, Time};
use serde_json::{Value, json};

use super::{Entry, Subject, plan};
use crate::policies::{high_availability, hosted_control_plane};
use crate::{Config, Context, Koordinator, Stage, decide};

const HOME: &str = "berthd-system";
const CONSIDER: &str = high_availability::keys::CONSIDER;
const HOSTED: &str = hosted_control_plane::keys::OPT_IN;

fn config(settings: Value) -> Config {
    serde_json::from_value(settings).unwrap()
}

fn entries(settings: Value) -> Vec<Entry> {
    plan(&config(settings), KindSet::default(), HOME)
}

/// `Fail 10`, with a `?` if it has a condition, for each entry that selects the namespace.
fn calls(entries: &[Entry], subject: Subject, namespace: &str, labels: &[&str]) -> Vec<String> {
    let holds = |term: &Value| {
        let value = match term["key"].as_str().unwrap() {
            "kubernetes.io/metadata.name" => namespace,
            key if labels.contains(&key) => "true",
            _ => "",
        };
        term["values"].as_array().unwrap().contains(&json!(value)) == (term["operator"] == "In")
    };
    (entries.iter().filter(|entry| entry.subject == subject).map(|entry| &entry.webhook))
        .filter(|webhook| {
            webhook["namespaceSelector"]["matchExpressions"].as_array().into_iter().flatten().all(holds)
        })
        .map(|webhook| {
            let mark = if webhook["matchConditions"].is_null() { "" } else { "?" };
            format!("{} {}{mark}", webhook["failurePolicy"].as_str().unwrap(), webhook["timeoutSeconds"])
        })
        .collect()
}

#[test]
fn by_default_quotas_and_workloads_fail_closed_and_pods_open() {
    let entries = entries(json!({}));
    assert_eq!(calls(&entries, Subject::NewPods, "shop", &[]), ["Ignore 5"]);
    assert_eq!(calls(&entries, Subject::PodUpdates, "shop", &[]), ["Ignore 5?"]);
    assert_eq!(calls(&entries, Subject::NewQuotas, "shop", &[]), ["Fail 15"]);
    for labels in [&[][..], &[CONSIDER], &[HOSTED], &[CONSIDER, HOSTED]] {
        assert_eq!(calls(&entries, Subject::Workloads, "shop", labels), ["Fail 10?"]);
        assert_eq!(calls(&entries, Subject::Workloads, "kube-system", labels), ["Ignore 10?"]);
    }
}

#[test]
fn system_pods_are_always_exempt_and_quotas_never() {
    let webhook = json!({"webhook": {"failurePolicy": "Fail", "exemptNamespaces": ["lab"]}});
    let entries = entries(json!({"colocation": webhook, "quota": webhook}));
    for namespace in ["kube-system", "koordinator-system", HOME, "lab"] {
        for subject in [Subject::NewPods, Subject::MutatedPods, Subject::PodUpdates] {
            assert_eq!(calls(&entries, subject, namespace, &[]), [""; 0], "{namespace}");
        }
        assert_eq!(calls(&entries, Subject::Quotas, namespace, &[]), ["Fail 15?"]);
    }
}

#[test]
fn policies_that_differ_share_one_call_on_the_terms_of_the_strictest_that_applies() {
    let entries = entries(json!({
        "colocation": {"webhook": {"failurePolicy": "Fail", "timeout": "7s", "exemptNamespaces": ["ci", "lab"]}},
        "ciScheduling": {"enabled": true, "webhook": {"timeout": "2s", "exemptNamespaces": ["shop", "lab"]}},
    }));
    let of = |namespace| calls(&entries, Subject::NewPods, namespace, &[]);
    assert_eq!([of("web"), of("shop"), of("ci")], [["Fail 7"], ["Fail 7"], ["Ignore 2"]]);
    assert_eq!(of("lab"), [""; 0]);
    assert_eq!(entries.iter().filter(|entry| entry.subject == Subject::NewPods).count(), 2);
}

#[test]
fn a_shadow_fails_open_and_quickly_whatever_its_settings() {
    let strict = json!({"failurePolicy": "Fail", "timeout": "30s"});
    let mut config =
        config(json!({"quota": {"shadow": true, "webhook": strict}, "colocation": {"webhook": strict}}));
    config.koordinator = Koordinator::Registered("theirs".into());
    let entries = plan(&config, KindSet::default(), HOME);
    assert_eq!(calls(&entries, Subject::Quotas, "shop", &[]), ["Ignore 1?"]);
    assert_eq!(calls(&entries, Subject::NewPods, "shop", &[]), ["Ignore 1"]);

    config.colocation.shadow = Some(false);
    assert_eq!(calls(&plan(&config, KindSet::default(), HOME), Subject::NewPods, "shop", &[]), ["Fail 30"]);
}

#[test]
fn entries_follow_the_definitions_and_the_enabled_policies() {
    let absent = [Kind::Profile, Kind::Quota, Kind::HostedControlPlane].into_iter().collect();
    let bare = plan(&Config::default(), absent, HOME);
    assert_eq!(calls(&bare, Subject::NewPods, "shop", &[]), ["Ignore 5?"]);
    assert_eq!(calls(&bare, Subject::MutatedPods, "shop", &[]), ["Ignore 5?"]);
    assert_eq!(calls(&bare, Subject::Workloads, "shop", &[HOSTED]), [""; 0]);

    let off = json!({"enabled": false});
    let all_off =
        json!({"colocation": off, "quota": off, "highAvailability": off, "hostedControlPlane": off});
    assert_eq!(entries(all_off), []);
}

#[test]
fn a_policy_is_kept_from_its_exempt_namespace_only_when_the_daemon_registered_itself() {
    let config = config(json!({"colocation": {"webhook": {"exemptNamespaces": ["lab"]}}}));
    let state = State::new(config.settings(), Time(0));
    let denied = |namespace: &str, home| {
        let pod =
            json!({"metadata": {"annotations": {"scheduling.koordinator.sh/reserve-pod": ""}}, "spec": {}});
        let kind = json!({"version": "v1", "kind": "Pod"});
        let request =
            json!({"uid": "1", "kind": kind, "operation": "CREATE", "namespace": namespace, "object": pod});
        let body = json!({"kind": "AdmissionReview", "request": request}).to_string();
        let context = Context { home, ..Context::new(&config, &state, 0) };
        decide(context, &[Stage::Validate], &body).unwrap().denial.is_some()
    };
    let namespaces = ["shop", "lab", "kube-system", HOME];
    assert_eq!(namespaces.map(|namespace| denied(namespace, Some(HOME))), [true, false, false, false]);
    assert_eq!(namespaces.map(|namespace| denied(namespace, None)), [true; 4]);
}

#[test]
fn settings_that_the_api_server_would_refuse_are_errors() {
    let key = |webhook| config(json!({"quota": {"webhook": webhook}})).check().unwrap_err().key;
    for timeout in ["0s", "1500ms", "31s"] {
        assert_eq!(key(json!({"timeout": timeout})), "quota.webhook.timeout");
    }
    assert_eq!(key(json!({"exemptNamespaces": ["team-*"]})), "quota.webhook.exemptNamespaces");
}
