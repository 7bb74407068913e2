//! Certificates change under load, and no request notices.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::support::{Certificate, Http, Proxy, eventually_eq, eventually_some};

const STRICT: &str = "colocation: {webhook: {failurePolicy: Fail}}";

fn accepts(daemon: &Daemon, ca_pem: &str) -> bool {
    Http::new(format!("https://{}", daemon.webhook_address()), ca_pem).answers("/healthz")
}

fn count(bundle: &str) -> usize {
    bundle.matches("BEGIN CERTIFICATE").count()
}

/// Creates pods throughout `change`. The API server keeps its connections, so each round also makes a new
/// one to every replica, with the bundle that is registered at that moment.
fn failing_nothing(api: &Api, replicas: &[Daemon], change: impl FnOnce()) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let mut bundles = BTreeSet::new();
                while !done.load(Ordering::Relaxed) {
                    assert!(is_rewritten(&api.create(gpu_pod("default")).ok()));
                    let bundle = bundle(api);
                    assert!(
                        replicas.iter().all(|replica| accepts(replica, &bundle)),
                        "not trusted by:\n{bundle}"
                    );
                    bundles.insert(bundle);
                    std::thread::sleep(std::time::Duration::from_millis(20));
                }
                assert!(
                    bundles.iter().any(|bundle| count(bundle) == 2),
                    "no pod was created during the overlap"
                );
            });
        }
        let _stop = Stop(&done);
        change();
    });
}

#[test]
fn a_ca_rotation_with_two_replicas_fails_no_request() {
    let cluster = ControlPlane::start();
    let api = cluster.api();
    install(&cluster);
    let builders = [(); 2]
        .map(|()| Daemon::on(&cluster).without_certificate().config(STRICT).flag("--ca-overlap", "3s"));
    let proxy = Proxy::balancing(builders.iter().map(DaemonBuilder::webhook_address).collect());
    let url = format!("https://{}", proxy.address());
    let mut replicas =
        builders.map(|builder| builder.flag("--register-url", &url).flag("--log-level", "debug").spawn());
    replicas.iter_mut().for_each(|replica| replica.wait_for("/readyz"));
    wait_until_called(api);
    let (old, old_path) = (bundle(api), secret_path(api));
    assert_eq!(count(&old), 1);

    let quota = "{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: team}}";
    failing_nothing(api, &replicas, || {
        api.patch(SECRET, json!({"metadata": {"annotations": {"berthd/rotate": "1"}}})).ok();
        eventually("the old CA to be retired", || {
            api.dry_run(quota).ok();
            !bundle(api).contains(&old)
        });
        wait_until_called(api);
    });
    let (new, new_path) = (bundle(api), secret_path(api));
    assert_eq!(count(&new), 1);
    assert_ne!(new_path, old_path);
    eventually_eq("the published CA", new.as_str(), || api.get(CONFIG_MAP).ok()["data"]["ca.crt"].clone());
    for replica in &replicas {
        assert!(accepts(replica, &new) && !accepts(replica, &old));
        let shown =
            format!("{}{}{}", replica.log(), replica.get("/v1/status").body, replica.get("/metrics").body);
        assert!([&old_path, &new_path, "PRIVATE KEY"].iter().all(|secret| !shown.contains(secret)));
    }

    failing_nothing(api, &replicas, || {
        api.delete(SECRET).ok();
        eventually("a rotation to begin", || count(&bundle(api)) == 2);
        eventually("the next certificate to be served", || {
            replicas.iter().all(|replica| !accepts(replica, &new))
        });
    });
}

#[test]
fn the_operators_files_are_followed_and_their_ca_is_trusted_before_it_is_needed() {
    let cluster = ControlPlane::start_without_definitions();
    let api = cluster.api();
    install(&cluster);
    let replicas = [registering(&cluster).config(STRICT).start()];
    let (daemon, old) = (&replicas[0], replicas[0].certificate());
    wait_until_called(api);
    assert_eq!(bundle(api), old.pem);

    let folder = tempfile::tempdir().unwrap();
    let new = Certificate::generate(folder.path());
    failing_nothing(api, &replicas, || {
        std::fs::copy(&new.key_file, &old.key_file).unwrap();
        let trouble = eventually_some("the mismatch to be reported", || {
            Some(troubles(daemon)).filter(|text| !text.is_empty())
        });
        assert!(trouble.contains("the last good one stays in use"), "{trouble}");
        assert!(accepts(daemon, &old.pem));

        std::fs::copy(&new.cert_file, &old.cert_file).unwrap();
        eventually("the new certificate to be served", || accepts(daemon, &new.pem));
        eventually_eq("the troubles", "", || troubles(daemon));
    });
    assert_eq!(std::fs::read_to_string(&old.cert_file).unwrap(), new.pem);
}
