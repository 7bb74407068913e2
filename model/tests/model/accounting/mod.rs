//! Quota figures are a function of the present objects, whatever events led to them.

mod generate;
mod recount;
mod runtime;

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use berthd_model::quota::{Group, ROOT};
use berthd_model::records::keys;
use berthd_model::{Kind, Resources, State, Tally};
use fastrand::Rng;

use crate::support::{Cluster, for_seeds, name, namespace};
use generate::{NAMESPACES, QUOTAS, TREES};
use recount::{List, Recount, add, label};

fn nanos(resources: &Resources) -> List {
    resources.iter().map(|(resource, amount)| (resource.to_string(), amount.nanos())).collect()
}

/// Compares by value: a missing resource is 0.
#[track_caller]
fn assert_same(actual: &Resources, expected: &List, what: &str, quota: &str) {
    let nonzero = |list: &List| List::from_iter(list.clone().into_iter().filter(|(_, value)| *value != 0));
    assert_eq!(nonzero(&nanos(actual)), nonzero(expected), "{what} of {quota}");
}

#[track_caller]
fn assert_tally<S: ToString>(actual: &Tally, expected: impl Iterator<Item = S>, quota: &str) {
    let mut counts = BTreeMap::new();
    expected.for_each(|name| *counts.entry(name.to_string()).or_insert(0) += 1);
    assert_eq!(
        BTreeMap::from_iter(actual.iter().map(|(name, count)| (name.to_string(), count))),
        counts,
        "{quota}"
    );
}

/// Checks all that the state says about quotas against the objects.
fn assert_matches_recount(cluster: &Cluster) {
    let state = &cluster.state;
    let recount = Recount::new(cluster, &state.settings().accounting);
    assert_figures(state, &recount);
    assert_families(state, &recount);
    assert_pods(state, &recount, cluster);
}

fn assert_figures(state: &State, recount: &Recount) {
    let tree = state.quota_tree();
    assert_eq!(
        Vec::from_iter(tree.names().iter().map(|name| name.as_str())),
        Vec::from_iter(recount.names())
    );
    for quota in recount.names() {
        let (account, expected) = (tree.account(quota).unwrap(), recount.figures(quota));
        assert_eq!(*account.link(), recount.link(quota), "link of {quota}");
        assert_same(&account.figure(|figures| figures.request), &expected.request, "request", quota);
        assert_same(&account.figure(|figures| figures.used), &expected.used, "used", quota);
        assert_same(&account.figure(|figures| figures.allocated), &expected.allocated, "allocated", quota);
        assert_same(&account.figure(|figures| figures.guaranteed), &expected.guaranteed, "guaranteed", quota);
        assert_eq!(
            nanos(&tree.runtime(quota)),
            recount.runtime(quota).unwrap_or_default(),
            "runtime of {quota}"
        );
    }
    for id in TREES.into_iter().filter(|id| id.is_empty() || recount.settings.multi_quota_tree) {
        assert_eq!(nanos(&tree.pool(id)), recount.pool(id), "pool of tree {id:?}");
    }
}

fn assert_families(state: &State, recount: &Recount) {
    let tree = state.quota_tree();
    for quota in QUOTAS {
        let home = tree.stored(quota).map(|stored| stored.key.namespace.as_str());
        assert_eq!(home, recount.stored.get(quota).map(|stored| namespace(stored)), "namespace of {quota}");
        assert_eq!(tree.account(quota).is_some(), recount.names().contains(quota), "account of {quota}");

        let (family, children) = (tree.family(quota).cloned().unwrap_or_default(), recount.children(quota));
        let names = || children.iter().map(|child| name(child));
        assert!(family.names.iter().map(|name| name.as_str()).eq(names()), "children of {quota}");
        assert_tally(&family.trees, children.iter().map(|child| label(child, keys::TREE_ID)), quota);
        assert_tally(&family.namespaces, children.iter().map(|child| namespace(child)), quota);
        assert_tally(&family.max_keys, names().flat_map(|child| recount.max(child).into_keys()), quota);
        assert_tally(&family.min_keys, names().flat_map(|child| recount.min(child).into_keys()), quota);
        let mins = names().fold(List::new(), |sum, child| add(&sum, &recount.min(child)));
        assert_same(&family.min, &mins, "children's min", quota);
        if quota != ROOT {
            let sum = names().fold(List::new(), |sum, child| add(&sum, &recount.figures(child).guaranteed));
            assert_same(&tree.guaranteed_of_children(quota), &sum, "children's guaranteed", quota);
        }
    }
}

fn assert_pods<'c>(state: &State, recount: &Recount<'c>, cluster: &'c Cluster) {
    let tree = state.quota_tree();
    let pods = || cluster.all(Kind::Pod);
    for pod in pods() {
        assert_eq!(
            tree.owner(namespace(pod), label(pod, keys::NAME)).as_deref(),
            recount.owner(pod),
            "{pod}"
        );
    }
    for quota in QUOTAS {
        let Group { pods: count, namespaces, .. } = tree.labelled(quota).cloned().unwrap_or_default();
        let labelled = || pods().filter(|pod| label(pod, keys::NAME) == quota);
        assert_eq!(count, labelled().count(), "pods labelled {quota}");
        assert_tally(&namespaces, labelled().map(namespace), quota);
    }
    for home in NAMESPACES {
        let count = tree.namespaced(home).map_or(0, |group| group.pods);
        assert_eq!(count, pods().filter(|pod| namespace(pod) == home).count(), "pods in {home}");
        assert_eq!(tree.binders(home), recount.binders(home), "binders of {home}");
    }
    let strays = pods().filter(|pod| recount.owner(pod) == Some(berthd_model::quota::DEFAULT));
    let (mut labels, mut namespaces) = (imbl::OrdSet::new(), imbl::OrdSet::new());
    for pod in strays {
        let (set, name, group) = match label(pod, keys::NAME) {
            "" => (&mut namespaces, namespace(pod), tree.namespaced(namespace(pod))),
            label => (&mut labels, label, tree.labelled(label)),
        };
        if !group.unwrap().sums.is_empty() {
            set.insert(name.into());
        }
    }
    assert_eq!((&tree.strays().labels, &tree.strays().namespaces), (&labels, &namespaces));
}

fn cluster_after(rng: &mut Rng, events: usize) -> Cluster {
    let mut cluster = Cluster::new(generate::settings(rng));
    (0..events).for_each(|_| generate::step(rng, &mut cluster));
    cluster
}

#[test]
fn every_figure_equals_a_recount_after_any_events() {
    let links = Mutex::new(HashSet::new());
    for_seeds(40, |rng| {
        let mut cluster = cluster_after(rng, 0);
        for _ in 0..100 {
            generate::step(rng, &mut cluster);
            if rng.u32(..3) == 0 {
                assert_matches_recount(&cluster);
            }
        }
        let tree = cluster.state.quota_tree();
        let accounts = tree.names().iter().filter_map(|name| tree.account(name));
        links.lock().unwrap().extend(accounts.map(|account| std::mem::discriminant(account.link())));
    });
    assert_eq!(links.into_inner().unwrap().len(), 6, "the events must bring about every kind of link");
}

#[test]
fn a_snapshot_never_changes() {
    for_seeds(20, |rng| {
        let mut cluster = cluster_after(rng, 60);
        // The two share the runtimes that were computed before they parted.
        cluster.state.quota_tree().runtime("a");
        let snapshot = cluster.clone();
        for _ in 0..4 {
            generate::step(rng, &mut cluster);
            assert_matches_recount(&cluster);
        }
        (0..40).for_each(|_| generate::step(rng, &mut cluster));
        assert_matches_recount(&snapshot);
    });
}

#[test]
fn a_quota_whose_figures_differ_was_written_to_or_shifted() {
    for_seeds(100, |rng| {
        let mut cluster = cluster_after(rng, 60);
        let before = cluster.state.clone();
        cluster.state.note_quota_writes();
        (0..3).for_each(|_| generate::step(rng, &mut cluster));
        let (old, new) = (before.quota_tree(), cluster.state.quota_tree());
        for quota in new.names().iter().filter(|quota| new.written().all(|written| written != *quota)) {
            assert!(old.account(quota).unwrap().is(new.account(quota).unwrap()), "{quota}");
            if old.runtime(quota) != new.runtime(quota) {
                assert!(
                    new.shifted_since(old, &new.stored(quota).unwrap().parent).contains(quota),
                    "{quota}"
                );
            }
        }
    });
}

#[test]
fn a_reconfigured_state_equals_a_fresh_start_and_goes_on_like_one() {
    for_seeds(30, |rng| {
        let mut cluster = cluster_after(rng, 60);
        cluster.state = cluster.state.reconfigured(generate::settings(rng));
        assert_matches_recount(&cluster);
        (0..20).for_each(|_| generate::step(rng, &mut cluster));
        cluster.wait(6);
        assert_matches_recount(&cluster);
    });
}

#[test]
fn deleting_everything_leaves_nothing_behind() {
    for_seeds(40, |rng| cluster_after(rng, 80).assert_empties(rng));
}
