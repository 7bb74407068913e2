//! `berthd review`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use berthd_policy::Config;

use crate::input::{Manifest, Text};
use crate::output::Format;
use crate::source::SourceArgs;

/// Decide an AdmissionReview as the webhooks would: mutation, then validation of the result
#[derive(clap::Args)]
#[command(after_help = "\
Exit status: 0 allowed, 1 denied, 2 bad input.

Example:
  berthd review --state cluster.yaml review.json")]
pub struct Args {
    /// The files to review [default: standard input]
    #[arg(value_name = "FILE", default_value = "-", hide_default_value = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let source = self.source.open(Config::kinds)?;
        let mut verdicts = Vec::new();
        for file in &self.files {
            Text::read(file)?.each_manifest(&mut |Manifest { json, place }| {
                let answer = source.post(&["review"], json.to_string()).with_context(|| place.to_string())?;
                verdicts.push(answer["response"]["allowed"] == true);
                Format::Json.print(&answer, |_| Ok(String::new()))
            })?;
        }
        if verdicts.is_empty() {
            bail!("there is nothing to review: the input is empty");
        }
        Ok(super::exit_code(!verdicts.contains(&false)))
    }
}
