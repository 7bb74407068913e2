//! `berthd demo`

mod traffic;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use berthd_api::{App, Limits};
use berthd_model::{Mirror, State};
use berthd_policy::Config;

use crate::input::{Text, load};
use crate::logging::Logging;
use crate::output::warn;
use crate::serving::{Addresses, Listeners, keep_time, runtime};
use crate::source::DEFAULT_SERVER;
use crate::tls::Tls;
use crate::writer::now;

/// Serve a built-in sample cluster in which pods come and go; needs nothing else
#[derive(clap::Args)]
#[command(mut_arg("log_level", |level| level.default_value("warn")))]
pub struct Args {
    #[command(flatten)]
    addresses: Addresses,
    #[command(flatten)]
    logging: Logging,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        self.logging.start();
        let config: Config = serde_saphyr::from_str(include_str!("config.yaml"))?;
        let mut state = State::new(config.settings(), now());
        load(
            &Text { name: "the sample cluster".into(), content: include_str!("cluster.yaml").into() },
            &mut state,
            &mut warn,
        )?;
        let mirror = Mirror::new(state);
        let app = App::new(mirror.clone(), config, None, Limits::default());
        let listeners = Listeners::bind(&self.addresses)?;

        let runtime = runtime()?;
        let traffic = runtime.block_on(traffic::Traffic::warmed_up(app.clone()))?;
        runtime.spawn(traffic.run());
        runtime.spawn(keep_time(mirror));
        std::io::stdout()
            .write_all(suggestions(&format!("http://{}", listeners.query.local_addr()?)).as_bytes())?;
        runtime.block_on(listeners.serve(app, Tls::self_signed()?.server_config()?, None))
    }
}

fn suggestions(url: &str) -> String {
    let program = std::env::args().next().unwrap_or_else(|| "berthd".to_owned());
    let server = if url == DEFAULT_SERVER { String::new() } else { format!(" --server {url}") };
    format!(
        "\
berthd is serving a sample cluster at {url}. Its pods come and go, and each passes the webhooks.
Open {url}/ in a browser to watch them. In another terminal, try:

  {program} quotas{server}
  {program} explain quota search{server}
  {program} explain pod search/reindex{server}
  {program} whatif --min search:cpu=40{server}
  echo '{{apiVersion: v1, kind: Pod, metadata: {{name: web, labels: {{tier: online}}}}}}' | {program} review{server}
  {program} audit{server}
  {program} get decisions{server}
  {program} get pods -n analytics{server}
  {program} status{server}
  curl {url}/v1/quotas/search
  curl '{url}/v1/lookup?namespace=analytics&labels=tier=batch'

Stop with Ctrl-C.
"
    )
}
