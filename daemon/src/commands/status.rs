//! `berthd status`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use crate::output::{Format, cell, items, printable, table};
use crate::source::{DEFAULT_SERVER, Source};

/// Show how a running daemon is doing: its policies, each mirrored kind, and its store
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 ready, 1 not ready, 2 no answer.")]
pub struct Args {
    /// The daemon's query address
    #[arg(long, value_name = "URL", default_value = DEFAULT_SERVER)]
    server: String,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let status = Source::daemon(&self.server)?.get(&["status"], &[])?;
        self.output.print(&status, render)?;
        Ok(super::exit_code(status["ready"] == true))
    }
}

fn render(status: &Value) -> Result<String> {
    let policies = items(&status["policies"])
        .iter()
        .map(|policy| format!("{} {}", cell(&policy["name"]), cell(&policy["mode"])));
    let store = &status["store"];
    let place = store["path"].as_str().map(|path| format!(" in {path}")).unwrap_or_default();
    let summary = [
        [
            "berthd".to_owned(),
            format!(
                "{}, {}",
                cell(&status["version"]),
                if status["ready"] == true { "ready" } else { "not ready" }
            ),
        ],
        ["policies".to_owned(), policies.collect::<Vec<_>>().join(", ")],
        ["store".to_owned(), format!("{}{place}", cell(&store["mode"]))],
    ];
    let kinds = items(&status["kinds"]).iter().map(|kind| {
        let age = kind["ageSeconds"].as_u64().filter(|_| kind["fresh"] == false);
        let age = age.map(|age| humantime::format_duration(Duration::from_secs(age)).to_string());
        [&kind["resource"], &kind["count"], &kind["phase"], &kind["version"], &age.into()].map(cell).to_vec()
    });
    let titles = ["KIND", "COUNT", "PHASE", "VERSION", "OUT-OF-TOUCH"].map(String::from).to_vec();
    let mut text = table(summary.map(Vec::from))? + "\n" + &table([titles].into_iter().chain(kinds))?;
    for policy in items(&status["policies"]).iter().filter(|policy| policy["reason"].is_string()) {
        let [name, mode, reason] = ["name", "mode", "reason"].map(|field| cell(&policy[field]));
        text += &format!("\n{}\n", printable(&format!("{name} is in {mode} mode: {reason}")));
    }
    for (at, trouble) in items(&status["troubles"]).iter().enumerate() {
        text += &format!("{}! {}\n", if at == 0 { "\n" } else { "" }, printable(&cell(trouble)));
    }
    Ok(text)
}
