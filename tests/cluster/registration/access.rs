//! Who gets an answer on the TLS port.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::*;
use crate::support::{Http, LIMITED_USER, Manifest};

fn review(kind: Value, object: Value) -> Value {
    let request =
        json!({"uid": "1", "kind": kind, "operation": "CREATE", "namespace": "default", "object": object});
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

fn pod_review() -> Value {
    review(json!({"version": "v1", "kind": "Pod"}), gpu_pod("default"))
}

#[test]
fn queries_need_an_authorised_token_and_quotas_the_secret_path() {
    let cluster = ControlPlane::start();
    let api = cluster.api();
    install(&cluster);
    let rbac = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: reader}";
    api.create(format!(
        "{{{rbac}, kind: ClusterRole, rules: [{{nonResourceURLs: [/v1/namespaces], verbs: [get]}}]}}"
    ))
    .ok();
    let binding = format!(
        "{{{rbac}, kind: ClusterRoleBinding, roleRef: {{kind: ClusterRole, name: reader}},
          subjects: [{{kind: User, name: {LIMITED_USER}}}]}}"
    );
    api.create(binding).ok();
    let daemon = registering(&cluster).flag("--log-level", "debug").start();
    wait_until_called(api);

    let stranger = daemon.webhook();
    let (forger, reader) =
        (stranger.clone().with_token("forged-token"), stranger.clone().with_token(LIMITED_USER));
    for path in ["/v1/namespaces", "/v1/status", "/v1/lookup?namespace=default", "/metrics"] {
        assert_eq!([stranger.get(path).status, forger.get(path).status], [401, 401], "{path}");
    }
    assert!(stranger.answers("/healthz") && stranger.answers("/readyz"));
    assert_eq!(reader.get("/v1/namespaces/default").ok()["name"], "default");
    assert_eq!([reader.get("/metrics").status, reader.post("/v1/review", &pod_review()).status], [403, 403]);
    // These clients share a connection, on which each token must count for itself.
    for (token, status) in [("admin", 200), ("admix", 401), ("admin", 200), ("admin2", 401)] {
        assert_eq!(stranger.clone().with_token(token).get("/metrics").status, status, "{token}");
    }
    assert_eq!(stranger.get("/metrics").status, 401);

    let quota =
        "{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: team, uid: '1'}}";
    let write = review(
        json!({"group": "scheduling.sigs.k8s.io", "version": "v1alpha1", "kind": "ElasticQuota"}),
        quota.json(),
    );
    assert_eq!(stranger.post("/validate", &write).status, 403);
    assert_eq!(stranger.post(&format!("/validate/{:032x}", 7), &write).status, 404);
    let lease =
        api.http().get(&format!("/apis/coordination.k8s.io/v1/namespaces/{HOME}/leases/berthd-quota-writes"));
    assert!(!lease.body.to_string().contains("team"), "{}", lease.body);
    let answer = stranger.post(&format!("/validate/{}", secret_path(api)), &write).ok();
    assert_eq!(answer["response"]["allowed"], true, "{answer}");

    let log = daemon.log();
    assert!(!log.contains("forged-token") && !log.contains(&secret_path(api)));
}

/// A CA, and a client's certificate and key, in PEM.
fn client_of_new_ca(name: &str) -> [String; 3] {
    let mut ca = CertificateParams::default();
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    ca.distinguished_name.push(DnType::CommonName, name);
    let (ca, key) = (
        CertifiedIssuer::self_signed(ca, KeyPair::generate().unwrap()).unwrap(),
        KeyPair::generate().unwrap(),
    );
    [ca.pem(), CertificateParams::default().signed_by(&key, &ca).unwrap().pem(), key.serialize_pem()]
}

#[test]
fn a_client_ca_guards_the_webhooks_alone_and_a_daemon_on_files_checks_no_token() {
    let folder = tempfile::tempdir().unwrap();
    let (state, ca_file) = (folder.path().join("state.yaml"), folder.path().join("clients.crt"));
    let [first, second] = ["first", "second"].map(client_of_new_ca);
    std::fs::write(&state, "{apiVersion: v1, kind: Namespace, metadata: {name: default}}").unwrap();
    std::fs::write(&ca_file, &first[0]).unwrap();
    let daemon = Daemon::builder().flag("--state", &state).flag("--client-ca", &ca_file).start();
    let is_answered = |[_, certificate, key]: &[String; 3]| {
        let client =
            Http::certified(daemon.webhook().url().into(), &daemon.certificate().pem, certificate, key);
        client
            .try_send("POST", "/mutate", "application/json", &pod_review().to_string())
            .is_ok_and(|reply| reply.is_ok())
    };
    assert!(is_answered(&first) && !is_answered(&second));

    let stranger = daemon.webhook();
    for path in ["/mutate", "/validate", "/validate/0"] {
        assert_eq!(stranger.post(path, &pod_review()).status, 403, "{path}");
    }
    assert!(stranger.answers("/readyz"));
    let refusal = stranger.clone().with_token("any").get("/v1/status");
    assert_eq!(refusal.status, 401);
    assert!(refusal.body["error"].as_str().unwrap().contains("no API server"), "{}", refusal.body);

    std::fs::write(&ca_file, &second[0]).unwrap();
    eventually("the new client CA to count", || is_answered(&second));
    assert!(!is_answered(&first));
}
