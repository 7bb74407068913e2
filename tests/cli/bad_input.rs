use std::net::TcpListener;

use crate::run::{Scratch, creation, yaml};
use crate::support::Port;

const NAMESPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n";

#[test]
fn a_bad_manifest_is_named_with_its_file_place_and_cause() {
    let scratch = Scratch::new();
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{resources: {requests: {cpu: lots}}}]}";
    let cases: [(Vec<u8>, &[&str]); 9] = [
        (format!("{NAMESPACE}---\nkind: [Pod\n").into(), &["not valid YAML", "line 5"]),
        (b"{\"kind\": \"List\",\n \"items\": [}".into(), &["not valid JSON", "line 2"]),
        (
            format!("{NAMESPACE}---\n{pod}").into(),
            &["line 5", "Pod default/p", "spec.containers[0].resources.requests.cpu", "lots"],
        ),
        (
            b"apiVersion: v1\nkind: Namespace\nmetadata: {name: a, labels: {b: true}}".into(),
            &["metadata.labels.b", "expected a string"],
        ),
        (
            b"apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Node}]".into(),
            &["items[0]", "metadata.name: missing"],
        ),
        (
            b"{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n\n{\"kind\": \"Pod\"}]}".into(),
            &["line 3", "apiVersion and kind"],
        ),
        (b"just words".into(), &["line 1", "expected an object"]),
        (b"# fine\n# caf\xe9\n".into(), &["line 2", "not UTF-8"]),
        (
            format!("{{\"a\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000)).into(),
            &["nested more than 128"],
        ),
    ];
    for (content, parts) in cases {
        scratch.write("state.yaml", content);
        scratch.run(&["quotas", "--state", "state.yaml"]).fails_with(&[&["state.yaml"], parts].concat());
    }
    scratch.run(&["quotas", "--state", "absent.yaml"]).fails_with(&["absent.yaml", "No such file"]);
}

#[test]
fn a_misspelt_type_is_an_error_and_not_some_other_kind() {
    let scratch = Scratch::new();
    let cases = [
        ("scheduling.sigs.k8s.io/v1alpha1", "ELASTICQUOTA", "write ElasticQuota"),
        ("apps/v1", "deployment", "write Deployment"),
        ("v1", "list", "write List"),
        ("v1", "Pod.", "found \"Pod.\""),
        ("v1", " Pod", "found \" Pod\""),
        ("v1", "Ｐod", "ASCII"),
        ("Apps/v1", "Deployment", "found \"Apps/v1\""),
    ];
    let write = |api_version: &str, kind: &str| {
        scratch.write("a.yaml", format!("apiVersion: {api_version}\nkind: '{kind}'\nmetadata: {{name: a}}\n"))
    };
    for (api_version, kind, cause) in cases {
        write(api_version, kind);
        scratch.run(&["quotas", "--state", "a.yaml"]).fails_with(&["a.yaml, line 1", cause]);
        scratch.run(&["review", "--state", "-", "a.yaml"]).fails_with(&["a.yaml, line 1", cause]);
    }
    write("example.com/v1", "POD");
    assert_eq!(scratch.run(&["get", "pods", "--state", "a.yaml", "-o", "json"]).json(), yaml("items: []"));
}

#[test]
fn what_pasting_leaves_in_a_file_is_named() {
    let scratch = Scratch::new();
    let cases = [
        (NAMESPACE.replace("kind: ", "kind:\u{a0}"), "Line 2 has a no-break space"),
        (format!("{NAMESPACE}spec:\n\u{a0} finalizers: []\n"), "finalizers is indented with no-break spaces"),
        (format!("```yaml\n{NAMESPACE}```\n"), "Line 1 is a Markdown fence"),
        (format!("// ours\n{:#}", yaml(NAMESPACE)), "Line 1 begins with //"),
    ];
    for (content, cause) in cases {
        scratch.write("a.yaml", content);
        scratch.run(&["quotas", "--state", "a.yaml"]).fails_with(&["a.yaml", cause]);
    }
    scratch.write("config.yaml", "maxStaleness:\u{a0}1m\n");
    scratch.run(&["quotas", "--config", "config.yaml"]).fails_with(&["Line 1 has a no-break space"]);
}

#[test]
fn a_repeated_key_is_named_without_advice_for_programmers() {
    let scratch = Scratch::new();
    scratch.write("twice.yaml", "quota: {}\nquota: {}\n");
    for flag in ["--config", "--state"] {
        let output = scratch.run(&["quotas", flag, "twice.yaml"]);
        assert!(!output.stderr.contains("Options"), "{output:?}");
        output.fails_with(&["line 2", "duplicate", "quota"]);
    }
}

#[test]
fn an_empty_state_file_gets_a_warning() {
    let scratch = Scratch::new();
    scratch.write("dump.json", "");
    let output = scratch.run(&["audit", "--state", "dump.json"]);
    assert_eq!((output.code, output.stderr.as_str()), (0, "warning: dump.json is empty\n"));
}

#[test]
fn aliases_that_multiply_without_end_are_refused() {
    let scratch = Scratch::new();
    let levels =
        (1..12).map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{},", level - 1).repeat(10)));
    scratch.write("state.yaml", format!("{NAMESPACE}l0: &l0 [a]\n{}", levels.collect::<String>()));
    scratch.run(&["quotas", "--state", "state.yaml"]).fails_with(&["state.yaml", "not valid YAML"]);
}

#[test]
fn a_bad_configuration_is_named_with_its_key_and_cause() {
    let scratch = Scratch::new();
    let cases: [(&str, &[&str]); 6] = [
        ("quota:\n  guaranteUsage: true\n", &["line 2", "guaranteUsage", "guaranteeUsage"]),
        ("quotas: {}\n", &["line 1", "quotas"]),
        ("colocation:\n  enabled: maybe\n", &["line 2", "enabled"]),
        ("maxStaleness: 300\n", &["line 1", "maxStaleness"]),
        ("ciScheduling: {shrinkTestCpu: 0}\n", &["ciScheduling.shrinkTestCpu"]),
        ("quota: {}\n---\ncolocation: {}\n", &["2 documents"]),
    ];
    for (content, parts) in cases {
        scratch.write("config.yaml", content);
        scratch.run(&["serve", "--config", "config.yaml"]).fails_with(&[&["config.yaml"], parts].concat());
    }
}

#[test]
fn a_review_exits_with_0_if_allowed_1_if_denied_and_2_if_malformed() {
    let scratch = Scratch::new();
    scratch.write("state.yaml", NAMESPACE);
    let review = |input: &str| scratch.pipe(input, &["review", "--state", "state.yaml"]);
    let quota = |min: u32| {
        let head = "apiVersion: scheduling.sigs.k8s.io/v1alpha1\nkind: ElasticQuota\nmetadata: {name: q, namespace: a}";
        creation(&yaml(&format!("{head}\nspec: {{min: {{cpu: {min}}}, max: {{cpu: 4}}}}"))).to_string()
    };
    assert_eq!(review(&quota(4)).json()["response"]["allowed"], true);
    let denied = review(&quota(5));
    assert_eq!((denied.code, denied.stdout.contains("quota-min-above-max")), (1, true));
    review(&quota(4)[..40]).fails_with(&["standard input", "line 1"]);
    review(r#"{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}"#)
        .fails_with(&["standard input", "request"]);
    review("").fails_with(&["empty"]);
}

#[test]
fn serving_without_what_it_needs_says_what_to_do() {
    let scratch = Scratch::new();
    scratch.write("state.yaml", NAMESPACE);
    let serve = |flags: &[&str]| scratch.run(&[&["serve", "--state", "state.yaml"], flags].concat());
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();

    scratch.run(&["serve"]).fails_with(&["no kubeconfig", "--kubeconfig"]);
    serve(&["--listen", "127.0.0.1:0", "--query-listen", &address]).fails_with(&[
        &address,
        "in use",
        "--query-listen",
    ]);
    serve(&["--query-listen", "0.0.0.0:0"]).fails_with(&["--query-listen", "loopback"]);
    serve(&["--listen", "9443"]).fails_with(&["--listen", "HOST:PORT"]);
    serve(&["--tls-cert", "state.yaml"]).fails_with(&["--tls-key"]);
    let any_ports = ["--listen", "127.0.0.1:0", "--query-listen", "127.0.0.1:0"];
    serve(&[&any_ports[..], &["--tls-cert", "absent.crt", "--tls-key", "absent.key"]].concat())
        .fails_with(&["absent.crt"]);
}

#[test]
fn a_command_without_a_daemon_says_where_it_looked() {
    let port = Port::reserve();
    let address = port.address().to_string();
    Scratch::new().run(&["quotas", "--server", &address]).fails_with(&[&address, "--state"]);
}
