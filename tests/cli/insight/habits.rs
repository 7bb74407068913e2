//! What all commands take from kubectl.

use std::process::Stdio;

use super::{Files, pod, quota};

const COMMANDS: [&str; 6] =
    ["review new.yaml", "whatif new.yaml", "explain quota web", "audit", "quotas", "get pods"];

fn files() -> Files {
    let files = Files::with("", &[quota("lost", "Q/parent: gone", 1)]);
    files.0.write("new.yaml", quota("big", "Q/parent: org", 30).to_string());
    files
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let files = files();
    for words in COMMANDS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = files.0.command(&words.split(' ').collect::<Vec<_>>());
        let output =
            command.args(["--state", "state"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(
            (output.status.code(), output.stderr),
            (Some(files.run(words).code), Vec::new()),
            "{words}"
        );
    }
}

#[test]
fn colour_is_off_in_a_pipe_and_under_no_color() {
    let files = files();
    let coloured = |variables: &[&str]| {
        let mut command = files.0.command(&["audit", "--state", "state"]);
        command.envs(variables.iter().map(|name| (name, "1"))).output().unwrap().stdout.contains(&0x1b)
    };
    assert_eq!(
        [&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(coloured),
        [false, true, false]
    );
}

#[test]
fn every_command_prints_json_and_yaml_and_has_the_usual_flags() {
    let files = files();
    for words in COMMANDS {
        let as_json = files.answer(&[], words);
        if !words.starts_with("review") {
            assert_eq!(crate::run::yaml(&files.run(&format!("{words} -o yaml")).stdout), as_json, "{words}");
        }
        let help = files.run(&format!("{words} --help")).ok();
        super::assert_has(&help, &["-n, --namespace", "-l, --selector", "--kubeconfig", "--context"]);
    }
}

#[test]
fn kubectls_other_spellings_mean_the_same() {
    let files = Files::with("", &[pod("jobs", "etl", "tier: batch")]);
    let expected = files.run("get pod etl -n jobs").ok();
    for words in
        ["get pod/etl -n jobs", "-n jobs get pod etl", "--namespace=jobs get po etl", "get pod/jobs/etl"]
    {
        assert_eq!(files.run(words).ok(), expected, "{words}");
    }
    assert_eq!(files.run("quotas -A").ok(), files.run("quotas").ok());
    files.run("get pod/etl other").fails_with(&["one object"]);
}

#[test]
fn a_label_cannot_drive_the_terminal() {
    let files = Files::with("", &[pod("jobs", "odd", r#"tier: "\e[2J", Q/name: "\e[2J""#)]);
    for words in ["explain pod jobs/odd", "audit"] {
        let mut command = files.0.command(&words.split(' ').collect::<Vec<_>>());
        let output = command.args(["--state", "state"]).env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.contains("[2J") && !text.contains("\x1b[2J"), "{text:?}");
    }
}
