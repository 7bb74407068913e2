//! The trees that a run starts from, and the writes that its clients come up with. There are few names and
//! little room, so that writes collide.

use std::sync::Arc;

use berthd_model::quota::ROOT;
use berthd_model::records::{Annotation, Quota, keys};
use berthd_model::{Change, Json, Key, Name, Object, Quantity, ResourceList, State, Time};
use berthd_policy::Config;
use berthd_policy::policies::quota::Write;
use serde_json::json;

use super::Simulation;
use super::server::Server;

/// The quota that heads the tree of [`Scenario::Guarantees`], and its min.
pub const HEAD: (&str, i64) = ("head", 14);
/// The one quota there with a pod, and the cpu that it uses.
pub const BUSY: (&str, i64) = ("busy", 8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scenario {
    /// Quotas come, go, move, and change their mins, resources, bound namespaces and kind.
    Shapes,
    /// Mins change under `guaranteeUsage`, in a tree where a pod uses much of what the sums leave free.
    Guarantees,
}

fn cpu(units: i64) -> ResourceList {
    [("cpu".into(), Quantity::from_units(units))].into_iter().collect()
}

/// Adds a gpu to the list, or takes it out.
fn toggle_gpu(list: &ResourceList) -> ResourceList {
    let kept = list.iter().filter(|(name, _)| *name != "gpu").map(|(name, value)| (name.clone(), *value));
    kept.chain((!list.contains("gpu")).then(|| ("gpu".into(), Quantity::from_units(1)))).collect()
}

impl Scenario {
    pub fn server(self, config: &Config) -> Server {
        let mut state = State::new(config.settings(), Time(0));
        let (tree, quotas): (_, &[_]) = match self {
            Self::Shapes => ("", &[("a", ROOT, true, 8), ("b", "a", true, 2), ("c", "a", true, 2)]),
            Self::Guarantees => {
                let pod = json!({"apiVersion": "v1", "kind": "Pod",
                    "metadata": {"name": "p", "labels": {keys::NAME: BUSY.0}},
                    "spec": {"nodeName": "n", "containers": [{"resources": {"requests": {"cpu": BUSY.1}}}]}});
                state.apply(Change::of_manifest(&Json::from(&pod), state.settings()).unwrap().unwrap());
                (
                    "t",
                    &[
                        (HEAD.0, ROOT, true, HEAD.1),
                        ("a", HEAD.0, true, 2),
                        ("b", HEAD.0, true, 2),
                        (BUSY.0, "a", false, 1),
                    ],
                )
            }
        };
        let server = Server::new(state);
        for &(name, parent, is_parent, min) in quotas {
            let (uid, is_root, parent, tree) = (name.into(), name == HEAD.0, parent.into(), tree.into());
            let quota = Quota {
                uid,
                parent,
                is_parent,
                tree,
                is_root,
                min: cpu(min),
                max: cpu(99),
                ..Quota::default()
            };
            server.store(&Key::new("x", name), Some(quota));
        }
        server
    }

    /// A write that is not light, on the objects as the API server's cache has them.
    pub fn write(self, sim: &Simulation) -> Write {
        let state = sim.server.past(u64::from(sim.suffers(5))).state;
        let quotas: Vec<_> = state.tables().quotas.values().cloned().collect();
        let name = sim.pick(&["a", "b", "c", "d", "e", BUSY.0]);
        let key = Key::new(if sim.percent(85) { "x" } else { "y" }, name);
        let write = match state.tables().quotas.get(&key) {
            None => Write::create(key, self.new_quota(sim, &quotas)),
            Some(old) if sim.percent(20) => Write::delete(key, old.body.clone()),
            Some(old) => Write::update(key, old.body.clone(), self.changed(sim, &quotas, old.body.clone())),
        };
        Write { dry_run: sim.percent(5), ..write }
    }

    fn new_quota(self, sim: &Simulation, quotas: &[Arc<Object<Quota>>]) -> Quota {
        let parent = self.parent(sim, quotas);
        let above = quotas.iter().find(|quota| quota.key.name == parent);
        Quota {
            uid: sim.number(0..=u64::MAX).to_string().into(),
            is_parent: self == Self::Shapes && sim.percent(70),
            tree: above.map_or_else(|| sim.pick(&["", "", "u"]).into(), |above| above.tree.clone()),
            min: cpu(sim.number(if above.is_some() { 0..=3 } else { 4..=8 }) as i64),
            max: above.map_or_else(|| cpu(99), |above| above.max.clone()),
            namespaces: if sim.percent(30) { binding(sim) } else { Annotation::Absent },
            parent,
            ..Quota::default()
        }
    }

    fn parent(self, sim: &Simulation, quotas: &[Arc<Object<Quota>>]) -> Name {
        let parents = quotas.iter().filter(|quota| quota.is_parent).map(|quota| quota.key.name.clone());
        sim.pick(&parents.chain((self == Self::Shapes).then(|| ROOT.into())).collect::<Vec<_>>())
    }

    fn changed(self, sim: &Simulation, quotas: &[Arc<Object<Quota>>], mut quota: Quota) -> Quota {
        match if self == Self::Shapes { sim.number(0..=11) } else { 0 } {
            0..=3 => {
                let most = if quota.parent == ROOT { 10 } else { 5 };
                *quota.min.entry(&"cpu".into()) = Quantity::from_units(sim.number(0..=most) as i64);
            }
            4..=6 => quota.parent = self.parent(sim, quotas),
            7 => quota.is_parent = !quota.is_parent,
            8 => quota.max = toggle_gpu(&quota.max),
            9 => quota.min = toggle_gpu(&quota.min),
            _ => quota.namespaces = binding(sim),
        }
        quota
    }
}

fn binding(sim: &Simulation) -> Annotation<Vec<Name>> {
    Annotation::Value(sim.pick(&[None, Some("n1"), Some("n2")]).into_iter().map(Name::new).collect())
}
