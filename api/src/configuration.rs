//! The configuration in force, and how one follows another.

use std::sync::Arc;

use berthd_model::{State, Time};
use berthd_policy::{Config, Koordinator};
use parking_lot::{Mutex, RwLock};
use serde::Serialize;
use tokio::sync::watch;
use utoipa::ToSchema;

use crate::{App, freshness};

/// What [`App`] knows of its configuration.
pub(crate) struct Configuration {
    in_force: watch::Sender<Arc<Config>>,
    inputs: Mutex<Inputs>,
    /// The state under the outgoing settings, while the mirror moves to others.
    held: RwLock<Option<Arc<State>>>,
    status: Mutex<ConfigStatus>,
}

/// What the configuration in force is made from.
struct Inputs {
    written: Config,
    koordinator: Koordinator,
}

/// How loading the configuration last went.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigStatus {
    /// When the one in force was read.
    pub loaded_at: Time,
    /// Why the file's content is not in force.
    pub error: Option<String>,
}

impl Configuration {
    pub fn new(written: Config) -> Self {
        Self {
            in_force: watch::Sender::new(Arc::new(written.clone())),
            inputs: Mutex::new(Inputs { written, koordinator: Koordinator::Absent }),
            held: RwLock::new(None),
            status: Mutex::new(ConfigStatus { loaded_at: freshness::now(), error: None }),
        }
    }

    fn change(&self, change: impl FnOnce(&mut Inputs)) {
        let mut inputs = self.inputs.lock();
        change(&mut inputs);
        let config = Config { koordinator: inputs.koordinator.clone(), ..inputs.written.clone() };
        if config != **self.in_force.borrow() {
            self.in_force.send_replace(Arc::new(config));
        }
    }
}

/// See [`App::hold_state`].
#[must_use]
pub struct HeldState<'a>(&'a Configuration);

impl Drop for HeldState<'_> {
    fn drop(&mut self) {
        // Freeing a large state takes a while, and must happen after the lock is released.
        let state = self.0.held.write().take();
        drop(state);
    }
}

impl App {
    /// The configuration in force. Keep it for one request at most: a reload waits for its users.
    pub fn config(&self) -> Arc<Config> {
        self.configuration.in_force.borrow().clone()
    }

    /// Tells of each change of the configuration in force.
    pub fn config_changes(&self) -> watch::Receiver<Arc<Config>> {
        self.configuration.in_force.subscribe()
    }

    /// Puts a configuration in force. The mirror must already have its kinds and settings.
    pub fn set_config(&self, config: Config) {
        self.configuration.change(|inputs| inputs.written = config);
        *self.configuration.status.lock() = ConfigStatus { loaded_at: freshness::now(), error: None };
    }

    /// Notes why the file's content is not in force, and tells whether that is news.
    pub fn refuse_config(&self, cause: &str) -> bool {
        self.configuration.status.lock().error.replace(cause.to_owned()).as_deref() != Some(cause)
    }

    /// Sets what an unset `colocation.shadow` means, in this configuration and in all later ones.
    pub fn set_koordinator(&self, koordinator: Koordinator) {
        self.configuration.change(|inputs| inputs.koordinator = koordinator);
    }

    pub(crate) fn config_status(&self) -> ConfigStatus {
        self.configuration.status.lock().clone()
    }

    /// For as long as the result lives, configurations with the mirror's present settings are served the
    /// state as it is now. The mirror can then take on other settings without any request seeing a mix.
    pub fn hold_state(&self) -> HeldState<'_> {
        *self.configuration.held.write() = Some(self.mirror.snapshot());
        HeldState(&self.configuration)
    }

    /// The latest state that was built with the settings of `config`.
    pub(crate) fn state_for(&self, config: &Config) -> Arc<State> {
        // In this order: if no state is held yet, the snapshot is from before any change of settings.
        let current = self.mirror.snapshot();
        let held = self.configuration.held.read().clone();
        held.filter(|held| *held.settings() == config.settings()).unwrap_or(current)
    }
}

#[cfg(test)]
mod tests {
    use berthd_model::Mirror;
    use berthd_policy::Policy;

    use super::*;
    use crate::Limits;

    fn app() -> Arc<App> {
        let config = Config::default();
        App::new(Mirror::new(State::new(config.settings(), Time(0))), config, None, Limits::default())
    }

    #[test]
    fn each_configuration_gets_a_state_with_its_own_settings() {
        let app = app();
        let (old, mut new) = (app.config(), Config::default());
        new.quota.guarantee_usage = true;
        let _held = app.hold_state();
        app.mirror.replace(State::new(new.settings(), Time(0)));
        assert_eq!(*app.state_for(&old).settings(), old.settings());
        assert_eq!(*app.state_for(&new).settings(), new.settings());
    }

    #[test]
    fn the_default_for_shadow_outlasts_a_reload_and_yields_to_the_file() {
        let app = app();
        let changes = app.config_changes();
        app.set_config(Config::default());
        assert!(!changes.has_changed().unwrap());

        app.set_koordinator(Koordinator::Registered("theirs".into()));
        assert!(changes.has_changed().unwrap());
        let mut written = Config::default();
        app.set_config(written.clone());
        assert!(app.config().is_shadow(Policy::Colocation));
        written.colocation.shadow = Some(false);
        app.set_config(written);
        assert!(!app.config().is_shadow(Policy::Colocation));
    }
}
