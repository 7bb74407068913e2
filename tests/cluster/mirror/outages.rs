//! The network between the mirror and the API server fails.

use std::time::Duration;

use berthd::cluster::{ApiError, Lookup};
use berthd_model::{Health, Kind, Phase};

use super::{Mirrored, block_on, pod};
use crate::support::{ControlPlane, Proxy, eventually, eventually_eq};

#[test]
fn a_quiet_watch_stays_fresh_and_a_cut_or_silent_one_is_noticed_and_resumed() {
    let cluster = ControlPlane::start();
    let proxy = Proxy::to(cluster.address());
    let mirrored = Mirrored::fresh(&cluster.kubeconfig_via(proxy.address()), None);
    let quiet = mirrored.health(Kind::Node);
    eventually("contact without an event", || mirrored.health(Kind::Node).last_contact > quiet.last_contact);

    cluster.api().create(pod("first")).ok();
    let faults: [(fn(&Proxy), _, _); 2] =
        [(Proxy::cut, "first", "second"), (Proxy::silence, "second", "third")];
    for (fault, old, new) in faults {
        eventually_eq("the pods", [old], || mirrored.names(Kind::Pod));
        fault(&proxy);
        eventually_eq("the pods' phase", Phase::Retrying, || mirrored.health(Kind::Pod).phase);
        cluster.api().delete(pod(old)).ok();
        cluster.api().create(pod(new)).ok();
        let lookup =
            mirrored.cluster.look_up(Lookup::Namespace("default".into()), Duration::from_millis(100));
        std::assert_matches!(block_on(lookup), Err(ApiError::TimedOut | ApiError::Unreachable(_)));
        assert_eq!(mirrored.names(Kind::Pod), [old]);

        proxy.restore();
        eventually_eq("the pods", [new], || mirrored.names(Kind::Pod));
    }
    mirrored.wait_for_all("be fresh", Health::is_fresh);
    assert_eq!(mirrored.health(Kind::Node).version, quiet.version, "only a list would have moved it");
}
