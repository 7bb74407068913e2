use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::run::{Scratch, creation, project, yaml};
use crate::support::Daemon;

fn sample_daemon() -> Daemon {
    Daemon::builder().flag("--state", project("daemon/src/commands/demo/cluster.yaml")).start()
}

fn names(page: &Value) -> Vec<&str> {
    page["items"].as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[test]
fn lists_take_filters() {
    let daemon = sample_daemon();
    let cases: [(&str, &[&str]); 8] = [
        ("quotas?parent=shop", &["checkout", "search"]),
        ("quotas?parent=absent", &[]),
        (
            "quotas?parent=koordinator-root-quota&tree=&labelSelector=quota.scheduling.koordinator.sh/is-parent",
            &["data", "shop"],
        ),
        ("quotas?tree=absent", &[]),
        ("quotas?namespace=absent", &[]),
        ("hpas?namespace=search", &["frontend"]),
        ("hpas?namespace=searc", &[]),
        ("nodes?labelSelector=topology.kubernetes.io/zone+in+(a,c),!ci-workload", &["node-1", "node-3"]),
    ];
    for (query, expected) in cases {
        assert_eq!(names(&daemon.get(&format!("/v1/{query}")).ok()), expected, "{query}");
    }
}

#[test]
fn pages_of_any_size_add_up_to_the_whole_list() {
    let daemon = sample_daemon();
    for (resource, limit) in [("quotas", 1), ("quotas", 3), ("namespaces", 2), ("nodes", 5), ("hpas", 1)] {
        let (mut seen, mut next) = (Vec::new(), Some(String::new()));
        while let Some(after) = next {
            let page = daemon.get(&format!("/v1/{resource}?limit={limit}&continue={after}")).ok();
            assert!((1..=limit).contains(&names(&page).len()));
            seen.extend(page["items"].as_array().unwrap().clone());
            next = page["continue"].as_str().map(str::to_owned);
        }
        assert_eq!(json!(seen), daemon.get(&format!("/v1/{resource}")).ok()["items"]);
    }
}

#[test]
fn an_object_by_name_is_its_item_in_the_list() {
    let daemon = sample_daemon();
    let listed = daemon.get("/v1/hpas").ok()["items"][0].take();
    assert_eq!(listed["target"]["name"], "frontend");
    assert_eq!(daemon.get("/v1/hpas/search/frontend").ok(), listed);
    assert_eq!(daemon.get("/v1/hpas/frontend?namespace=search").ok(), listed);
    assert_eq!(daemon.get("/v1/quotas/checkout").ok(), daemon.get("/v1/quotas?parent=shop").ok()["items"][0]);
}

#[test]
fn a_look_up_gives_the_namespace_profiles_quota_and_scaler_at_once() {
    let daemon = sample_daemon();
    let batch = daemon.get("/v1/lookup?namespace=analytics&labels=tier=batch,app=etl").ok();
    assert_eq!(batch["namespace"]["labels"]["koordinator.sh/enable-colocation"], "true");
    assert_eq!(
        json!([batch["profiles"], batch["quota"]["name"], batch["quotaBy"]]),
        json!([["batch"], "analytics", "binding"])
    );
    assert_eq!(
        json!([batch["quota"]["guaranteed"]["cpu"], batch["quota"]["runtime"], batch["fresh"]]),
        json!(["8", null, true])
    );

    let web = daemon.get("/v1/lookup?namespace=search&labels=tier=batch&workload=Deployment/frontend").ok();
    assert_eq!(web["profiles"], json!([]));
    assert_eq!(
        web["scaler"],
        json!({"kind": "HorizontalPodAutoscaler", "name": "frontend", "maxReplicas": 12})
    );

    let lost =
        daemon.get("/v1/lookup?namespace=search&labels=quota.scheduling.koordinator.sh/name=typo").ok();
    assert_eq!(
        json!([lost["quota"]["name"], lost["quotaBy"]]),
        json!(["koordinator-default-quota", "default"])
    );
}

#[test]
fn an_error_is_json_with_the_cause() {
    let daemon = sample_daemon();
    for (path, status, cause) in [
        ("/v1/quotas/absent", 404, "no ElasticQuota absent"),
        ("/v1/secrets", 404, "none of namespaces"),
        ("/v1/hpas/frontend", 400, "NAMESPACE"),
        ("/v1/nodes?namespace=a", 400, "no namespace"),
        ("/v1/nodes?parent=a", 400, "only quotas"),
        ("/v1/nodes?limit=0", 400, "limit"),
        ("/v1/nodes?labelselector=a", 400, "labelselector"),
        ("/v1/nodes?labelSelector=a+in+b", 400, "a in b"),
        ("/v1/nodes/%ff", 400, "UTF-8"),
        ("/v1/lookup", 400, "namespace"),
        ("/v1/lookup?namespace=absent", 404, "no Namespace absent"),
        ("/v1/lookup?namespace=search&labels=a", 400, "KEY=VALUE"),
        ("/v1/lookup?namespace=search&workload=frontend", 400, "KIND/NAME"),
        ("/v1/review", 405, "GET"),
        ("/v2", 404, "/v2"),
    ] {
        let reply = daemon.get(path);
        assert!(
            reply.status == status && reply.body["error"].as_str().unwrap().contains(cause),
            "{path}: {reply:?}"
        );
    }
    let reply = daemon.webhook().post("/mutate", &json!({"kind": "Pod"}));
    assert!(
        reply.status == 400 && reply.body["error"].as_str().unwrap().contains("AdmissionReview"),
        "{reply:?}"
    );
}

#[test]
fn a_body_that_is_no_object_is_a_bad_request() {
    let daemon = sample_daemon();
    for (path, body) in [("/v1/review", json!(["Pod"])), ("/v1/whatif", json!([[]]))] {
        let reply = daemon.query().post(path, &body);
        let error = json!({"error": "the body cannot be read: expected a JSON object"});
        assert_eq!((reply.status, reply.body), (400, error), "{path}");
    }
}

#[test]
fn a_manifest_is_reviewed_the_same_alone_and_in_a_list() {
    let daemon = sample_daemon();
    let pod = yaml("{apiVersion: v1, kind: Pod, metadata: {name: p, labels: {tier: online}}}");
    let review = |body: &Value| daemon.query().post("/v1/review", body).ok();
    assert_eq!(review(&pod), review(&json!({"kind": "List", "items": [pod]})));
}

#[test]
fn the_openapi_document_is_served_and_has_the_watch() {
    let document = sample_daemon().get("/openapi.json").ok();
    let list = &document["paths"]["/v1/quotas"]["get"];
    assert!(list["parameters"].as_array().unwrap().iter().any(|parameter| parameter["name"] == "watch"));
    let events = &list["responses"]["200"]["content"]["application/x-ndjson"];
    assert_eq!(events["schema"]["$ref"], "#/components/schemas/WatchEvent");
}

#[test]
fn the_plain_port_refuses_a_foreign_host_name() {
    let daemon = sample_daemon();
    let status = |host: &str| {
        let mut stream = TcpStream::connect(daemon.query().url().trim_start_matches("http://")).unwrap();
        write!(stream, "GET /v1/quotas HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply[9..12].to_owned()
    };
    assert_eq!(["localhost:1", "[::1]:1", "127.0.0.1"].map(status), ["200"; 3]);
    assert_eq!(["example.com", "localhost.example.com", "127.0.0.1.example.com:1"].map(status), ["403"; 3]);
}

#[test]
fn commands_give_the_same_answers_from_a_daemon_and_from_files() {
    let (daemon, scratch) = (sample_daemon(), Scratch::new());
    let state = project("daemon/src/commands/demo/cluster.yaml");
    let pod =
        yaml("{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: analytics, labels: {tier: batch}}}");
    scratch.write("review.json", creation(&pod).to_string());
    for (command, mark) in [
        (&["quotas"][..], "├─ checkout"),
        (&["quotas", "--parent", "data", "-o", "yaml"], "name: training"),
        (&["get", "hpa", "frontend", "-n", "search"], "Deployment/frontend"),
        (&["get", "clustercolocationprofiles"], "tier=batch"),
        (&["review", "review.json"], "JSONPatch"),
    ] {
        let served = scratch.run(&[command, &["--server", daemon.query().url()]].concat()).ok();
        assert!(served.contains(mark), "{served}");
        assert_eq!(served, scratch.run(&[command, &["--state", state.to_str().unwrap()]].concat()).ok());
    }
    assert!(scratch.run(&["status", "--server", daemon.query().url()]).ok().contains("ready"));
}
