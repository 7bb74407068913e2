//! An index answers as a scan of all objects would.

use berthd_model::{Kind, ScalerKind, Settings, StringMap};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::selectors::{labels, scan_matches, selector};
use crate::support::{Cluster, for_seeds, name, namespace, one_in, pick};

const NAMES: [&str; 3] = ["web", "web-2", "db"];
const WORKLOADS: [&str; 2] = ["Deployment", "StatefulSet"];

fn scaler(rng: &mut Rng) -> (Kind, Value) {
    let metadata = json!({"name": pick(rng, &["s0", "s1", "s2", "s3"]), "namespace": pick(rng, &["x", "y"])});
    let version = if one_in(rng, 6) { "example.com/v1" } else { "apps/v1" };
    let target = json!({"apiVersion": version, "kind": pick(rng, &WORKLOADS), "name": pick(rng, &NAMES)});
    let max = rng.i64(1..9);
    if rng.bool() {
        (Kind::Hpa, json!({"metadata": metadata, "spec": {"scaleTargetRef": target, "maxReplicas": max}}))
    } else {
        let hpa = json!({"deploy": !one_in(rng, 4), "template": {"spec": {"maxReplicas": max}}});
        (Kind::Hvpa, json!({"metadata": metadata, "spec": {"targetRef": target, "hpa": hpa}}))
    }
}

/// The first HPA by name, or else the first Hvpa that scales horizontally.
fn scan_scalers<'c>(cluster: &'c Cluster, home: &str, target: &Value) -> Option<(ScalerKind, &'c str, i64)> {
    let here = |kind| cluster.all(kind).filter(|scaler| namespace(scaler) == home);
    let hpas = here(Kind::Hpa)
        .filter(|hpa| hpa["spec"]["scaleTargetRef"] == *target)
        .map(|hpa| (ScalerKind::HorizontalPodAutoscaler, hpa, &hpa["spec"]));
    let hvpas = here(Kind::Hvpa)
        .filter(|hvpa| hvpa["spec"]["targetRef"] == *target && hvpa["spec"]["hpa"]["deploy"] == true)
        .map(|hvpa| (ScalerKind::Hvpa, hvpa, &hvpa["spec"]["hpa"]["template"]["spec"]));
    let (kind, scaler, spec) = hpas.chain(hvpas).next()?;
    Some((kind, name(scaler), spec["maxReplicas"].as_i64().unwrap()))
}

#[test]
fn a_workloads_scaler_is_the_one_that_a_scan_finds() {
    for_seeds(15, |rng| {
        let mut cluster = Cluster::new(Settings::default());
        for _ in 0..50 {
            let (kind, scaler) = scaler(rng);
            cluster.churn(rng, kind, scaler);
            for (kind, name) in WORKLOADS.into_iter().flat_map(|kind| NAMES.map(|name| (kind, name))) {
                let found = cluster.state.scalers().of("x", kind, name);
                assert_eq!(
                    found.map(|scaler| (scaler.kind, scaler.name.as_str(), scaler.max_replicas)),
                    scan_scalers(
                        &cluster,
                        "x",
                        &json!({"apiVersion": "apps/v1", "kind": kind, "name": name})
                    ),
                );
            }
        }
        cluster.assert_empties(rng);
    });
}

#[test]
fn the_candidates_hold_every_profile_that_matches_in_order_of_name() {
    for_seeds(15, |rng| {
        let mut cluster = Cluster::new(Settings::default());
        for _ in 0..50 {
            let spec = json!({"selector": selector(rng), "namespaceSelector": selector(rng)});
            let profile = json!({"metadata": {"name": format!("p{}", rng.u32(..20))}, "spec": spec});
            cluster.churn(rng, Kind::Profile, profile);

            let (pod, home) = (labels(rng), (!one_in(rng, 4)).then(|| labels(rng)));
            let scanned = cluster.all(Kind::Profile).filter(|profile| {
                scan_matches(&profile["spec"]["selector"], &pod)
                    && home
                        .as_ref()
                        .is_none_or(|home| scan_matches(&profile["spec"]["namespaceSelector"], home))
            });
            let indexed = cluster.state.profiles().candidates(home.as_ref(), &pod).filter(|profile| {
                profile.selector.matches(&pod)
                    && home.as_ref().is_none_or(|home| profile.namespace_selector.matches(home))
            });
            assert_eq!(
                Vec::from_iter(indexed.map(|profile| profile.key.name.as_str())),
                Vec::from_iter(scanned.map(name))
            );
        }
    });
}

#[test]
fn profiles_that_require_another_label_are_no_candidates_unless_they_are_invalid() {
    let mut cluster = Cluster::new(Settings::default());
    let mut add = |name: &str, expressions: Value| {
        let selector =
            json!({"matchLabels": {"tier": "batch", "app": name}, "matchExpressions": expressions});
        cluster.put(Kind::Profile, json!({"metadata": {"name": name}, "spec": {"selector": selector}}));
    };
    NAMES.into_iter().for_each(|name| add(name, json!([])));
    add("invalid", json!([{"key": "zone", "operator": "Near"}]));

    let pod = StringMap::from_iter([("tier", "batch"), ("app", "web")]);
    let candidates = cluster.state.profiles().candidates(None, &pod);
    assert_eq!(Vec::from_iter(candidates.map(|profile| profile.key.name.as_str())), ["invalid", "web"]);
}
