//! `berthd serve`

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use berthd_api::{App, Limits};
use berthd_model::{Mirror, State};

use crate::access::ClusterReviewer;
use crate::certificates::Files;
use crate::cluster::{Cluster, Scope, load_kubeconfig};
use crate::input::read_state;
use crate::live::LiveCluster;
use crate::logging::Logging;
use crate::registration::{RegistrationArgs, koordinator};
use crate::reload::{ConfigFile, Origin, Reloader};
use crate::serving::{Addresses, Listeners, keep_time, runtime};
use crate::tls::TlsArgs;
use crate::writer::now;

pub const DEFAULT_NAMESPACE: &str = "berthd-system";

/// Mirror a cluster, and serve the webhooks and the query API
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  berthd serve --kubeconfig ~/.kube/config --tls-cert tls.crt --tls-key tls.key
  berthd serve --state manifests/")]
pub struct Args {
    /// The cluster to mirror [default: $KUBECONFIG, the pod's service account, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Serve these manifests instead of a cluster: a file or a folder; may be repeated
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    state: Vec<PathBuf>,
    /// The configuration, in YAML; read again when it changes, and on SIGHUP
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the cluster's copy is kept between runs [default: ~/.local/state/berthd]
    #[arg(long, value_name = "DIR", env = "STATE_DIRECTORY")]
    data_dir: Option<PathBuf>,
    /// The namespace in which berthd keeps its own objects
    #[arg(long, value_name = "NS", default_value = DEFAULT_NAMESPACE, value_parser = namespace_name)]
    namespace: String,
    #[command(flatten)]
    addresses: Addresses,
    #[command(flatten)]
    tls: TlsArgs,
    #[command(flatten)]
    registration: RegistrationArgs,
    #[command(flatten)]
    logging: Logging,
}

pub(super) fn namespace_name(text: &str) -> Result<String, &'static str> {
    let valid = berthd_model::selector::is_dns_label(text);
    valid.then(|| text.to_owned()).ok_or("expected at most 63 lower-case letters, digits and inner hyphens")
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        self.logging.start();
        let (file, config) = ConfigFile::open(self.config.clone())?;
        let kubeconfig = self
            .state
            .is_empty()
            .then(|| load_kubeconfig(self.kubeconfig.as_deref(), self.context.as_deref()))
            .transpose()?;
        let certificates = Files::load(self.tls.clone())?;
        let tls = certificates.tls().server_config()?;
        let listeners = Listeners::bind(&self.addresses)?;
        let runtime = runtime()?;

        let Some(kubeconfig) = kubeconfig else {
            let mirror =
                Mirror::new(read_state(&self.state, config.settings(), |flaw| tracing::warn!("{flaw}"))?);
            runtime.spawn(keep_time(mirror.clone()));
            let app = App::new(mirror, config, None, Limits::default());
            runtime.spawn(certificates.follow(app.clone(), None));
            let reloader = Reloader { app: app.clone(), file, origin: Origin::Files(self.state) };
            return runtime.block_on(listeners.serve(app, tls, Some(reloader)));
        };
        let mirror = Mirror::new(State::new(config.settings(), now()));
        let cluster = Cluster::start(kubeconfig, mirror.clone(), Some(self.data_dir()?), Scope::of(&config))?;
        let live = runtime.block_on(async { LiveCluster::new(cluster.clone(), &self.namespace) });
        let app = App::new(mirror, config, Some(Arc::new(live)), Limits::default());
        let client = cluster.client();
        app.access().review_tokens_with(ClusterReviewer(client.clone()));
        runtime.spawn(koordinator::follow(app.clone(), client.clone()));
        let authorities =
            self.registration.start(runtime.handle(), &app, client, &self.namespace, &certificates);
        runtime.spawn(certificates.follow(app.clone(), authorities));
        let reloader = Reloader { app: app.clone(), file, origin: Origin::Cluster(cluster.clone()) };
        let outcome = runtime.block_on(listeners.serve(app, tls, Some(reloader)));
        cluster.shut_down();
        outcome
    }

    fn data_dir(&self) -> Result<PathBuf> {
        let state_home =
            std::env::var_os("XDG_STATE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let default =
            || Some(state_home.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("berthd"));
        self.data_dir
            .clone()
            .or_else(default)
            .context("there is no home folder to keep the store in: pass --data-dir DIR")
    }
}
