//! The command line.

mod audit;
mod decisions;
mod demo;
mod explain;
mod get;
mod help_files;
mod manifests;
mod own_data_dir;
mod quotas;
mod review;
mod serve;
mod status;
mod whatif;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::output::printable;
pub(crate) use serve::DEFAULT_NAMESPACE;

/// The exit status of a command that ran and found fault: a denial, or a daemon that is not ready.
const FOUND_FAULT: u8 = 1;
/// The exit status for bad input, and for anything else that kept a command from its job.
const FAILED: u8 = 2;

/// Kubernetes admission webhooks and quota accounting, from a local mirror of the cluster.
#[derive(Parser)]
#[command(name = "berthd", version, after_help = "Start with `berthd demo`, which needs no cluster.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Serve(Box<serve::Args>),
    Review(review::Args),
    Whatif(whatif::Args),
    Explain(explain::Args),
    Audit(audit::Args),
    Quotas(quotas::Args),
    Get(get::Args),
    Status(status::Args),
    Manifests(manifests::Args),
    Completions(help_files::Completions),
    Man(help_files::Man),
    OwnDataDir(own_data_dir::Args),
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Self::Demo(args) => args.run(),
            Self::Serve(args) => args.run(),
            Self::Review(args) => args.run(),
            Self::Whatif(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Audit(args) => args.run(),
            Self::Quotas(args) => args.run(),
            Self::Get(args) => args.run(),
            Self::Status(args) => args.run(),
            Self::Manifests(args) => args.run(),
            Self::Completions(args) => args.run(),
            Self::Man(args) => args.run(),
            Self::OwnDataDir(args) => args.run(),
        }
    }
}

/// kubectl takes these before its command too, and aliases put them there.
const LEADING_FLAGS: [&str; 5] = ["-n", "--namespace", "--context", "--kubeconfig", "--server"];

/// Moves the command in front of any [`LEADING_FLAGS`].
fn command_first(mut args: Vec<OsString>) -> Vec<OsString> {
    let mut at = 1;
    while let Some(arg) = args.get(at).and_then(|arg| arg.to_str()) {
        let (flag, width) = arg.split_once('=').map_or((arg, 2), |(flag, _)| (flag, 1));
        if !LEADING_FLAGS.contains(&flag) {
            args[1..=at].rotate_right(1);
            break;
        }
        at += width;
    }
    args
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    Cli::parse_from(command_first(std::env::args_os().collect())).command.run().unwrap_or_else(|error| {
        // Whoever closed the pipe, `head` for one, has all that they wanted.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let lines: Vec<String> = format!("{error:#}").lines().map(printable).collect();
        crate::output::write_aside(&format!("berthd: {}", lines.join("\n")));
        ExitCode::from(FAILED)
    })
}

fn exit_code(sound: bool) -> ExitCode {
    if sound { ExitCode::SUCCESS } else { ExitCode::from(FOUND_FAULT) }
}
