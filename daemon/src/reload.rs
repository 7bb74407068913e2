//! Following the configuration file.
//!
//! ```text
//! read ─> mirror the new kinds too ─> rebuild the state, if its settings differ ─> switch ─> drop old kinds
//! ```
//!
//! Up to the switch the old configuration decides, on a state with its own settings. Whatever fails before
//! then leaves it in force.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Result, bail};
use berthd_api::App;
use berthd_model::Kind;
use berthd_policy::Config;
use tokio::signal::unix::Signal;
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

use crate::cluster::{Cluster, Scope};
use crate::input::{Text, parse_config, read_state};
use crate::systemd;

/// How often the file is read. Reading it sees through every way of replacing one, such as the swap of
/// symbolic links with which the kubelet updates a ConfigMap's mount.
const POLL: Duration = Duration::from_millis(500);

/// The longest that the old configuration decides on a state that stands still.
const LONGEST_HOLD: Duration = Duration::from_secs(10);

/// The longest wait for the requests that the old configuration is still deciding.
const LONGEST_REQUEST: Duration = Duration::from_secs(10);

/// Where the mirror's objects come from.
pub enum Origin {
    Cluster(Cluster),
    Files(Vec<PathBuf>),
}

/// The file's text, or why it cannot be read.
type Content = Result<String, String>;

/// The configuration file, as it was last read.
pub struct ConfigFile {
    /// Unset if there is none, or if it can be read only once, as a pipe can.
    path: Option<PathBuf>,
    content: Content,
}

impl ConfigFile {
    /// Reads the configuration that the daemon starts with; the defaults if there is no file.
    pub fn open(path: Option<PathBuf>) -> Result<(Self, Config)> {
        let text = path.as_deref().map(Text::read).transpose()?;
        let config = text.as_ref().map(parse_config).transpose()?.unwrap_or_default();
        let content = Ok(text.map(|text| text.content).unwrap_or_default());
        Ok((Self { path: path.filter(|path| path != "-" && path.is_file()), content }, config))
    }

    fn read(&self) -> Content {
        let Some(path) = &self.path else { return self.content.clone() };
        Text::read(path).map(|text| text.content).map_err(|error| format!("{error:#}"))
    }

    fn parse(&self) -> Result<Config> {
        let name = self.path.clone().unwrap_or_default().display().to_string();
        parse_config(&Text { name, content: self.content.clone().map_err(anyhow::Error::msg)? })
    }
}

/// Keeps the configuration in force equal to the file's.
pub struct Reloader {
    pub app: Arc<App>,
    pub file: ConfigFile,
    pub origin: Origin,
}

/// A sound configuration that needs a kind which cannot be listed for now.
#[derive(Debug, thiserror::Error)]
#[error("it needs {}, which cannot be listed: {cause}", kind.plural())]
struct Unlisted {
    kind: Kind,
    cause: String,
}

impl Reloader {
    /// Reloads on each SIGHUP and each change of the file.
    pub async fn run(mut self, mut hangup: Signal) {
        let (mut previous, mut waiting) = (self.file.content.clone(), false);
        loop {
            let asked = timeout(POLL, hangup.recv()).await.is_ok();
            let content = block_in_place(|| self.file.read());
            // A file that is being rewritten is empty for a moment, and would then mean the defaults.
            let steady = std::mem::replace(&mut previous, content.clone()) == content;
            if asked || (steady && content != self.file.content) {
                self.file.content = content;
                systemd::reloading();
                waiting = self.reload().await;
                systemd::ready();
            } else if waiting {
                waiting = self.reload().await;
            }
        }
    }

    /// Tells whether the same content is worth another try.
    async fn reload(&self) -> bool {
        let outcome = async {
            let config = self.file.parse()?;
            match &self.origin {
                Origin::Cluster(cluster) => self.switch_cluster(cluster, config).await,
                Origin::Files(paths) => self.switch_files(paths, config).await,
            }
        };
        let Err(error) = outcome.await else {
            tracing::info!("reloaded the configuration");
            return false;
        };
        let cause = format!("{error:#}");
        if self.app.refuse_config(&cause) {
            tracing::error!(cause, "refused the new configuration; the old one stays in force");
        }
        error.is::<Unlisted>()
    }

    async fn switch_cluster(&self, cluster: &Cluster, config: Config) -> Result<()> {
        let (old, new) = (Scope::of(&self.app.config()), Scope::of(&config));
        let kinds = old.kinds.iter().chain(new.kinds.iter()).collect();
        cluster.reconfigure(Scope { kinds, ..old.clone() }).await;
        self.require_listed(&old, &new)?;

        let held = (old.settings != new.settings).then(|| self.app.hold_state());
        // A kind that is still being listed for its new fields is refused to requests until it is whole.
        timeout(LONGEST_HOLD, cluster.reconfigure(Scope { kinds, ..new.clone() })).await.ok();
        while *self.app.mirror().snapshot().settings() != new.settings {
            sleep(POLL).await;
        }
        self.switch(config).await;
        block_in_place(|| drop(held));
        cluster.reconfigure(new).await;
        Ok(())
    }

    /// Fails unless each kind that is new, or that must be listed again for other fields, is in touch.
    fn require_listed(&self, old: &Scope, new: &Scope) -> Result<()> {
        let state = self.app.mirror().snapshot();
        for kind in new.kinds.iter().filter(|&kind| old.projection(kind) != new.projection(kind)) {
            let health = state.health(kind);
            if !health.is_fresh() {
                let cause = health.error.clone().unwrap_or_else(|| "the list is not whole yet".to_owned());
                bail!(Unlisted { kind, cause });
            }
        }
        Ok(())
    }

    async fn switch_files(&self, paths: &[PathBuf], config: Config) -> Result<()> {
        let state = block_in_place(|| read_state(paths, config.settings(), |flaw| tracing::warn!("{flaw}")))?;
        let held =
            (*self.app.mirror().snapshot().settings() != config.settings()).then(|| self.app.hold_state());
        block_in_place(|| self.app.mirror().replace(state));
        self.switch(config).await;
        block_in_place(|| drop(held));
        Ok(())
    }

    /// Returns once no request is being decided by the old configuration.
    async fn switch(&self, config: Config) {
        let old = Arc::downgrade(&self.app.config());
        self.app.set_config(config);
        let is_in_use =
            |old: &Weak<Config>| old.upgrade().is_some_and(|old| !Arc::ptr_eq(&old, &self.app.config()));
        let released = async {
            while is_in_use(&old) {
                sleep(Duration::from_millis(10)).await;
            }
        };
        timeout(LONGEST_REQUEST, released).await.ok();
    }
}
