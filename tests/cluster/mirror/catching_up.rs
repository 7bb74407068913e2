//! Not waiting for the watch: look-ups, relists on request, and changes of configuration.

use berthd::cluster::{Lookup, Scope};
use berthd_model::{Change, Key, Kind, KindSet, Phase, PoolSettings, Settings};
use serde_json::json;

use super::{LONG, Mirrored, block_on, everything, pod, quota, version_of};
use crate::support::ControlPlane;

#[test]
fn look_ups_waits_and_relists_see_every_write_that_came_before_them() {
    let cluster = ControlPlane::start_without_definitions();
    cluster.install_definition("ElasticQuota");
    let (api, mirrored) = (cluster.api(), Mirrored::fresh(&cluster.kubeconfig(), None));
    let look_up = |lookup| block_on(mirrored.cluster.look_up(lookup, LONG)).unwrap();
    let exists =
        |changes: Vec<Change>| changes.iter().map(|change| change.entry.is_some()).collect::<Vec<_>>();

    assert_eq!(
        look_up(Lookup::Namespace("team".into())),
        [Change::delete(Kind::Namespace, Key::new("", "team"))]
    );
    api.create_namespace("team", json!({}));
    assert_eq!(exists(look_up(Lookup::Namespace("team".into()))), [true]);
    assert_eq!(exists(look_up(Lookup::Namespace("team/status".into()))), [false]);
    assert_eq!(exists(look_up(Lookup::PriorityClass("system-node-critical".into()))), [true]);
    api.create(
        "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: team},
          spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}",
    )
    .ok();
    let scalers = KindSet::from_iter([Kind::Hpa, Kind::Hvpa]);
    assert_eq!(exists(look_up(Lookup::Within(scalers, "team".into()))), [true]);
    assert_eq!(look_up(Lookup::Within(scalers, "default".into())), []);

    let written = version_of(&api.create(quota("team")).ok());
    assert!(block_on(mirrored.cluster.wait_for_version(Kind::Quota, written, LONG)));
    assert_eq!(mirrored.names(Kind::Quota), ["team"]);

    // No quota event will ever carry a pod's version: only a list gets there.
    let later = version_of(&api.create(pod("web")).ok());
    assert!(!block_on(mirrored.cluster.wait_for_version(Kind::Quota, later, LONG / 600)));
    let listed = block_on(mirrored.cluster.relist(Kind::Quota, LONG)).unwrap();
    assert!(listed >= later);
    assert_eq!(mirrored.health(Kind::Quota).version, Some(listed.to_string()));
    assert_eq!(block_on(mirrored.cluster.relist(Kind::Hvpa, LONG)).unwrap(), 0);
}

#[test]
fn a_change_of_configuration_lists_the_kinds_and_fields_that_were_not_kept() {
    let cluster = ControlPlane::start_without_definitions();
    cluster.api().create(pod("web")).ok();
    cluster
        .api()
        .create("{apiVersion: v1, kind: Node, metadata: {name: a, annotations: {keep: 'yes'}}}")
        .ok();
    let nodes = KindSet::default().with(Kind::Node);
    let plain = Scope { kinds: nodes.with(Kind::Namespace), ..everything() };
    let pools = PoolSettings {
        class_label: "class".into(),
        min_age_seconds: 0,
        keep_key: "keep".into(),
        require_annotations: Default::default(),
        spot: None,
    };
    let settings = Settings { pools: Some(pools), ..Settings::default() };
    let with_pools = Scope { kinds: nodes.with(Kind::Pod), settings, ..everything() };
    let keeps_annotation = |mirrored: &Mirrored| {
        mirrored.state().tables().nodes[&Key::new("", "a")].annotations.get("keep").is_some()
    };

    let data = cluster.folder().join("data");
    let mirrored = Mirrored::start(&cluster.kubeconfig(), Some(&data), plain.clone());
    block_on(mirrored.cluster.relist(Kind::Node, LONG)).unwrap();
    assert!(!keeps_annotation(&mirrored));
    block_on(mirrored.cluster.reconfigure(with_pools.clone()));
    assert!(keeps_annotation(&mirrored));
    assert_eq!(mirrored.state().settings(), &with_pools.settings);
    assert_eq!(mirrored.names(Kind::Pod), ["web"]);
    assert_eq!(
        (mirrored.health(Kind::Namespace).phase, mirrored.names(Kind::Namespace)),
        (Phase::Off, vec![])
    );

    block_on(mirrored.cluster.reconfigure(plain));
    drop(mirrored);
    let restarted = Mirrored::start(&cluster.kubeconfig(), Some(&data), with_pools);
    restarted.wait_for_all("settle", |health| health.is_settled());
    assert!(keeps_annotation(&restarted));
}
