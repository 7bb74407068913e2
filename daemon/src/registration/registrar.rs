//! The loop that keeps the keyring, the ConfigMap and both configurations in line.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use berthd_api::App;
use berthd_model::{Kind, KindSet, Phase};
use berthd_policy::Stage;
use berthd_policy::webhook::{Entry, plan};
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::address::Address;
use super::configuration::{Configuration, NAME, Wanted, collection, trusts};
use super::wake::ring_on_change;
use crate::certificates::{Authorities, CONFIG_MAP, Keyring, SECRET, Store, Wish};
use crate::cluster::{ApiError, Backoff, Client};
use crate::tls::{Tls, identity};

/// How often the daemon's own state is looked at, which asks nothing of the API server.
const TICK: Duration = Duration::from_millis(250);
/// Between passes, however often the objects change.
const PAUSE: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(10);

/// What a [`Registrar`] works with.
pub struct Setup {
    pub app: Arc<App>,
    pub client: Client,
    pub namespace: String,
    pub address: Address,
    pub tls: Arc<Tls>,
    pub authorities: Arc<Authorities>,
    pub overlap: Duration,
}

pub struct Registrar {
    setup: Setup,
    store: Store,
    configurations: [Configuration; 2],
    /// The kinds whose definitions were last known to be missing.
    absent: KindSet,
    /// `None` until it is known which those are.
    entries: Option<Vec<Entry>>,
    /// Whether the API server had the keyring's bundle when last seen.
    is_trusted: bool,
}

impl Registrar {
    pub fn new(setup: Setup) -> Self {
        Self {
            store: Store::new(setup.client.clone(), &setup.namespace),
            setup,
            configurations: [Stage::Mutate, Stage::Validate].map(Configuration::new),
            absent: KindSet::default(),
            entries: None,
            is_trusted: false,
        }
    }

    pub async fn run(mut self) {
        let bell = Arc::new(Notify::new());
        for (collection, name) in [
            (collection(Stage::Mutate), NAME),
            (collection(Stage::Validate), NAME),
            (self.store.collection("Secret"), SECRET),
            (self.store.collection("ConfigMap"), CONFIG_MAP),
        ] {
            let path = format!("{collection}?fieldSelector=metadata.name%3D{name}");
            tokio::spawn(ring_on_change(self.setup.client.clone(), path, bell.clone()));
        }
        let (mut changes, mut backoff) = (self.setup.app.config_changes(), Backoff::new());
        loop {
            let retry_at = if self.pass().await {
                backoff = Backoff::new();
                None
            } else {
                Some(Instant::now() + backoff.delay(LONGEST_RETRY))
            };
            sleep(PAUSE).await;
            loop {
                let reconfigured = changes.borrow_and_update().has_changed();
                let is_due = retry_at.map_or_else(|| self.is_due(), |at| Instant::now() >= at);
                if self.replan(reconfigured) || is_due || timeout(TICK, bell.notified()).await.is_ok() {
                    break;
                }
            }
        }
    }

    fn is_due(&self) -> bool {
        let is_due = |configuration: &Configuration| configuration.claim.is_due(Instant::now());
        self.store.is_due(&self.wish(), self.is_trusted)
            || (self.setup.app.is_ready() && self.configurations.iter().any(is_due))
    }

    fn wish(&self) -> Wish {
        let authorities = self.setup.authorities.wanted.lock().clone();
        let hosts = if authorities.is_empty() { self.setup.address.hosts() } else { BTreeSet::new() };
        Wish { hosts, authorities, overlap_seconds: self.setup.overlap.as_secs() as i64 }
    }

    /// Brings the entries up to date, and tells whether they changed.
    fn replan(&mut self, reconfigured: bool) -> bool {
        let app = &self.setup.app;
        let state = app.mirror().snapshot();
        // A copy from the store makes the daemon ready, but does not say whether its definition exists.
        let is_open = |kind| state.health(kind).phase == Phase::Syncing && state.health(kind).error.is_none();
        if self.entries.is_none() && (!app.is_ready() || app.config().kinds().iter().any(is_open)) {
            return false;
        }
        let is_absent = |kind: &Kind| match state.health(*kind).phase {
            Phase::NotInstalled => true,
            Phase::Syncing | Phase::Retrying => self.absent.contains(*kind),
            Phase::Watching | Phase::Files | Phase::Off => false,
        };
        let absent = Kind::ALL.into_iter().filter(is_absent).collect();
        if self.entries.is_some() && !reconfigured && absent == self.absent {
            return false;
        }
        self.absent = absent;
        let entries = Some(plan(&app.config(), absent, &self.setup.namespace));
        std::mem::replace(&mut self.entries, entries) != self.entries
    }

    /// Tells whether all went well.
    async fn pass(&mut self) -> bool {
        // In this order. A replica writes the Secret before the configurations, so the keyring read here is
        // at least as new as they are, and a write over newer ones fails on their version.
        let [mutating, validating] = &self.configurations;
        let objects: [_; 2] =
            tokio::join!(mutating.read(&self.setup.client), validating.read(&self.setup.client)).into();
        let is_uninstalled = objects.iter().all(|object| matches!(object, Ok(None)));
        let is_trusted = |bundle: &str| {
            objects.iter().all(|object| {
                object.as_ref().is_ok_and(|object| object.iter().all(|object| trusts(object, bundle)))
            })
        };
        let advanced = self.store.advance(&self.wish(), is_trusted, is_uninstalled).await;
        let Some(keyring) = self.store.keyring().cloned() else {
            return self.report("certificates", Vec::from_iter(advanced.err()), None);
        };
        let bundle = keyring.bundle();
        self.is_trusted = is_trusted(&bundle);
        if self.is_trusted {
            self.setup.authorities.trusted.lock().clone_from(&bundle);
        }
        let served = self.serve(&keyring);
        // A keyring that could not be read just now may be behind, and must not be spread.
        if advanced.is_err() || served.is_err() {
            return self.report(
                "certificates",
                advanced.err().into_iter().chain(served.err()).collect(),
                None,
            );
        }
        let published = if is_uninstalled { Ok(()) } else { self.store.publish(&bundle).await };
        let certificates_are_well = self.report("certificates", Vec::from_iter(published.err()), None);
        self.register(objects, &keyring).await && certificates_are_well
    }

    fn serve(&self, keyring: &Keyring) -> Result<()> {
        if let Some(pems) = keyring.certificate(&self.wish().hosts) {
            self.setup.tls.serve(identity(pems.certificate.as_bytes(), pems.key.as_bytes())?);
        }
        self.setup.app.access().set_secret_paths(keyring.paths());
        Ok(())
    }

    async fn register(&mut self, objects: [Result<Option<Value>>; 2], keyring: &Keyring) -> bool {
        // A replica that is shutting down leaves the configurations to those that stay.
        let Some(entries) = self.entries.as_ref().filter(|_| self.setup.app.is_ready()) else { return true };
        let mut errors = Vec::new();
        for (configuration, object) in self.configurations.iter_mut().zip(objects) {
            let wanted = Wanted::new(configuration.stage, entries, &self.setup.address, keyring);
            let reconciled = async { configuration.reconcile(&self.setup.client, object?, wanted).await };
            errors.extend(reconciled.await.err());
        }
        self.report("registration", errors, self.configurations.iter().find_map(Configuration::trouble))
    }

    /// Tells whether there were no errors. Losing a write to another replica is one, but no trouble.
    fn report(&self, topic: &'static str, errors: Vec<Error>, standing: Option<String>) -> bool {
        let is_conflict = |error: &&Error| error.downcast_ref().and_then(ApiError::code) == Some(409);
        let lines = errors.iter().filter(|error| !is_conflict(error)).map(|error| format!("{error:#}"));
        let mut text = lines.chain(standing).collect::<Vec<_>>().join("; ");
        // The API server quotes what it refuses.
        for secret in self.store.keyring().into_iter().flat_map(Keyring::paths) {
            text = text.replace(secret, "...");
        }
        self.setup.app.troubles().report(topic, Some(text).filter(|text| !text.is_empty()));
        errors.is_empty()
    }
}
