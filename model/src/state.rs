//! The records and everything derived from them.

use std::ops::Bound;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use crate::quota::QuotaTree;
use crate::records::{self, HostedControlPlane, Namespace, Pod, PriorityClass, QuotaProfile};
use crate::tally::Sign;
use crate::{
    Change, Entry, Health, Key, Kind, Name, Object, Pools, Profiles, Record, Scalers, Settings, StoreHealth,
    Table, Tables, Tally, Time,
};

const ZONE: &str = "topology.kubernetes.io/zone";

/// A cluster as berthd knows it. A clone takes constant time and is independent of the original.
#[derive(Clone, Debug)]
pub struct State {
    settings: Arc<Settings>,
    now: Time,
    tables: Tables,
    unreadable: OrdMap<(Kind, Key), String>,
    /// When the clock alone changes what a record counts for: no watch event tells.
    deadlines: OrdSet<(Time, Kind, Key)>,

    profiles: Profiles,
    scalers: Scalers,
    pools: Pools,
    zones: Tally,
    quota_tree: QuotaTree,
    quota_profiles_by_tree: OrdSet<(Name, Key)>,

    health: Arc<[Health; Kind::ALL.len()]>,
    store: Arc<StoreHealth>,
}

impl State {
    /// An empty state whose kinds are all in [`crate::Phase::Files`].
    pub fn new(settings: Settings, now: Time) -> Self {
        Self {
            quota_tree: QuotaTree::new(settings.accounting.clone()),
            settings: Arc::new(settings),
            now,
            tables: Tables::default(),
            unreadable: OrdMap::new(),
            deadlines: OrdSet::new(),
            profiles: Profiles::default(),
            scalers: Scalers::default(),
            pools: Pools::default(),
            zones: Tally::default(),
            quota_profiles_by_tree: OrdSet::new(),
            health: Arc::default(),
            store: Arc::default(),
        }
    }

    /// The same records under other settings. It takes as long as loading them.
    pub fn reconfigured(&self, settings: Settings) -> Self {
        let Self { tables, unreadable, health, store, .. } = self.clone();
        let mut state = Self { tables, unreadable, health, store, ..Self::new(settings, self.now) };
        for record in Kind::ALL.into_iter().flat_map(|kind| self.records(kind)) {
            state.reindex(None, Some(&record));
        }
        state
    }

    /// Applies a change, and tells whether it made any difference.
    pub fn apply(&mut self, change: Change) -> bool {
        let Change { kind, key, entry } = change;
        let (new, reason) = match entry {
            Some(Entry::Record(record)) => (Some(record), None),
            Some(Entry::Unreadable(reason)) => (None, Some(reason)),
            None => (None, None),
        };
        let old = match &new {
            Some(record) => self.tables.insert(record.clone()),
            None => self.tables.remove(kind, &key),
        };
        let changed = old != new;
        // An equal quota or profile is indexed too, so that the old copy is freed.
        if changed || matches!(kind, Kind::Quota | Kind::Profile) {
            self.reindex(old.as_ref(), new.as_ref());
        }
        let old_reason = match &reason {
            Some(reason) => self.unreadable.insert((kind, key), reason.clone()),
            None => self.unreadable.remove(&(kind, key)),
        };
        changed || old_reason != reason
    }

    /// From now on the quota tree lists what is written to it. That is for a short-lived clone.
    pub fn note_quota_writes(&mut self) {
        self.quota_tree.note_writes();
    }

    /// Moves the clock forward.
    pub fn advance(&mut self, now: Time) {
        let due = self.deadlines.iter().take_while(|(deadline, ..)| *deadline <= now);
        let due: OrdSet<(Kind, Key)> = due.map(|(_, kind, key)| (*kind, key.clone())).collect();
        let due: Vec<Record> = due.iter().filter_map(|(kind, key)| self.tables.get(*kind, key)).collect();
        due.iter().for_each(|record| self.reindex(Some(record), None));
        self.now = self.now.max(now);
        due.iter().for_each(|record| self.reindex(None, Some(record)));
    }

    /// When [`Self::advance`] next has something to do.
    pub fn next_deadline(&self) -> Option<Time> {
        self.deadlines.get_min().map(|(deadline, ..)| *deadline)
    }

    fn reindex(&mut self, old: Option<&Record>, new: Option<&Record>) {
        fn pod(record: Option<&Record>) -> Option<&Object<Pod>> {
            if let Some(Record::Pod(pod)) = record { Some(pod) } else { None }
        }
        // The tree takes both versions in one step, so that what they have in common stays where it is.
        match new.or(old) {
            Some(Record::Quota(quota)) => self.quota_tree.put(&quota.key, new.and(Some(quota))),
            Some(Record::Pod(_)) => self.quota_tree.replace_pod(pod(old), pod(new), self.now),
            _ => {}
        }
        old.into_iter().for_each(|record| self.index(record, Sign::Remove));
        new.into_iter().for_each(|record| self.index(record, Sign::Add));
    }

    fn index(&mut self, record: &Record, sign: Sign) {
        let mut deadlines = [None, None];
        match record {
            Record::Pod(pod) => {
                deadlines[0] = self.quota_tree.deadline(pod);
                if let Some(settings) = &self.settings.pools {
                    deadlines[1] = self.pools.count_pod(settings, pod, self.now, sign);
                }
            }
            Record::Node(node) => {
                self.quota_tree.count_node(node, sign);
                if let Some(zone) = node.labels.get(ZONE) {
                    self.zones.count(&zone.into(), sign);
                }
                if let Some(settings) = &self.settings.pools {
                    deadlines[0] = self.pools.count_node(settings, node, self.now, sign);
                }
            }
            Record::Profile(_) => self.profiles = Profiles::of(self.tables.profiles.clone()),
            Record::Hpa(hpa) => self.scalers.count_hpa(hpa, sign),
            Record::Hvpa(hvpa) => self.scalers.count_hvpa(hvpa, sign),
            Record::QuotaProfile(profile) => {
                let entry = (profile.labels.str(records::keys::TREE_ID).into(), profile.key.clone());
                sign.membership(&mut self.quota_profiles_by_tree, entry);
            }
            Record::Namespace(_)
            | Record::PriorityClass(_)
            | Record::HostedControlPlane(_)
            | Record::ResourceQuota(_)
            | Record::Quota(_) => {}
        }
        for deadline in deadlines.into_iter().flatten().filter(|deadline| *deadline > self.now) {
            sign.membership(&mut self.deadlines, (deadline, record.kind(), record.key().clone()));
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The time that the figures hold for.
    pub fn now(&self) -> Time {
        self.now
    }

    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// The records of `kind`, in order of key.
    pub fn records(&self, kind: Kind) -> impl Iterator<Item = Record> {
        self.tables.range(kind, Bound::Unbounded)
    }

    /// The objects of `kind` that could not be read, and why.
    pub fn unreadable(&self, kind: Kind) -> impl Iterator<Item = (&Key, &str)> {
        let entries = self.unreadable.range((kind, Key::default())..);
        entries.take_while(move |((of, _), _)| *of == kind).map(|((_, key), reason)| (key, reason.as_str()))
    }

    /// The keys of all objects of `kind`, readable or not.
    pub fn keys(&self, kind: Kind) -> impl Iterator<Item = Key> {
        self.records(kind)
            .map(|record| record.key().clone())
            .chain(self.unreadable(kind).map(|(key, _)| key.clone()))
    }

    /// What is held for one object.
    pub fn entry(&self, kind: Kind, key: &Key) -> Option<Entry> {
        let unreadable = || self.unreadable.get(&(kind, key.clone())).cloned().map(Entry::Unreadable);
        self.tables.get(kind, key).map(Entry::Record).or_else(unreadable)
    }

    pub fn namespace(&self, name: &str) -> Option<&Object<Namespace>> {
        self.tables.namespaces.get(&Key::new("", name)).map(Arc::as_ref)
    }

    pub fn priority_class(&self, name: &str) -> Option<&Object<PriorityClass>> {
        self.tables.priority_classes.get(&Key::new("", name)).map(Arc::as_ref)
    }

    /// The namespace's HostedControlPlane; the first by name if it has several.
    pub fn hosted_control_plane(&self, namespace: &str) -> Option<&Object<HostedControlPlane>> {
        in_namespace(&self.tables.hosted_control_planes, namespace).next()
    }

    /// The ElasticQuotaProfile labelled with `tree`; the first by key if there are several.
    pub fn quota_profile(&self, tree: &str) -> Option<&Object<QuotaProfile>> {
        let (_, key) = self
            .quota_profiles_by_tree
            .get_next(&(tree.into(), Key::default()))
            .filter(|(of, _)| of == tree)?;
        self.tables.quota_profiles.get(key).map(Arc::as_ref)
    }

    pub fn profiles(&self) -> &Profiles {
        &self.profiles
    }

    pub fn scalers(&self) -> &Scalers {
        &self.scalers
    }

    pub fn pools(&self) -> &Pools {
        &self.pools
    }

    /// How many Nodes each zone has.
    pub fn zones(&self) -> &Tally {
        &self.zones
    }

    pub fn quota_tree(&self) -> &QuotaTree {
        &self.quota_tree
    }

    pub fn health(&self, kind: Kind) -> &Health {
        &self.health[kind as usize]
    }

    pub fn health_mut(&mut self, kind: Kind) -> &mut Health {
        &mut Arc::make_mut(&mut self.health)[kind as usize]
    }

    pub fn store_health(&self) -> &StoreHealth {
        &self.store
    }

    pub fn store_health_mut(&mut self) -> &mut StoreHealth {
        Arc::make_mut(&mut self.store)
    }
}

/// The records of one namespace, in order of name.
pub fn in_namespace<'t, T>(
    table: &'t Table<T>,
    namespace: &str,
) -> impl Iterator<Item = &'t Object<T>> + use<'t, T> {
    let start = Key::new(namespace, "");
    table
        .range(start.clone()..)
        .map(|(_, object)| &**object)
        .take_while(move |object| object.key.namespace == start.namespace)
}
