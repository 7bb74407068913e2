use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixDatagram;
use std::process::Command;

use rustix::process::Signal;

use super::{changes_pods, on_files, write_config};
use crate::support::{eventually, eventually_eq, eventually_some, stdout_of};

#[test]
fn after_sigterm_it_answers_and_closes_connections_until_a_second_signal() {
    let mut daemon = on_files("{}").flag("--drain", "1h").start();
    daemon.process().signal(Signal::TERM);
    eventually_eq("/readyz", 503, || daemon.get("/readyz").status);
    assert!(changes_pods(&daemon));

    let mut connection = TcpStream::connect(daemon.query().url().trim_start_matches("http://")).unwrap();
    connection.write_all(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    let mut answer = String::new();
    connection.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200") && answer.contains("connection: close"), "{answer}");
    assert!(daemon.terminate().success());
}

#[test]
fn the_drain_ends_by_itself() {
    assert!(on_files("{}").flag("--drain", "200ms").start().terminate().success());
}

#[test]
fn systemd_hears_of_readiness_life_a_reload_and_the_end() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notify");
    let systemd = UnixDatagram::bind(&path).unwrap();
    systemd.set_nonblocking(true).unwrap();
    let next = |wanted: fn(&str) -> bool| {
        eventually_some("a message to systemd", || {
            let mut buffer = [0; 256];
            let waiting = std::iter::from_fn(|| {
                let length = systemd.recv(&mut buffer).ok()?;
                Some(String::from_utf8_lossy(&buffer[..length]).into_owned())
            });
            { waiting }.find(|message| wanted(message))
        })
    };
    let next_state = || next(|message| message != "WATCHDOG=1\n");

    // systemd sets WATCHDOG_PID too, but the protocol does not need it.
    let daemon = on_files("{}").env("NOTIFY_SOCKET", &path).env("WATCHDOG_USEC", "900000");
    let mut daemon = daemon.spawn();
    assert_eq!(next_state(), "READY=1\n");
    assert!(changes_pods(&daemon));
    next(|message| message == "WATCHDOG=1\n");
    next(|message| message == "WATCHDOG=1\n");

    write_config(&daemon, "colocation: {enabled: false}");
    assert!(next_state().starts_with("RELOADING=1\nMONOTONIC_USEC="));
    assert_eq!(next_state(), "READY=1\n");
    eventually("the policy to be off", || !changes_pods(&daemon));

    assert!(daemon.terminate().success());
    assert_eq!(next_state(), "STOPPING=1\n");
}

#[test]
fn the_sample_configuration_holds_the_defaults() {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/../systemd/config.yaml");
    assert_eq!(berthd::input::read_config(Some(sample.as_ref())).unwrap(), berthd_policy::Config::default());
}

#[test]
fn the_manual_and_the_completions_know_the_flags() {
    let berthd = || Command::new(env!("CARGO_BIN_EXE_berthd"));
    let folder = tempfile::tempdir().unwrap();
    stdout_of(berthd().arg("man").arg(folder.path()));
    assert!(std::fs::read_to_string(folder.path().join("berthd-serve.1")).unwrap().contains("drain"));
    assert!(stdout_of(berthd().args(["completions", "bash"])).contains("--drain"));
}
