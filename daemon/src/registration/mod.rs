//! Keeping berthd's two webhook configurations right, and noticing Koordinator's.
//!
//! ```text
//! configuration + installed definitions ─> plan ─┐
//! Secret ─> caBundle, secret path ───────────────┴─> Registrar ─ Claim ─> the configurations `berthd`
//! ```

mod address;
mod claim;
mod configuration;
pub mod koordinator;
mod registrar;
mod wake;

use std::sync::Arc;
use std::time::Duration;

use berthd_api::App;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use self::address::Address;
use self::registrar::Registrar;
use crate::certificates::{Authorities, Files};
use crate::cluster::Client;

#[derive(clap::Args)]
#[command(next_help_heading = "Registration")]
pub struct RegistrationArgs {
    /// Fill the webhook configurations `berthd`, to be called through port 443 of this Service in --namespace
    #[arg(long, value_name = "NAME", value_parser = address::service, conflicts_with_all = ["state", "register_url"])]
    register_service: Option<String>,
    /// Fill them to be called at this URL, from outside the cluster
    #[arg(long, value_name = "URL", value_parser = address::url, conflicts_with = "state")]
    register_url: Option<Address>,
    /// For how long a new CA is trusted before it is used, and the old one after
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = overlap)]
    ca_overlap: Duration,
}

fn overlap(text: &str) -> Result<Duration, &'static str> {
    let range = Duration::from_secs(1)..=Duration::from_secs(30 * 24 * 60 * 60);
    let overlap = humantime::parse_duration(text).ok().filter(|overlap| range.contains(overlap));
    overlap.ok_or("expected a duration from 1s to 30d")
}

impl RegistrationArgs {
    /// Starts registering, if a flag asks for it. The result is for [`Files::follow`].
    pub fn start(
        &self,
        runtime: &Handle,
        app: &Arc<App>,
        client: &Client,
        namespace: &str,
        files: &Files,
    ) -> Option<Arc<Authorities>> {
        let service =
            self.register_service.clone().map(|name| Address::Service { name, namespace: namespace.into() });
        let address = service.or_else(|| self.register_url.clone())?;
        let authorities = Arc::new(Authorities {
            wanted: Mutex::new(Vec::from_iter(files.authority())),
            trusted: Mutex::default(),
            host: address.host(),
            patience: self.ca_overlap,
        });
        app.access().registers_itself(namespace);
        let setup = registrar::Setup {
            app: app.clone(),
            client: client.clone(),
            namespace: namespace.to_owned(),
            address,
            tls: files.tls().clone(),
            authorities: authorities.clone(),
            overlap: self.ca_overlap,
        };
        runtime.spawn(Registrar::new(setup).run());
        Some(authorities)
    }
}
