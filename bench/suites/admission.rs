//! What a request costs, against the floor.

use std::path::Path;

use super::{assert_has_last_pod, daemon_on_files};
use crate::floor::Floor;
use crate::generate::LARGE;
use crate::load::{ALLOWED, Load, PATCHED, Sample, Target, alternate};
use crate::machine::Core;
use crate::replay::{self, Replay};
use crate::support::Daemon;
use crate::{Options, inputs};

/// A request, and the folder in `inputs/` that has its configuration, state and review.
struct Case {
    name: &'static str,
    folder: &'static str,
    path: &'static str,
    expected: &'static [&'static str],
    /// The state to compare the large one with.
    small: &'static str,
}

const fn mutation(name: &'static str) -> Case {
    Case { name, folder: name, path: "/mutate", expected: &[ALLOWED, PATCHED], small: "state.json" }
}

const CASES: [Case; 6] = [
    mutation("colocation"),
    Case { name: "quota", folder: "quota", path: "/validate", expected: &[ALLOWED], small: "small.json" },
    mutation("high-availability"),
    mutation("hosted-control-plane"),
    mutation("ci-scheduling"),
    Case {
        name: "lookup",
        folder: "colocation",
        path: "/v1/lookup?namespace=project-0&workload=Deployment/service-0\
               &labels=workload-tier=batch,quota.scheduling.koordinator.sh/name=group-0",
        expected: &[r#""profiles":["unit-0"]"#, "group-0", "maxReplicas"],
        small: "state.json",
    },
];

pub fn run(options: &Options) {
    let large = std::cell::LazyCell::new(|| options.size(LARGE).write());
    for case in CASES.iter().filter(|case| options.begin(&format!("admission: {}", case.name))) {
        println!(
            "  {:<24}{:<8}{:>10}{:>10}{:>10}{:>10}{:>9}",
            "", "", "CPU µs", "p50 µs", "p99 µs", "a second", "x floor"
        );
        measure(options, case, large.path());
    }
}

fn measure(options: &Options, case: &Case, generated: &Path) {
    let is_review = !case.path.starts_with("/v1");
    let config = inputs::read(case.folder, "config.json");
    // Only a daemon on a cluster can check a token, so a query's state is replayed.
    let replays =
        (!is_review).then(|| [0.01, 1.0].map(|factor| Replay::start(options.size(LARGE).times(factor))));
    let start = |file: &str, large: bool| {
        let given = inputs::path(case.folder, file);
        match &replays {
            Some(replays) => {
                let kubeconfig = replays[usize::from(large)].kubeconfig.path();
                Core::Server
                    .run(|| Daemon::builder().config(&config).flag("--kubeconfig", kubeconfig).start())
            }
            None if large => daemon_on_files(&config, &[&given, generated]),
            None => daemon_on_files(&config, &[&given]),
        }
    };
    let token = (!is_review).then(replay::token);
    let target = |name, daemon: &Daemon| {
        let mut target = Target::webhook(name, daemon, case.expected);
        target.token.clone_from(&token);
        target
    };
    let daemon = start("state.json", false);
    let mut floor = Core::Server.run(|| Floor::start(Some(daemon.certificate())));
    floor.target.token.clone_from(&token);
    let compare = |shape: &str, bodies: Vec<String>, targets: &[&Target]| {
        let (load, targets) =
            (Load::new(case.path, bodies, options.run), [&[&floor.target], targets].concat());
        let samples = alternate(options.rounds(3), &targets, |target| load.run(target));
        for (Target { name, .. }, Sample { cpu, p50, p99, per_second, .. }) in targets.iter().zip(&samples) {
            let ratio = cpu / samples[0].cpu;
            println!("  {shape:<24}{name:<8}{cpu:>10.1}{p50:>10.0}{p99:>10.0}{per_second:>10.0}{ratio:>9.2}");
        }
        samples
    };

    let review = if is_review { inputs::read(case.folder, "review.json") } else { String::new() };
    let (berthd, other) = (target("berthd", &daemon), other_webhook(options, case));
    let targets = Vec::from_iter([&berthd].into_iter().chain(&other));
    compare("as given", vec![review.clone()], &targets);
    if is_review {
        compare("varied shapes", inputs::varied(&review), &targets);
        let [medium, big] = [60, 600]
            .map(|kb| compare(&format!("{kb} KB"), vec![inputs::grown(&review, kb * 1000)], &targets)[1].cpu);
        println!("  600 KB costs {:.1} times what 60 KB does", big / medium);
    }

    let (small, large) = (start(case.small, false), start("state.json", true));
    if !is_review {
        assert_has_last_pod(&large, options.size(LARGE));
    }
    let samples =
        compare("by size of state", vec![review], &[&target("small", &small), &target("large", &large)]);
    println!("  the large state costs {:.2} times what the small one does", samples[2].cpu / samples[1].cpu);
}

fn other_webhook(options: &Options, case: &Case) -> Option<Target> {
    let (url, pid) = options.url.as_ref().zip(options.pid)?;
    let ca = (url.scheme_str() == Some("https"))
        .then(|| std::fs::read_to_string(options.ca.as_ref().expect("an https URL needs --ca")).unwrap());
    let address =
        url.authority().filter(|address| address.port().is_some()).expect("--url needs a host and port");
    let mut target = Target::new("other", pid, address.as_str(), ca.as_deref(), case.expected);
    (target.path, target.token) = (url.path_and_query().map(ToString::to_string), options.token.clone());
    Some(target)
}
