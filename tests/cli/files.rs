use std::process::Stdio;

use serde_json::{Value, json};

use crate::run::{Scratch, yaml};

const QUOTA: &str = "\
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: team
  namespace: team
spec:
  min: {cpu: \"500m\", memory: \"1Gi\"}
  max: {cpu: \"8\", memory: \"1Gi\"}
";

fn quotas(scratch: &Scratch, content: impl AsRef<[u8]>) -> Value {
    scratch.write("state.yaml", content);
    scratch.run(&["quotas", "--state", "state.yaml", "-o", "json"]).json()
}

fn many_quotas(count: usize) -> String {
    (0..count)
        .map(|n| QUOTA.replace("name: team", &format!("name: team-{n}")))
        .collect::<Vec<_>>()
        .join("---\n")
}

#[test]
fn a_manifest_reads_the_same_however_it_was_saved_or_typed() {
    let scratch = Scratch::new();
    let expected = quotas(&scratch, QUOTA);
    assert_eq!(expected["items"][2]["guaranteed"], json!({"cpu": "500m", "memory": "1Gi"}));

    let object = yaml(QUOTA);
    let mut untyped = object.clone();
    untyped.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "apiVersion");
    let utf16 = format!("\u{feff}{QUOTA}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 13] = [
        QUOTA.replace('\n', "\r\n").into(),
        format!("\u{feff}{QUOTA}").into(),
        utf16,
        format!("# ours\n---\n---\n# nothing\n---\n{QUOTA}...\n---\n").into(),
        QUOTA
            .replace("name: team", "name: &name team # and")
            .replace("namespace: team", "namespace: *name")
            .into(),
        QUOTA
            .replace("min: {", "min: &min {")
            .replace("max: {cpu: \"8\", memory: \"1Gi\"}", "max: {<<: *min, cpu: 8}")
            .into(),
        QUOTA.replace("\"500m\"", "0.5").replace("\"8\"", "010").into(),
        format!("{QUOTA}---\napiVersion: v1\nkind: ConfigMap\ndata: {{a: 1}}\n").into(),
        format!("\u{feff}{object:#}").into(),
        format!("{object}\n{object}").into(),
        format!("{object}\n---\n{object}").into(),
        json!({"apiVersion": "v1", "items": [object], "kind": "List"}).to_string().into(),
        json!({"apiVersion": object["apiVersion"], "kind": "ElasticQuotaList", "items": [untyped]})
            .to_string()
            .into(),
    ];
    for variant in variants {
        assert_eq!(quotas(&scratch, &variant), expected, "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn a_configuration_reads_the_same_however_it_was_saved_or_typed() {
    let scratch = Scratch::new();
    scratch.write("state.yaml", QUOTA);
    let request = |config: &str| {
        scratch.write("config.yaml", config);
        scratch.run(&["quotas", "--state", "state.yaml", "--config", "config.yaml", "-o", "json"]).json()["items"][2]["request"]["cpu"].take()
    };
    for config in ["", "# nothing yet\n", "---\n", "quota:\n  # guaranteeUsage: true\n"] {
        assert_eq!(request(config), "0", "{config:?}");
    }
    for config in [
        "\u{feff}quota:\r\n  guaranteeUsage: true # binding\r\n",
        "---\nquota: {guaranteeUsage: yes, defaultQuotaMax: {cpu: 1.5}}\n---\n",
        "quota: {enabled: &on true, guaranteeUsage: *on}",
        "quota: {guaranteeUsage: \"true\"}",
        "{\n\t\"quota\": {\"guaranteeUsage\": true}\n}",
    ] {
        assert_eq!(request(config), "500m", "{config:?}");
    }
}

#[test]
fn thousands_of_documents_are_all_read() {
    assert_eq!(quotas(&Scratch::new(), many_quotas(3000))["items"].as_array().unwrap().len(), 3002);
}

#[test]
fn folders_are_read_in_depth_and_a_later_file_wins() {
    let scratch = Scratch::new();
    scratch.write("all/deep/team.yml", QUOTA);
    scratch.write("all/README.md", "not a manifest");
    scratch.write("all/.git/config.yaml", "not a manifest");
    scratch.write("more.yaml", QUOTA.replace("\"8\"", "9"));
    let max = |flags: &[&str]| {
        scratch.run(&[&["get", "quota", "team", "-o", "json"], flags].concat()).json()["max"]["cpu"].take()
    };
    assert_eq!(max(&["--state", "all"]), "8");
    assert_eq!(max(&["--state", "all", "--state", "more.yaml"]), "9");
}

#[test]
fn a_stored_value_that_is_no_quantity_is_skipped_with_a_warning() {
    let scratch = Scratch::new();
    scratch.write("state.yaml", QUOTA.replace("\"500m\"", "half"));
    let output = scratch.run(&["get", "quota", "team", "--state", "state.yaml", "-o", "json"]);
    assert!(output.stderr.contains("state.yaml, line 1: ElasticQuota team/team: spec.min.cpu"), "{output:?}");
    assert_eq!(output.json()["min"], json!({"memory": "1Gi"}));
}

#[test]
fn a_stored_cycle_and_an_absurd_quantity_are_shown_as_they_are() {
    let scratch = Scratch::new();
    let child_of = |name: &str, parent: &str| {
        let labels = format!("name: {name}\n  labels: {{quota.scheduling.koordinator.sh/parent: {parent}}}");
        QUOTA.replace("name: team", &labels).replace("\"8\"", "\"1e999999999\"")
    };
    scratch.write("state.yaml", [child_of("a", "b"), child_of("b", "a")].join("---\n"));
    let tree = scratch.run(&["quotas", "--state", "state.yaml"]).ok();
    assert_eq!((tree.matches("own ancestor").count(), tree.matches("1e999999999").count()), (2, 2), "{tree}");
}

#[test]
fn a_bare_number_too_large_for_a_float_is_a_string() {
    let scratch = Scratch::new();
    let labelled = QUOTA.replace("name: team", "name: team # é\n  labels: {a: &commit 12e45678, b: *commit}");
    let quotas = quotas(&scratch, labelled.replace("\"8\"", "1e999999999"));
    let team = quotas["items"].as_array().unwrap().last().unwrap();
    assert_eq!(team["labels"], json!({"a": "12e45678", "b": "12e45678"}));
    assert_eq!(team["max"]["cpu"], "1e999999999");
}

#[test]
fn a_bare_integer_beyond_64_bits_is_a_float() {
    let scratch = Scratch::new();
    let with_max = |max| quotas(&scratch, QUOTA.replace("\"8\"", max));
    assert_eq!(with_max("100000000000000000000"), with_max("1.0e20"));
}

#[test]
fn a_chain_ten_thousand_deep_is_drawn_whole() {
    let scratch = Scratch::new();
    let link = |n: usize| {
        let parent = if n == 0 { String::new() } else { format!("q{}", n - 1) };
        let mut quota = json!({"apiVersion": "scheduling.sigs.k8s.io/v1alpha1", "kind": "ElasticQuota", "spec": {"max": {"cpu": 1}}});
        quota["metadata"] =
            json!({"name": format!("q{n}"), "labels": {"quota.scheduling.koordinator.sh/parent": parent}});
        quota.to_string()
    };
    scratch.write("state.json", (0..10_000).map(link).collect::<String>());
    let tree = scratch.run(&["quotas", "--state", "state.json"]).ok();
    assert_eq!(tree.matches("└─ q").count(), 9_999);
    assert!(tree.lines().all(|line| line.len() < 200));
}

#[test]
fn text_from_the_cluster_cannot_drive_the_terminal() {
    let scratch = Scratch::new();
    scratch.write(
        "state.yaml",
        r#"{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {b: "\e[2J\tc"}}}"#,
    );
    let table = scratch.run(&["get", "ns", "--state", "state.yaml"]).ok();
    assert!(table.contains(r"b=\u{1b}[2J\tc"), "{table}");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let scratch = Scratch::new();
    scratch.write("state.yaml", many_quotas(300));
    let mut command = scratch.command(&["quotas", "--state", "state.yaml", "-o", "json"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
