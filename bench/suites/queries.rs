//! Each query and command on the large state, against one of a hundredth its size.

use std::process::Command;

use super::daemon_on_files;
use crate::generate::{CONFIG, LARGE};
use crate::load::{Load, Target, alternate};
use crate::support::Daemon;
use crate::{Options, median, timed};

/// A path, a body to POST or nothing, and texts that the answer must hold. `POD` stands for the first pod.
const REQUESTS: &[(&str, &str, &[&str])] = &[
    ("/v1/status", "", &["Pod"]),
    ("/v1/lookup?namespace=project-0&workload=Deployment/service-0", "", &["service-0"]),
    ("/v1/quotas/group-0", "", &["runtime"]),
    ("/v1/quotas?parent=department-1", "", &["group-"]),
    ("/v1/quotas?limit=20", "", &["department-0"]),
    ("/v1/quotas", "", &["group-0"]),
    ("/v1/namespaces/project-0", "", &["unit-0"]),
    ("/v1/namespaces?limit=20", "", &["project-0"]),
    ("/v1/profiles/unit-0", "", &["koord-scheduler"]),
    ("/v1/profiles", "", &["koord-scheduler"]),
    ("/v1/hpas/project-0/service-0", "", &["maxReplicas"]),
    ("/v1/hpas?namespace=project-1", "", &["service-1"]),
    ("/v1/nodes?limit=20", "", &["allocatable"]),
    ("/v1/pods/POD", "", &["Running"]),
    ("/v1/pods?namespace=project-1", "", &["Running"]),
    ("/v1/pods?labelSelector=app.kubernetes.io/name=service-1", "", &["service-1-"]),
    ("/v1/explain/pods/POD", "", &["group-0"]),
    ("/v1/explain/quotas/group-0", "", &["guaranteed"]),
    ("/v1/explain/quotas/department-0", "", &["group-0"]),
    ("/v1/audit", "", &["total"]),
    ("/v1/review", POD, &["koord-scheduler"]),
    ("/v1/whatif", r#"{"steps":[{"resize":{"quota":"group-0","max":{"cpu":"200"}}}]}"#, &["group-0"]),
];

const POD: &str = r#"{"apiVersion":"v1","kind":"Pod",
    "metadata":{"name":"new","namespace":"project-0","labels":{"workload-tier":"batch"}},
    "spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"1"}}}]}}"#;

/// Arguments to go before `--server`, and a text that the output must hold. `FILE` holds [`POD`].
const COMMANDS: &[(&str, &str)] = &[
    ("status", "pods"),
    ("quotas", "group-0"),
    ("quotas -o json", "group-0"),
    ("get namespaces project-0", "project-0"),
    ("get hpas", "service-1"),
    ("explain quota group-0", "guaranteed"),
    ("whatif --max group-0:cpu=200", "group-0"),
    ("review FILE", "koord-scheduler"),
    ("audit", "finding"),
];

pub fn run(options: &Options) {
    let daemons = std::cell::LazyCell::new(|| {
        [0.01, 1.0].map(|factor| {
            let folder = options.size(LARGE).times(factor).write();
            (daemon_on_files(CONFIG, &[folder.path()]), folder)
        })
    });
    for (path, body, expected) in
        REQUESTS.iter().filter(|(path, ..)| options.begin(&format!("queries: {path}")))
    {
        let [small, large] = daemons.each_ref().map(|(daemon, _)| Target::query("berthd", daemon, expected));
        let path = path.replace("POD", &options.size(LARGE).pod_key(0));
        let load = Load::new(&path, [body.to_string()], options.run / 3);
        let samples = alternate(options.rounds(3), &[&small, &large], |target| load.run(target));
        report("µs of CPU", [0, 1].map(|at| (samples[at].cpu, samples[at].answer_bytes)));
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, POD).unwrap();
    for (arguments, expected) in
        COMMANDS.iter().filter(|(words, _)| options.begin(&format!("queries: berthd {words}")))
    {
        let arguments = &arguments.replace("FILE", file.path().to_str().unwrap());
        let round = |_| daemons.each_ref().map(|(daemon, _)| command(daemon, arguments, expected));
        let rounds = Vec::from_iter((0..options.rounds(9)).map(round));
        report("ms", [0, 1].map(|at| (median(rounds.iter().map(|round| round[at].0)), rounds[0][at].1)));
    }
}

/// The milliseconds that a command takes, and the bytes that it prints.
fn command(daemon: &Daemon, arguments: &str, expected: &str) -> (f64, f64) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_berthd"));
    command.args(arguments.split(' ')).args(["--server", daemon.query().url()]);
    let (seconds, output) = timed(|| command.output().unwrap());
    // An audit with findings exits with 1.
    std::assert_matches!(output.status.code(), Some(0 | 1), "{command:?} failed: {output:?}");
    let output = String::from_utf8(output.stdout).unwrap();
    assert!(output.contains(expected), "{command:?} must print {expected:?}, but printed {output:.2000}");
    (seconds * 1e3, output.len() as f64)
}

fn report(unit: &str, [(small, small_bytes), (large, large_bytes)]: [(f64, f64); 2]) {
    let (cost, answer) = (large / small, large_bytes / small_bytes);
    println!(
        "  small {small:.1}, large {large:.1} {unit}: {cost:.1} times the cost for {answer:.1} times the answer"
    );
}
