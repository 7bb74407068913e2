//! What others write stays text, and the page talks to the daemon alone.

use serde_json::json;

use crate::page::Page;
use crate::support::Port;
use crate::{create_pod, list, quota, serving};

const MARKUP: &str = r#""><img id=planted src=x onerror=document.title='ran'>&amp;?#%"#;

#[test]
fn markup_stays_text_in_every_view_and_no_request_leaves_the_daemon() {
    let object = |api_version: &str, kind: &str, spec| {
        let metadata = json!({"name": MARKUP, "annotations": {"note": MARKUP}});
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
    };
    let daemon = serving(&list([
        quota(MARKUP, "missing", 1),
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "search"}}),
        object("v1", "Namespace", json!({})),
        object("autoscaling/v2", "HorizontalPodAutoscaler", json!({"scaleTargetRef": {"name": MARKUP}})),
        object(
            "config.koordinator.sh/v1alpha1",
            "ClusterColocationProfile",
            json!({"annotations": {"note": MARKUP}}),
        ),
    ]));
    create_pod(&daemon, MARKUP, "online");
    let page = Page::open(&daemon, "health");
    let note = format!("note: {MARKUP}");
    for (view, detail) in [
        ("quotas", "Detached"),
        ("namespaces", &note),
        ("profiles", &note),
        ("hpas", MARKUP),
        ("audit", MARKUP),
        ("decisions", "/metadata/annotations"),
    ] {
        page.visit(&format!("{view}?q=planted"));
        page.expect_text("[data-key] .name", MARKUP);
        page.click("[data-key]");
        page.expect_text("aside h2", MARKUP);
        page.expect_text("aside > div", detail);
        assert_eq!(page.eval("document.getElementById('planted')"), json!(null), "{view}");
    }

    // This has the requests that the policy refused, too.
    let origins =
        "[...new Set(performance.getEntriesByType('resource').map((it) => new URL(it.name).origin))]";
    assert_eq!(page.eval(origins), json!([daemon.query().url()]));

    // Should the page ever try either, the browser refuses.
    let elsewhere = Port::reserve();
    page.eval("(window.refused = [], addEventListener('securitypolicyviolation', (it) => refused.push(it.effectiveDirective)))");
    page.eval(&format!("fetch('http://{}/').catch(() => null)", elsewhere.address()));
    page.expect("refused", json!(["connect-src"]));
    page.eval("(() => { try { document.body.innerHTML = '<b>' } catch {} })()");
    page.expect("refused", json!(["connect-src", "require-trusted-types-for"]));
}
