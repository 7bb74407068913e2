//! Every figure by its definition, from the objects alone. Slow on purpose: it shares nothing with the tree.

use std::collections::{BTreeMap, BTreeSet};

use berthd_model::quota::{DEFAULT, Link, ROOT, SYSTEM};
use berthd_model::records::keys;
use berthd_model::{Accounting, Kind};
use serde_json::Value;

use super::generate::{CPUSETS, QUANTITIES, RESERVATION, UNIT};
use crate::support::{Cluster, list, name, namespace, seconds, text};

/// Billionths by resource.
pub type List = BTreeMap<String, i128>;

pub fn of(list: &List, resource: &str) -> i128 {
    list.get(resource).copied().unwrap_or(0)
}

fn combine(a: &List, b: &List, operation: fn(i128, i128) -> i128) -> List {
    a.keys().chain(b.keys()).map(|key| (key.clone(), operation(of(a, key), of(b, key)))).collect()
}

pub fn add(a: &List, b: &List) -> List {
    combine(a, b, |a, b| a + b)
}

fn subtract(a: &List, b: &List) -> List {
    combine(a, b, |a, b| a - b)
}

fn larger(a: &List, b: &List) -> List {
    combine(a, b, i128::max)
}

fn amount(quantity: &Value) -> Option<i128> {
    let known = QUANTITIES.iter().find(|(text, _)| quantity == text).map(|(_, amount)| *amount);
    if quantity.is_null() { Some(0) } else { known }
}

/// Skips what is no quantity.
pub fn amounts(list: &Value) -> List {
    let entries = list.as_object().into_iter().flatten();
    entries.filter_map(|(resource, quantity)| Some((resource.clone(), amount(quantity)?))).collect()
}

fn readable(list: &Value) -> Option<List> {
    let sound = list.is_null() || list.as_object()?.values().all(|quantity| amount(quantity).is_some());
    sound.then(|| amounts(list))
}

pub fn label<'o>(object: &'o Value, key: &str) -> &'o str {
    text(&object["metadata"]["labels"][key])
}

fn annotation(object: &Value, key: &str) -> Option<Value> {
    text(&object["metadata"]["annotations"][key]).parse().ok()
}

fn parent(quota: &Value) -> Option<&str> {
    let named = label(quota, keys::PARENT);
    (name(quota) != ROOT).then_some(if named.is_empty() { ROOT } else { named })
}

fn stands_apart(name: &str) -> bool {
    [DEFAULT, SYSTEM].contains(&name)
}

#[derive(Default)]
pub struct Figures {
    pub request: List,
    pub capped: List,
    pub used: List,
    pub allocated: List,
    pub guaranteed: List,
}

pub struct Recount<'c> {
    cluster: &'c Cluster,
    pub settings: &'c Accounting,
    /// The object that counts for each name.
    pub stored: BTreeMap<&'c str, &'c Value>,
    /// Of each pod that counts: its owner, its request, and whether it is bound.
    charges: Vec<(Option<&'c str>, List, bool)>,
}

impl<'c> Recount<'c> {
    pub fn new(cluster: &'c Cluster, settings: &'c Accounting) -> Self {
        let mut quotas: Vec<&Value> = cluster.all(Kind::Quota).collect();
        quotas.sort_by_key(|quota| (text(&quota["metadata"]["creationTimestamp"]), namespace(quota)));
        let stored = quotas.into_iter().rev().map(|quota| (name(quota), quota)).collect();
        let mut recount = Self { cluster, settings, stored, charges: Vec::new() };
        recount.charges = (cluster.all(Kind::Pod).filter(|pod| recount.counts(pod)))
            .map(|pod| (recount.owner(pod), recount.request(pod), !text(&pod["spec"]["nodeName"]).is_empty()))
            .collect();
        recount
    }

    pub fn names(&self) -> BTreeSet<&'c str> {
        self.stored.keys().copied().filter(|name| *name != ROOT).chain([DEFAULT, SYSTEM]).collect()
    }

    pub fn children(&self, name: &str) -> Vec<&'c Value> {
        self.stored.values().copied().filter(|quota| parent(quota) == Some(name)).collect()
    }

    pub fn min(&self, name: &str) -> List {
        self.stored.get(name).map(|quota| amounts(&quota["spec"]["min"])).unwrap_or_default()
    }

    pub fn max(&self, name: &str) -> List {
        let configured =
            if name == DEFAULT { &self.settings.default_quota_max } else { &self.settings.system_quota_max };
        match self.stored.get(name) {
            Some(quota) => amounts(&quota["spec"]["max"]),
            None => super::nanos(&configured.amounts()),
        }
    }

    pub fn weight(&self, name: &str) -> List {
        let written = annotation(self.stored[name], keys::SHARED_WEIGHT).and_then(|list| readable(&list));
        written.filter(|weight| weight.values().any(|value| *value != 0)).unwrap_or_else(|| self.max(name))
    }

    pub fn lends(&self, name: &str) -> bool {
        let keeps =
            self.stored.get(name).is_some_and(|quota| label(quota, keys::ALLOW_LENT_RESOURCE) == "false");
        !keeps && !self.settings.guarantee_usage
    }

    pub fn tree(&self, name: &str) -> &'c str {
        if self.settings.multi_quota_tree { label(self.stored[name], keys::TREE_ID) } else { "" }
    }

    pub fn link(&self, name: &str) -> Link {
        let up = |name: &str| {
            self.stored.get(name).filter(|_| !stands_apart(name)).and_then(|quota| parent(quota))
        };
        let mut ancestors = std::iter::successors(up(name), |name| up(name)).take(self.stored.len());
        match up(name) {
            None => Link::Apart,
            Some(ROOT) => Link::Top,
            Some(parent) if up(parent).is_none() => Link::Orphan,
            Some(_) if ancestors.any(|ancestor| ancestor == name) => Link::Cycle,
            Some(parent) if self.tree(parent) != self.tree(name) => Link::OtherTree,
            Some(parent) => Link::Below(parent.into()),
        }
    }

    pub fn binders(&self, namespace: &str) -> Vec<&'c str> {
        let binds = |quota: &Value| {
            annotation(quota, keys::NAMESPACES)
                .is_some_and(|bound| list(&bound).iter().any(|one| one == namespace))
        };
        self.stored.iter().filter(|(_, quota)| binds(quota)).map(|(name, _)| *name).collect()
    }

    pub fn owner(&self, pod: &'c Value) -> Option<&'c str> {
        let (home, labelled) = (namespace(pod), label(pod, keys::NAME));
        let fallback = (!self.settings.disable_default_quota).then_some(DEFAULT);
        let wanted = if !labelled.is_empty() {
            labelled
        } else if self.settings.disable_default_quota {
            return None;
        } else if self.stored.get(home).is_some_and(|quota| namespace(quota) == home) {
            home
        } else {
            self.binders(home).first().copied().unwrap_or(DEFAULT)
        };
        match wanted {
            ROOT if self.stored.contains_key(ROOT) => None,
            _ if self.names().contains(wanted) => Some(wanted),
            _ => fallback,
        }
    }

    fn counts(&self, pod: &Value) -> bool {
        let grace = pod["metadata"]["deletionGracePeriodSeconds"].as_i64().unwrap_or(0);
        let ignored = seconds(&pod["metadata"]["deletionTimestamp"]).is_some_and(|deleted| {
            self.settings.immediate_ignore_terminating_pod
                || (self.settings.ignore_terminating_pod && self.cluster.state.now().0 > deleted + grace)
        });
        !ignored && !["Succeeded", "Failed"].contains(&text(&pod["status"]["phase"]))
    }

    fn request(&self, pod: &Value) -> List {
        let spec = &pod["spec"];
        let requests = |holder: &Value| amounts(&holder["resources"]["requests"]);
        let sidecars = |containers: &[Value]| {
            let sidecars = containers.iter().filter(|container| container["restartPolicy"] == "Always");
            sidecars.fold(List::new(), |sum, sidecar| add(&sum, &requests(sidecar)))
        };
        let init = list(&spec["initContainers"]);
        let steady =
            list(&spec["containers"]).iter().fold(sidecars(init), |sum, one| add(&sum, &requests(one)));
        let starts = (0..init.len()).map(|at| add(&requests(&init[at]), &sidecars(&init[..at])));
        let mut request = larger(&steady, &starts.fold(List::new(), |peak, start| larger(&peak, &start)));
        request.extend(requests(spec).into_iter().filter(|(resource, _)| {
            resource == "cpu" || resource == "memory" || resource.starts_with("hugepages-")
        }));
        if self.settings.ignore_pod_overhead { request } else { add(&request, &amounts(&spec["overhead"])) }
    }

    pub fn figures(&self, quota: &str) -> Figures {
        let (min, max) = (self.min(quota), self.max(quota));
        let own = |only_bound: bool| {
            let pods = self
                .charges
                .iter()
                .filter(|(owner, _, bound)| *owner == Some(quota) && (*bound || !only_bound));
            let mut sum = pods.fold(List::new(), |sum, (_, request, _)| add(&sum, request));
            sum.retain(|resource, _| max.contains_key(resource));
            sum
        };
        let (mut demand, mut used, mut allocated) = (own(false), own(true), own(true));
        for child in self.children(quota).into_iter().map(name) {
            if self.link(child) == Link::Below(quota.into()) {
                let child = self.figures(child);
                demand = add(&demand, &child.capped);
                used = add(&used, &child.used);
                allocated = add(&allocated, &child.guaranteed);
            }
        }
        let request = if self.lends(quota) { demand } else { larger(&demand, &min) };
        let mut capped = request.clone();
        capped.extend(max.iter().map(|(resource, max)| (resource.clone(), of(&request, resource).min(*max))));
        Figures { request, capped, used, guaranteed: larger(&allocated, &min), allocated }
    }

    pub fn pool(&self, tree: &str) -> List {
        let head = |tree: &str| {
            let mut names = self.names().into_iter().filter(|name| !stands_apart(name));
            let heads =
                |name: &&str| self.tree(name) == tree && label(self.stored[name], keys::IS_ROOT) == "true";
            names.find(heads).map(|name| self.stored[name])
        };
        let total = |head: &Value| annotation(head, keys::TOTAL_RESOURCE).and_then(|list| readable(&list));
        if !tree.is_empty() {
            return head(tree).and_then(total).unwrap_or_default();
        }
        let nodes =
            self.cluster.all(Kind::Node).filter(|node| node["metadata"]["deletionTimestamp"].is_null());
        let mut pool = nodes.fold(List::new(), |sum, node| add(&sum, &capacity(node)));
        let trees: BTreeSet<&str> = self.stored.keys().map(|name| self.tree(name)).collect();
        for head in trees.into_iter().filter(|tree| !tree.is_empty()).filter_map(head) {
            if label(head, keys::IGNORE_DEFAULT_TREE) != "true" {
                pool = subtract(&pool, &total(head).unwrap_or_default());
            }
        }
        for mut used in [DEFAULT, SYSTEM].map(|name| self.figures(name).used) {
            used.retain(|_, used| *used > 0);
            pool = subtract(&pool, &used);
        }
        pool
    }
}

fn capacity(node: &Value) -> List {
    let mut capacity = amounts(&node["status"]["allocatable"]);
    for (resource, reserved) in reservation(node).unwrap_or_default() {
        if let Some(amount) =
            capacity.get_mut(&resource).filter(|_| !resource.starts_with("kubernetes.io/batch-"))
        {
            *amount = (*amount - reserved).max(0);
        }
    }
    capacity
}

fn reservation(node: &Value) -> Option<List> {
    let reservation = annotation(node, RESERVATION)?;
    let mut reserved = readable(&reservation["resources"])?;
    if let Some((_, size)) = CPUSETS.iter().find(|(cpus, _)| reservation["reservedCPUs"] == *cpus) {
        reserved.insert("cpu".into(), (*size)? * UNIT);
    }
    ["", "Default"].contains(&text(&reservation["applyPolicy"])).then_some(reserved)
}
