//! berthd's benchmark. docs/performance.md gives the method. It runs on Linux, on two cores or more.

mod floor;
mod generate;
mod inputs;
mod load;
mod machine;
mod replay;
mod suites;
#[path = "../tests/support/mod.rs"]
mod support;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};

use generate::Size;
use machine::Core;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures berthd beside the cheapest server that could stand in its place.
#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
struct Options {
    /// The suites to run; all if none is named
    suites: Vec<Suite>,
    /// Only the parts of a suite whose name contains this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// Tiny sizes and one short run: it shows that the suites work, and its figures mean nothing
    #[arg(long)]
    quick: bool,
    /// The length of one run under load
    #[arg(long, default_value = "3s", default_value_if("quick", "true", "200ms"), value_parser = humantime::parse_duration)]
    run: Duration,
    /// In `admission`, also measure the webhook at this URL, path included
    #[arg(long, requires_all = ["pid", "only"])]
    url: Option<http::Uri>,
    /// That webhook's process
    #[arg(long, requires = "url")]
    pid: Option<u32>,
    /// The certificate to trust for it, in PEM
    #[arg(long, value_name = "FILE", requires = "url")]
    ca: Option<PathBuf>,
    /// A bearer token to send to it
    #[arg(long, requires = "url")]
    token: Option<String>,

    /// Cargo passes this, unless it is running tests.
    #[arg(long, hide = true)]
    bench: bool,
    /// Be the floor: its address, then for TLS its certificate and key.
    #[arg(long, hide = true)]
    floor: Option<SocketAddr>,
    #[arg(long, hide = true, num_args = 2)]
    floor_tls: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    Admission,
    Accounting,
    Mirror,
    Queries,
    Cluster,
    Soak,
}

impl Options {
    /// Whether to run the part called `name`. If so, it prints its heading.
    fn begin(&self, name: &str) -> bool {
        let wanted = name.contains(&self.only);
        if wanted {
            println!("\n{name}");
        }
        wanted
    }

    /// `full`, or with `--quick` a hundredth.
    fn size(&self, full: Size) -> Size {
        if self.quick { full.times(0.01) } else { full }
    }

    /// `full`, or with `--quick` one.
    fn rounds(&self, full: usize) -> usize {
        if self.quick { 1 } else { full }
    }
}

/// The middle value.
fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The seconds that `work` takes, and its result.
fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = std::time::Instant::now();
    let result = work();
    (start.elapsed().as_secs_f64(), result)
}

fn main() {
    let options = Options::parse();
    if let Some(address) = options.floor {
        return floor::serve(address, &options.floor_tls);
    }
    if !options.bench {
        return println!("run this with `cargo bench`");
    }
    println!("{}", machine::describe());
    if options.quick || cfg!(debug_assertions) {
        println!("This is a quick run or a debug build: its figures mean nothing.");
    }
    for suite in if options.suites.is_empty() { Suite::value_variants() } else { &options.suites } {
        match suite {
            Suite::Admission => Core::Load.run(|| suites::admission::run(&options)),
            Suite::Accounting => Core::Server.run(|| suites::accounting::run(&options)),
            Suite::Mirror => Core::Load.run(|| suites::mirror::run(&options)),
            Suite::Queries => Core::Load.run(|| suites::queries::run(&options)),
            Suite::Cluster => suites::cluster::run(&options),
            Suite::Soak => Core::Load.run(|| suites::soak::run(&options)),
        }
    }
}
