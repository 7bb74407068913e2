use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::Value;

use super::{CHART, NAMESPACE, berthd, objects};
use crate::support::{stdout_of, tool};

fn helm(command: &str, namespace: &str, values: &str) -> Command {
    let mut helm = Command::new(tool("helm"));
    helm.args([command, CHART, "--kube-version=1.34.0", "--namespace", namespace, "--set", values]);
    helm
}

/// By kind and name. Helm does not make its namespace from the chart.
fn rendered(command: &mut Command) -> BTreeMap<String, Value> {
    let objects = objects(&stdout_of(command)).into_iter().filter(|object| object["kind"] != "Namespace");
    objects.map(|object| (format!("{} {}", object["kind"], object["metadata"]["name"]), object)).collect()
}

#[test]
fn the_chart_and_the_command_give_the_same_objects() {
    for (namespace, values, flags) in [
        (NAMESPACE, "mode=Deployment", ""),
        (NAMESPACE, "mode=DaemonSet", "--mode DaemonSet"),
        (NAMESPACE, "mode=External", "--mode external"),
        (
            "1",
            "replicas=3,port=10250,image.repository=a/b,image.tag=c",
            "--replicas 3 --port 10250 --image a/b:c",
        ),
        (
            "on",
            "mode=DaemonSet,hostNetwork=true,nodeSelector.a=no",
            "--mode daemonset --host-network --node-selector a=no",
        ),
    ] {
        stdout_of(helm("lint", namespace, values).arg("--strict"));
        let chart = rendered(&mut helm("template", namespace, values));
        let plain =
            rendered(berthd().args(["manifests", "--namespace", namespace]).args(flags.split_whitespace()));
        assert_eq!(chart.keys().collect::<Vec<_>>(), plain.keys().collect::<Vec<_>>(), "{values}");
        for (name, object) in chart {
            assert_eq!(object, plain[&name], "{values}: {name}");
        }
    }
}

#[test]
fn the_chart_and_the_command_give_the_same_definitions() {
    let mut chart = rendered(&mut helm("template", NAMESPACE, "definitions.install=true"));
    chart.retain(|_, object| object["kind"] == "CustomResourceDefinition");
    assert_eq!(chart.len(), 2);
    assert_eq!(chart, rendered(berthd().args(["manifests", "--definitions"])));
}

#[test]
fn a_mistyped_value_or_configuration_is_refused_by_name() {
    let refusal = |command: &mut Command| {
        let output = command.output().unwrap();
        assert!(!output.status.success(), "{command:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    for (values, key) in [
        ("mode=Job", "mode"),
        ("replicaCount=3", "replicaCount"),
        ("config.quotas.a=b", "quotas"),
        ("config.quota.guaranteUsage=true", "guaranteUsage"),
        ("config.quota.webhook.timout=1s", "timout"),
        ("image.repository=example.com/berthd:1", "repository"),
    ] {
        assert!(refusal(&mut helm("template", NAMESPACE, values)).contains(key), "{values}");
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "quota: {guarantee: true}").unwrap();
    assert!(refusal(berthd().args(["manifests", "--config"]).arg(file.path())).contains("guarantee"));
}

#[test]
fn the_chart_takes_the_keys_that_the_daemon_does() {
    let schema: Value = include_str!("../../../chart/values.schema.json").parse().unwrap();
    let sections = berthd_policy::Policy::ALL.map(|policy| {
        (format!("{policy}: {{unknown: 1}}"), &schema["properties"]["config"]["properties"][policy.name()])
    });
    let webhook = ("quota: {webhook: {unknown: 1}}".to_owned(), &schema["definitions"]["webhook"]);
    for (config, section) in sections.into_iter().chain([webhook]) {
        let keys: Vec<String> = serde_json::from_value(section["propertyNames"]["enum"].clone()).unwrap();
        let refusal = serde_saphyr::from_str::<berthd_policy::Config>(&config).unwrap_err().to_string();
        let expected = format!("expected one of `{}`\n", keys.join("`, `"));
        assert!(refusal.contains(&expected), "the chart {expected}but the daemon: {refusal}");
    }
}

#[test]
fn the_init_container_takes_only_an_empty_folder() {
    let folder = tempfile::tempdir().unwrap();
    let (me, file) = (rustix::process::getuid().as_raw(), folder.path().join("theirs"));
    let give = |owner: u32| {
        berthd().args(["own-data-dir", &format!("--owner={owner}")]).arg(folder.path()).output().unwrap()
    };
    let owner = || folder.path().metadata().unwrap().uid();

    std::fs::write(&file, "").unwrap();
    assert!(give(me).status.success());
    assert!(String::from_utf8_lossy(&give(me + 1).stderr).contains("theirs"));
    assert_eq!(owner(), me);

    // Only root may give a folder away.
    std::fs::remove_file(file).unwrap();
    assert_eq!((give(me + 1).status.success(), owner()), if me == 0 { (true, 1) } else { (false, me) });
}
