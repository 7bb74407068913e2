use berthd_model::Kind;

use crate::run::Scratch;
use crate::support::{Port, Process, eventually};

#[test]
fn the_demo_has_every_kind_moves_its_pods_and_suggests_commands_that_work() {
    let (scratch, port) = (Scratch::new(), Port::reserve());
    let address = port.address().to_string();
    let mut command = scratch.command(&["demo", "--listen", "127.0.0.1:0", "--query-listen", &address]);
    let mut demo = Process::spawn(&mut command, &scratch.write("demo.log", ""));
    demo.wait_until("the demo", || scratch.run(&["status", "--server", &address]).code == 0);

    let get = |kind: Kind| scratch.run(&["get", kind.route(), "--server", &address]).ok();
    for kind in Kind::ALL {
        let table = get(kind);
        let shown =
            |column: usize| table.lines().skip(1).any(|row| row.split_whitespace().nth(column) != Some("-"));
        let columns = table.lines().next().expect("a table").split_whitespace().count();
        assert!((0..columns).all(shown), "a column is empty:\n{table}");
    }
    let first = get(Kind::Pod);
    eventually("pods to come and go", || get(Kind::Pod) != first);

    let log = demo.log();
    let suggested: Vec<&str> =
        log.lines().filter(|line| line.contains(env!("CARGO_BIN_EXE_berthd"))).collect();
    assert!(!suggested.is_empty(), "{log}");
    for line in suggested {
        let output = std::process::Command::new("sh").args(["-c", line]).output().unwrap();
        assert!(
            matches!(output.status.code(), Some(0 | 1)) && !output.stdout.is_empty(),
            "{line}: {output:?}"
        );
    }
}
