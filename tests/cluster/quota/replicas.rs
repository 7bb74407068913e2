//! Three replicas behind one address.

use std::sync::Barrier;
use std::time::{Duration, Instant};

use super::*;
use crate::support::{Balancer, eventually, eventually_some, stdout_of};

struct Replicas {
    daemons: Vec<Daemon>,
    balancer: Balancer,
}

impl Replicas {
    fn start(cluster: &ControlPlane) -> Self {
        let daemons: Vec<Daemon> =
            (0..3).map(|_| Daemon::on(cluster).flag("--log-level", "debug").start()).collect();
        let balancer = Balancer::before(&daemons);
        daemons[0].register_at(cluster, balancer.url());
        Self { daemons, balancer }
    }

    /// Runs `round` at least `times` times, and until each replica has validated a quota with that prefix.
    fn share(&self, prefix: &str, times: usize, round: impl Fn(&str)) {
        let subject = format!("ElasticQuota default/{prefix}");
        let took_part = |daemon: &Daemon| {
            daemon.log().lines().any(|line| line.contains("Validate") && line.contains(&subject))
        };
        let mut rounds = 0;
        eventually(&format!("each replica to get calls for {prefix}"), || {
            round(&format!("{prefix}-{rounds}"));
            rounds += 1;
            rounds >= times && self.daemons.iter().all(took_part)
        });
    }
}

/// Runs `count` calls at once.
fn together<T: Send>(count: usize, call: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (barrier, call) = (&Barrier::new(count), &call);
    std::thread::scope(|scope| {
        let start = |index| {
            scope.spawn(move || {
                barrier.wait();
                call(index)
            })
        };
        (0..count).map(start).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Comes again when told to, as kubectl does.
fn insisting(write: impl Fn() -> Reply) -> Reply {
    eventually_some("an answer other than 429", || Some(write()).filter(|reply| reply.status != 429))
}

#[test]
fn concurrent_writes_through_three_replicas_never_break_the_tree() {
    let cluster = ControlPlane::start();
    let (api, replicas) = (cluster.api(), Replicas::start(&cluster));
    replicas.share("full", 2, |name| ten_of_twenty_children_fit(api, name));
    replicas.share("swap", 10, |name| one_of_two_opposite_moves_passes(api, name));
    replicas.share("kit", 3, |name| a_whole_tree_applies_at_once(&cluster, name));
}

fn ten_of_twenty_children_fit(api: &Api, name: &str) {
    api.create(top(name, 10)).ok();
    let replies = together(20, |child| insisting(|| api.create(leaf(&format!("{name}-{child}"), name, 1))));
    for reply in replies.into_iter().filter(|reply| !reply.is_ok()) {
        denied(reply, "quota-min-sum-above-parent");
    }
    assert_eq!(children(api, name).len(), 10);
}

fn one_of_two_opposite_moves_passes(api: &Api, name: &str) {
    let names = [format!("{name}-left"), format!("{name}-right")];
    let quotas = names.each_ref().map(|name| api.create(top(name, 1)).ok());
    let replies =
        together(2, |side| insisting(|| api.patch(&quotas[side], labels(keys::PARENT, &names[1 - side]))));
    let refused: Vec<Reply> = replies.into_iter().filter(|reply| !reply.is_ok()).collect();
    let [loser] = <[Reply; 1]>::try_from(refused).expect("exactly one move is refused");
    denied(loser, "quota-parent-cycle");
}

fn a_whole_tree_applies_at_once(cluster: &ControlPlane, name: &str) {
    let mut items = vec![with(top(name, 12), labels(keys::TREE_ID, name))];
    for team in (0..4).map(|team| format!("{name}-{team}")) {
        items.push(parent(&team, name, 3));
        items.extend((0..3).map(|child| leaf(&format!("{team}-{child}"), &team, 1)));
    }
    let file = cluster.folder().join(format!("{name}.json"));
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()).unwrap();
    let output = stdout_of(cluster.kubectl().args(["apply", "--validate=false", "-f"]).arg(file));
    assert_eq!(output.matches(" created\n").count(), 17, "{output}");
}

/// It takes as long as an entry lives, and sleeps nearly all of that time.
#[test]
fn a_write_that_a_later_webhook_rejects_holds_its_room_for_at_most_90_seconds() {
    let cluster = ControlPlane::start();
    let (api, replicas) = (cluster.api(), Replicas::start(&cluster));
    let rejected = |quota| with(quota, labels("rejected", "yes"));
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["elasticquotas"], "operations": ["*"]});
    let url = format!("{}/no-such-path", replicas.balancer.url());
    api.create(json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "later"},
        "webhooks": [{
            "name": "later.berthd.test",
            "clientConfig": {"url": url, "caBundle": replicas.daemons[0].certificate().bundle()},
            "rules": [rule],
            "objectSelector": {"matchLabels": {"rejected": "yes"}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }],
    }))
    .ok();
    eventually("the later webhook to be called", || !api.dry_run(rejected(top("probe", 1))).is_ok());

    api.create(top("org", 10)).ok();
    let start = Instant::now();
    assert!(api.create(rejected(leaf("first", "org", 6))).refused().contains("later.berthd.test"));

    api.create(top("lab", 10)).ok();
    assert!(api.create(rejected(leaf("retried", "lab", 6))).refused().contains("later.berthd.test"));
    api.create(leaf("retried", "lab", 6)).ok();

    // Whichever replica is asked, the room is held.
    for reply in together(9, |_| api.create(leaf("second", "org", 6))) {
        assert_eq!(
            (reply.status, &reply.body["details"]["retryAfterSeconds"]),
            (429, &json!(8)),
            "{reply:?}"
        );
        assert!(denied(reply, "quota-write-pending").contains(r#"creation of "default/first""#));
    }
    api.create(leaf("small", "org", 4)).ok();

    eventually("the entry to expire", || entries(api, "first").is_empty());
    assert!(
        (Duration::from_secs(70)..Duration::from_secs(90)).contains(&start.elapsed()),
        "{:?}",
        start.elapsed()
    );
    api.create(leaf("second", "org", 6)).ok();
}
