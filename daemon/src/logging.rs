//! The daemon's log, on standard error.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct Logging {
    /// How lines are written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
    /// error, warn, info or debug; debug logs every decision
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,
}

impl Logging {
    pub fn start(&self) {
        // berthd reports its libraries' failures itself, with their context; and kube would log bodies.
        let filter = Targets::new().with_target("berthd", self.log_level);
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let colour = std::io::stderr().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let lines = match self.log_format {
            Format::Text => lines.with_ansi(colour).boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(filter).init();
        std::panic::set_hook(Box::new(|panic| tracing::error!(panic = panic.to_string(), "a panic")));
    }
}
