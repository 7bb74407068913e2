//! The gauges that are read at each scrape: the daemon, each kind, the store and the quotas.

use std::fmt;
use std::sync::Arc;

use berthd_model::quota::QuotaTree;
use berthd_model::{Kind, Phase, Resources, State, StoreMode};
use berthd_policy::{Config, Policy};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;

use super::{gauge, single};
use crate::configuration::ConfigStatus;
use crate::{App, freshness};

/// One moment of the daemon.
#[derive(Debug)]
pub(super) struct Scrape {
    state: State,
    config: Arc<Config>,
    loading: ConfigStatus,
    ready: bool,
    troubles: Vec<&'static str>,
}

type Figure = fn(&QuotaTree, &str) -> Resources;

/// Each one's gauge, its help, and how to read it.
const FIGURES: [(&str, &str, Figure); 7] = [
    ("quota_min", "A quota's min.", |tree, name| {
        tree.stored(name).map(|quota| quota.min.amounts()).unwrap_or_default()
    }),
    ("quota_max", "A quota's max.", |tree, name| tree.max(name).amounts()),
    ("quota_request", "What a quota's pods ask for.", |tree, name| tree.figure(name, |of| of.request)),
    ("quota_used", "What a quota's bound pods hold.", |tree, name| tree.figure(name, |of| of.used)),
    ("quota_allocated", "What its own bound pods hold, and its children are guaranteed.", |tree, name| {
        tree.figure(name, |of| of.allocated)
    }),
    ("quota_guaranteed", "What is allocated, or its min if that is more.", |tree, name| {
        tree.figure(name, |of| of.guaranteed)
    }),
    ("quota_runtime", "What a quota may use now.", QuotaTree::runtime),
];

impl Scrape {
    pub fn of(app: &App, state: &State) -> Self {
        Self {
            state: state.clone(),
            config: app.config(),
            loading: app.config_status(),
            ready: app.is_ready(),
            troubles: app.troubles().topics(),
        }
    }

    fn daemon(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let Self { config, loading, ready, .. } = self;
        gauge(out, "build_info", "Always 1.", [([("version", env!("CARGO_PKG_VERSION"))], 1.0)])?;
        single(out, "ready", "Whether /readyz answers 200.", *ready)?;
        let troubles = self.troubles.iter().map(|topic| ([("topic", *topic)], 1.0));
        gauge(out, "trouble", "Always 1; /v1/status has the cause.", troubles)?;
        let modes =
            Policy::ALL.map(|policy| ([("policy", policy.name()), ("mode", config.mode(policy))], 1.0));
        gauge(out, "policy_info", "Always 1; the mode is on, shadow or off.", modes)?;
        single(out, "config_refused", "Whether the file's content was refused.", loading.error.is_some())?;
        single(
            out,
            "config_loaded_timestamp_seconds",
            "When the one in force was read.",
            loading.loaded_at.0 as f64,
        )?;
        let limit = config.max_staleness.as_secs_f64();
        single(
            out,
            "config_max_staleness_seconds",
            "For how long a kind that is out of touch is trusted.",
            limit,
        )
    }

    fn kinds(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let (state, now) = (&self.state, freshness::now());
        let mut by_kind = |name, help, read: &dyn Fn(Kind) -> f64| {
            let mirrored = Kind::ALL.into_iter().filter(|kind| state.health(*kind).phase != Phase::Off);
            gauge(out, name, help, mirrored.map(|kind| ([("kind", kind.kind())], read(kind))))
        };
        by_kind("mirror_objects", "Objects in the mirror.", &|kind| state.tables().len(kind) as f64)?;
        by_kind("mirror_unreadable_objects", "Objects that cannot be read.", &|kind| {
            state.unreadable(kind).count() as f64
        })?;
        by_kind("mirror_fresh", "Whether the kind is known to be current.", &|kind| {
            state.health(kind).is_fresh().into()
        })?;
        by_kind(
            "mirror_staleness_seconds",
            "For how long it has been out of touch; +Inf if never listed.",
            &|kind| state.health(kind).age(now).map_or(f64::INFINITY, |age| age as f64),
        )
    }

    fn store(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let store = self.state.store_health();
        if store.mode == StoreMode::Off {
            return Ok(());
        }
        single(out, "store_durable", "Whether changes reach the disk.", store.mode == StoreMode::Durable)?;
        single(out, "store_size_bytes", "The store's size on disk.", store.bytes as f64)
    }

    fn quotas(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        if self.state.health(Kind::Quota).phase == Phase::Off {
            return Ok(());
        }
        let tree = self.state.quota_tree();
        let accounts = || tree.names().iter().filter_map(|name| Some((name.as_str(), tree.account(name)?)));
        let places = accounts().map(|(name, account)| {
            let (parent, id) = account.object().map_or(("", ""), |quota| (&quota.parent, &quota.tree));
            ([("quota", name), ("parent", parent), ("tree", id)], 1.0)
        });
        gauge(out, "quota_info", "Always 1.", places)?;
        let detached = accounts().filter(|(_, account)| account.link().detachment().is_some());
        single(out, "quotas_detached", "Quotas whose figures reach no parent.", detached.count() as f64)?;
        for (metric, help, read) in FIGURES {
            let series = accounts().flat_map(|(name, _)| {
                let figures = read(tree, name);
                let series = figures.iter().map(|(resource, amount)| {
                    (
                        [("quota", name.to_owned()), ("resource", resource.to_string())],
                        amount.nanos() as f64 / 1e9,
                    )
                });
                series.collect::<Vec<_>>()
            });
            gauge(out, metric, help, series)?;
        }
        Ok(())
    }
}

impl Collector for Scrape {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        [Self::daemon, Self::kinds, Self::store, Self::quotas]
            .iter()
            .try_for_each(|part| part(self, &mut out))
    }
}
