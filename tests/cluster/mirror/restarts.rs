//! Starting from a store.

use std::path::Path;

use berthd_model::{Change, Health, Json, Kind, Settings, StoreMode};
use berthd_store::{Checkpoint, DataDir, Loader};

use super::{Mirrored, everything, pod};
use crate::support::{ControlPlane, eventually, eventually_eq};

#[test]
fn a_restart_serves_the_stored_copy_without_the_api_server_and_then_catches_up() {
    let mut cluster = ControlPlane::start();
    let (kubeconfig, data) = (cluster.kubeconfig(), cluster.folder().join("data"));
    cluster.api().create(pod("listed")).ok();
    let first = Mirrored::fresh(&kubeconfig, Some(&data));
    cluster.api().create(pod("watched")).ok();
    eventually_eq("the pods", ["listed", "watched"], || first.names(Kind::Pod));
    let nodes = first.health(Kind::Node);
    drop(first);

    cluster.api().create(pod("resumed")).ok();
    let second = Mirrored::fresh(&kubeconfig, Some(&data));
    eventually_eq("the pods", ["listed", "resumed", "watched"], || second.names(Kind::Pod));
    assert_eq!(second.health(Kind::Node).version, nodes.version, "only a list would have moved it");
    drop(second);

    cluster.api().delete(pod("listed")).ok();
    cluster.stop_api_server();
    let third = Mirrored::start(&kubeconfig, Some(&data), everything());
    third.wait_for_all("fail", |health| health.error.is_some());
    assert_eq!(third.names(Kind::Pod), ["listed", "resumed", "watched"]);
    assert!(third.health(Kind::Node).last_contact >= nodes.last_contact);

    // The new API server has no history, so this takes a 410 and a list.
    cluster.start_api_server();
    eventually("the deletion", || {
        let names = third.names(Kind::Pod);
        assert!(names.ends_with(&["resumed".into(), "watched".into()]), "a relist showed {names:?}");
        names.len() == 2
    });
}

#[test]
fn a_store_that_is_foreign_ahead_damaged_or_held_gives_way_to_the_cluster() {
    let cluster = ControlPlane::start_without_definitions();
    let (kubeconfig, data) = (cluster.kubeconfig(), cluster.folder().join("data"));
    cluster.api().create(pod("real")).ok();
    drop(Mirrored::fresh(&kubeconfig, Some(&data)));

    let of_another_cluster = |checkpoint: &mut Checkpoint| checkpoint.cluster = Some("another".into());
    let from_before_a_restore = |checkpoint: &mut Checkpoint| checkpoint.resume += 1_000_000;
    for forge in [of_another_cluster, from_before_a_restore] {
        store_a_ghost(&data, forge);
        assert_eq!(Mirrored::fresh(&kubeconfig, Some(&data)).names(Kind::Pod), ["real"]);
    }

    std::fs::write(data.join("store-v1/db"), "damage").unwrap();
    let holder = Mirrored::fresh(&kubeconfig, Some(&data));
    let store = holder.state().store_health().clone();
    assert_eq!(store.mode, StoreMode::Durable);
    assert!(store.error.unwrap().contains("was damaged"));

    let second = Mirrored::fresh(&kubeconfig, Some(&data));
    let store = second.state().store_health().clone();
    assert_eq!(store.mode, StoreMode::Memory);
    assert!(store.error.unwrap().contains("another process"));
    drop(holder);
    cluster.api().create(pod("later")).ok();
    eventually_eq("the pods", ["later", "real"], || second.names(Kind::Pod));
    eventually_eq("the store's mode", StoreMode::Durable, || second.state().store_health().mode);
    drop(second);

    let nowhere = cluster.kubeconfig_via(crate::support::Port::reserve().address());
    let offline = Mirrored::start(&nowhere, Some(&data), everything());
    offline.wait_for_all("settle", Health::is_settled);
    assert_eq!(offline.names(Kind::Pod), ["later", "real"]);
}

/// Adds a pod that the cluster never had, under a forged checkpoint.
fn store_a_ghost(data: &Path, forge: fn(&mut Checkpoint)) {
    struct Everything;
    impl Loader for Everything {
        fn wants(&mut self, _: Kind, _: &Checkpoint) -> bool {
            true
        }

        fn load(&mut self, _: Vec<Change>) {}
    }
    let dir = crate::support::eventually_some("the store's lock", || DataDir::lock(data).ok());
    let mut store = dir.open(&mut Everything).unwrap().store;
    let mut checkpoint = store.checkpoint(Kind::Pod).unwrap().clone();
    forge(&mut checkpoint);
    let ghost =
        Change::read(Kind::Pod, &Json::parse(&pod("ghost").to_string()).unwrap(), &Settings::default());
    store.append(Kind::Pod, vec![ghost.unwrap()], checkpoint).unwrap();
    store.commit().unwrap();
}
