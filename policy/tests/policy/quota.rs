//! The rules of the tree beyond the corpus: dry runs, broken trees, audits, and writes in flight.

use std::sync::Arc;
use std::time::Duration;

use berthd_model::quota::ROOT;
use berthd_model::records::keys;
use berthd_model::{Change, Key, Kind};
use berthd_policy::policies::quota::flight::{
    Expiry, InFlight, LIFETIME, MAX_BYTES, MAX_ENTRIES_A_NAME, Mirrored,
};
use berthd_policy::policies::quota::{Write, violations};
use berthd_policy::{Config, Decision, Denial, Miss};
use serde_json::{Value, json};

use crate::support::{Cluster, review};

/// A quota that takes children, at resourceVersion 5.
fn quota(name: &str, parent: &str, min: u32) -> Value {
    json!({
        "apiVersion": "scheduling.sigs.k8s.io/v1alpha1",
        "kind": "ElasticQuota",
        "metadata": {
            "name": name, "namespace": "quotas", "uid": name, "resourceVersion": "5",
            "labels": {keys::PARENT: parent, keys::IS_PARENT: "true"},
        },
        "spec": {"min": {"cpu": min}, "max": {"cpu": 100}},
    })
}

fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn cluster(config: &str, quotas: impl IntoIterator<Item = Value>) -> Cluster {
    let mut cluster = Cluster::new(config, "");
    quotas.into_iter().for_each(|quota| cluster.store(&quota));
    cluster
}

fn update(cluster: &Cluster, old: &Value, new: &Value) -> Decision {
    cluster.decide(&review("UPDATE", new, old)).decision
}

fn rule(denial: &Option<Denial>) -> &str {
    denial.as_ref().map_or("allowed", |denial| denial.rule.id)
}

fn creation(cluster: &Cluster, quota: &Value) -> Write {
    cluster.create(quota).decision.quota_write.expect("a write to coordinate")
}

fn mirrored(cluster: &Cluster, version: u64) -> Mirrored {
    Mirrored { state: Arc::new(cluster.state.clone()), version }
}

/// Admits a write, and passes the list through its text as the Lease does.
fn admit(list: &mut InFlight, cluster: &Cluster, write: &Write) -> Option<Denial> {
    let id = list.entries().len() as u64;
    let verdict = list.admit(&cluster.config.quota, &cluster.state, write, id.into());
    *list = InFlight::parse(&list.to_string()).unwrap();
    verdict.denial
}

#[test]
fn a_dry_run_is_let_off_its_missing_parent_and_nothing_else() {
    let tree = json!({"metadata": {"labels": {keys::TREE_ID: "t"}}});
    let stored = [quota("team", ROOT, 4), quota("web", "team", 4)].map(|quota| with(quota, tree.clone()));
    let cluster = cluster("quota: {dryRunAllowsMissingParent: true, guaranteeUsage: true}", stored.clone());
    let dry = |operation, new: &Value, old: &Value| {
        cluster.decide(&with(review(operation, new, old), json!({"request": {"dryRun": true}}))).decision
    };
    let moved = |min| with(quota("team", "org", min), tree.clone());

    let passed = dry("UPDATE", &moved(9), &stored[0]);
    assert_eq!((rule(&passed.denial), passed.warnings.len()), ("allowed", 1));
    assert_eq!(dry("CREATE", &quota("new", "org", 1), &Value::Null).warnings.len(), 1);
    assert_eq!(rule(&dry("UPDATE", &moved(3), &stored[0]).denial), "quota-min-below-children");
    assert_eq!(
        rule(&dry("CREATE", &quota("loop", "loop", 1), &Value::Null).denial),
        "quota-parent-not-found"
    );
    assert_eq!(rule(&update(&cluster, &stored[0], &moved(9)).denial), "quota-parent-not-found");
}

#[test]
fn only_writes_that_depend_on_other_quotas_are_coordinated() {
    let org = quota("org", ROOT, 4);
    let cluster = cluster("{}", [org.clone()]);
    let light = update(&cluster, &org, &with(org.clone(), json!({"spec": {"min": {"cpu": "4000m"}}})));
    assert!(light.quota_write.is_none() && light.reads.iter().next().is_none());
    assert!(cluster.create(&quota("huge", ROOT, 101)).decision.quota_write.is_none());

    let denied = cluster.create(&quota("web", "org", 5)).decision;
    assert!(denied.denial.is_some() && denied.quota_write.is_some());
    assert_eq!(denied.reads.iter().collect::<Vec<_>>(), [Kind::Quota]);
    assert_eq!(cluster.create(&quota("web", "lab", 1)).decision.misses, [Miss::Quota("lab".into())]);

    let shadow = Cluster::new("quota: {shadow: true}", "");
    for parent in [ROOT, "lab"] {
        let decision = shadow.create(&quota("web", parent, 1)).decision;
        assert!(decision.quota_write.is_none() && decision.misses.is_empty());
    }
}

#[test]
fn the_setting_for_resource_keys_is_suggested_only_where_it_helps() {
    let gpu = json!({"spec": {"max": {"gpu": 1}}});
    let cluster = cluster("{}", [with(quota("org", ROOT, 4), gpu.clone()), quota("lab", ROOT, 4)]);
    let suggests =
        |quota| cluster.create(&quota).decision.denial.unwrap().message.contains("enableUpdateResourceKey");
    assert!(suggests(quota("fewer", "org", 1)));
    assert!(!suggests(with(quota("more", "lab", 1), gpu)));
    assert!(!suggests(with(quota("other", "org", 1), json!({"spec": {"max": {"fpga": 1}}}))));
}

#[test]
fn walks_end_on_a_deep_chain_and_on_a_stored_cycle() {
    const DEPTH: usize = 10_000;
    let tree = json!({"metadata": {"labels": {keys::TREE_ID: "t"}}});
    let link =
        |at: usize, parent: usize| with(quota(&format!("q{at}"), &format!("q{parent}"), 0), tree.clone());
    let top = with(quota("q0", ROOT, 0), tree.clone());
    let chain = [top.clone()].into_iter().chain((1..DEPTH).map(|at| link(at, at - 1)));
    let mut cluster = cluster("quota: {guaranteeUsage: true}", chain);
    assert_eq!(rule(&update(&cluster, &top, &link(0, DEPTH - 1)).denial), "quota-parent-cycle");

    cluster.store(&link(0, 2));
    let old = link(DEPTH - 2, DEPTH - 3);
    cluster.store(&with(link(DEPTH - 3, DEPTH - 4), json!({"spec": {"min": {"cpu": 1}}})));
    cluster.store(&with(quota("beside", &format!("q{}", DEPTH - 3), 0), tree.clone()));
    cluster.store(&json!({"apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": "p", "labels": {keys::NAME: "beside"}},
        "spec": {"nodeName": "n", "containers": [{"resources": {"requests": {"cpu": 1}}}]}}));
    let raised = with(old.clone(), json!({"spec": {"min": {"cpu": 1}}}));
    assert_eq!(rule(&update(&cluster, &old, &raised).denial), "quota-guarantee-unbacked");
}

#[test]
fn an_audit_gets_every_rule_that_a_stored_quota_breaks() {
    let stored =
        [quota(ROOT, "", 0), quota("org", ROOT, 4), quota("team", "org", 200), quota("lost", "gone", 1)];
    let cluster = cluster("{}", stored);
    let broken = |name| -> Vec<&str> {
        let quota = cluster.state.quota_tree().stored(name).unwrap();
        violations(&cluster.config.quota, &cluster.state, quota).iter().map(|denial| denial.rule.id).collect()
    };
    assert_eq!(broken(ROOT), [""; 0]);
    assert_eq!(broken("org"), ["quota-min-below-children"]);
    assert_eq!(broken("team"), ["quota-min-above-max", "quota-min-sum-above-parent"]);
    assert_eq!(broken("lost"), ["quota-parent-not-found"]);
}

#[test]
fn the_accounting_follows_the_settings_while_the_policy_is_off() {
    let config = |text| serde_saphyr::from_str::<Config>(text).unwrap();
    assert!(config("quota: {enabled: false, guaranteeUsage: true}").settings().accounting.guarantee_usage);
    assert_eq!(
        config("quota: {systemQuotaMax: {cpu: -1}}").check().unwrap_err().key,
        "quota.systemQuotaMax.cpu"
    );
}

#[test]
fn a_sum_takes_each_names_largest_min_and_the_denial_names_the_entry_that_tips_it() {
    let web = quota("web", "org", 3);
    let (cluster, mut list) = (cluster("{}", [quota("org", ROOT, 10), web.clone()]), InFlight::default());
    for min in [1, 6, 5] {
        let write = update(&cluster, &web, &quota("web", "org", min)).quota_write.unwrap();
        assert_eq!(admit(&mut list, &cluster, &write), None);
    }
    let denial = admit(&mut list, &cluster, &creation(&cluster, &quota("new", "org", 5))).unwrap();
    assert_eq!((denial.rule.id, denial.retry_after_seconds), ("quota-write-pending", Some(8)));
    assert!(
        denial.message.contains(r#"update of "quotas/web" (entry 0000000000000001)"#),
        "{}",
        denial.message
    );
    let alone = admit(&mut list, &cluster, &creation(&cluster, &quota("new", "org", 8)));
    assert_eq!(rule(&alone), "quota-min-sum-above-parent");
    assert_eq!(admit(&mut list, &cluster, &creation(&cluster, &quota("new", "org", 4))), None);
}

#[test]
fn an_entry_settles_only_on_a_mirror_that_has_passed_it() {
    let org = quota("org", ROOT, 4);
    let (mut cluster, mut list) = (cluster("{}", [org.clone()]), InFlight::default());
    admit(&mut list, &cluster, &update(&cluster, &org, &quota("org", ROOT, 5)).quota_write.unwrap());
    admit(&mut list, &cluster, &creation(&cluster, &quota("lab", ROOT, 1)));
    let left = |cluster: &Cluster, version| -> Vec<String> {
        list.left_by(&mirrored(cluster, version))
            .entries()
            .iter()
            .map(|entry| entry.key().name.to_string())
            .collect()
    };
    assert_eq!(left(&cluster, 9), ["org", "lab"]);
    cluster.store(&with(quota("lab", ROOT, 1), json!({"metadata": {"uid": "of a rival"}})));
    cluster.state.apply(Change::delete(Kind::Quota, Key::new("quotas", "org")));
    assert_eq!(left(&cluster, 4), ["org", "lab"]);
    assert_eq!(left(&cluster, 9), ["lab"]);
    cluster.store(&quota("lab", ROOT, 1));
    assert_eq!(left(&cluster, 9), [""; 0]);
}

#[test]
fn an_entry_expires_only_by_a_list_that_began_after_its_last_chance() {
    let (cluster, mut list, mut expiry) = (Cluster::new("{}", ""), InFlight::default(), Expiry::default());
    admit(&mut list, &cluster, &creation(&cluster, &quota("org", ROOT, 1)));
    let second = Duration::from_secs(1);
    expiry.observe(&list, second);
    expiry.observe(&list, LIFETIME);
    assert!(!expiry.wants_list(&list, LIFETIME) && expiry.wants_list(&list, LIFETIME + second));
    for (begun, left) in [(LIFETIME, 1), (LIFETIME + second, 0)] {
        expiry.listed(begun);
        list.expire(&expiry);
        assert_eq!(list.entries().len(), left);
    }
}

#[test]
fn the_list_is_bounded_by_name_and_in_size() {
    let (cluster, mut list) = (Cluster::new("{}", ""), InFlight::default());
    let again = creation(&cluster, &quota("org", ROOT, 1));
    (0..MAX_ENTRIES_A_NAME).for_each(|_| assert_eq!(admit(&mut list, &cluster, &again), None));
    assert_eq!(rule(&admit(&mut list, &cluster, &again)), "quota-write-pending");

    let bulky = |index| {
        let namespaces: Vec<String> = (0..200).map(|at| format!("{index:030}-{at:030}")).collect();
        let binding = json!({"metadata": {"annotations": {keys::NAMESPACES: json!(namespaces).to_string()}}});
        creation(&cluster, &with(quota(&format!("q{index}"), ROOT, 1), binding))
    };
    let denial = (0..100).find_map(|index| admit(&mut list, &cluster, &bulky(index))).unwrap();
    assert!(denial.retry_after_seconds.is_some() && denial.message.contains("limit"), "{denial:?}");
    assert!((MAX_BYTES * 9 / 10..=MAX_BYTES).contains(&list.to_string().len()));
}
