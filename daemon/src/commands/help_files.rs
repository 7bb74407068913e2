//! `berthd completions` and `berthd man`, both made from the definition of the command line.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::Cli;

/// Print the script that makes a shell complete berthd's commands
#[derive(clap::Args)]
pub struct Completions {
    /// The shell that will read it
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<ExitCode> {
        // The generator panics if it cannot write, as when the pipe is closed.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "berthd", &mut script);
        std::io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Write a manual page for each command
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Man {
    /// An existing folder
    dir: PathBuf,
}

impl Man {
    pub fn run(self) -> Result<ExitCode> {
        clap_mangen::generate_to(Cli::command(), &self.dir)
            .with_context(|| format!("cannot write the manual to {}", self.dir.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}
