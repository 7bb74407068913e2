//! The page while the cluster changes, goes out of touch, and the daemon restarts.

use berthd_model::quota::ROOT;
use serde_json::json;

use crate::page::{Page, row};
use crate::support::{ControlPlane, Daemon, Proxy};
use crate::{BUILT_IN, quota};

#[test]
fn the_tree_follows_the_cluster_and_says_when_it_cannot() {
    let cluster = ControlPlane::start();
    let proxy = Proxy::to(cluster.address());
    let mut daemon = Daemon::builder().flag("--kubeconfig", cluster.kubeconfig_via(proxy.address())).start();
    let page = Page::open(&daemon, "quotas");
    let expect_only = |name: &str| page.expect_rows(&[name, BUILT_IN[0], BUILT_IN[1]]);
    page.expect_rows(&BUILT_IN);
    page.expect_text("#connection", "Live");

    cluster.api().create(quota("first", ROOT, 3)).ok();
    page.click(&row("first"));
    page.expect_text("aside", "can rise by 97");
    cluster.api().patch(quota("first", ROOT, 3), json!({"spec": {"min": {"cpu": "7"}}})).ok();
    page.expect_all(&format!("{} .number", row("first")), "innerText", &["0", "7", "7", "0", "100"]);
    page.expect_text("aside", "can rise by 93");
    page.expect_all(".tiles dd", "firstChild.data", &["0", "0", "7", "0"]);
    cluster.api().create(quota("second", ROOT, 1)).ok();
    cluster.api().delete(quota("first", ROOT, 3)).ok();
    expect_only("second");

    proxy.cut();
    page.expect_text("#connection", "Stale");
    page.expect_text("#notice", "out of touch");
    page.visit("health");
    page.expect_text(&row("quotas"), "retrying");
    page.expect_text(&row("quotas"), "out of touch for");
    page.visit("quotas");
    expect_only("second");

    daemon.kill();
    page.expect_text("#connection", "Disconnected");
    page.expect_text("#notice", "This is how things stood at");
    expect_only("second");

    cluster.api().create(quota("a-third", ROOT, 1)).ok();
    cluster.api().delete(quota("second", ROOT, 1)).ok();
    proxy.restore();
    daemon.restart();
    expect_only("a-third");
    page.expect_text("#connection", "Live");
    page.expect_all("#notice", "textContent", &[""]);
}
