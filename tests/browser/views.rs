//! What each view shows.

use serde_json::json;

use crate::driver::Scheme;
use crate::page::{Page, row};
use crate::{create_pod, sample, serving};

#[test]
fn each_view_lists_its_objects_and_opens_their_details() {
    let daemon = sample();
    let page = Page::open(&daemon, "quotas/search");
    page.expect_text("aside", "Its min can rise by 8, to 32: its parent shop has a min of 48");
    page.expect_all(&format!("{} .number", row("analytics")), "innerText", &["1", "8", "8", "1", "24"]);
    // Of a max of 24, it uses 1, is guaranteed its min of 8, and has a runtime of 1.
    let parts = format!("{} .bar > *", row("analytics"));
    page.expect_all(&parts, "className", &["max", "guaranteed", "used", "min", "runtime"]);
    page.expect_all(
        &parts,
        "style.getPropertyValue('--at')",
        &["100.00%", "33.33%", "4.17%", "33.33%", "4.17%"],
    );
    page.expect_text(&row("legacy"), "detached");
    page.click("option[value=memory]");
    page.expect_all(
        &format!("{} .number", row("analytics")),
        "innerText",
        &["2Gi", "32Gi", "32Gi", "2Gi", "96Gi"],
    );
    page.click("aside a");
    page.expect("location.hash", json!("#/quotas/shop?resource=memory"));
    page.expect_text("aside", "Children (2)");
    page.visit("quotas/nothing");
    page.expect_text("aside", "there is no ElasticQuota nothing");

    let orphan = "quota-parent-not-found:ElasticQuota:quotas/legacy";
    for (view, key, in_row, in_details) in [
        ("profiles", "batch", "tier=batch", "koord-batch"),
        ("namespaces", "search", "consider=true", "zones: a,b,c"),
        ("hpas", "search/frontend", "Deployment frontend", "2 to 12"),
        ("health", "nodes", "Node", "/v1/nodes"),
        ("audit", orphan, "does not exist", "create that first"),
    ] {
        page.click(&format!("nav [href='#/{view}']"));
        page.expect_text(&row(key), in_row);
        page.click(&row(key));
        page.expect_text("aside", in_details);
    }
    page.reload();
    page.expect_text("aside", "create that first");
    page.click("option[value=quota-parent-not-found]");
    page.expect_rows(&[orphan]);

    page.visit("decisions");
    page.expect_text(".empty", "has not changed, denied or warned");
    create_pod(&daemon, "web", "online");
    create_pod(&daemon, "draft", "preview");
    page.expect_all("[data-key] .badge", "innerText", &["denied", "changed"]);
    page.expect("document.querySelector('.cursor .name').innerText", json!("search/draft"));
    page.click("[data-key]:last-child");
    page.expect_text("aside", "/spec/schedulerName");
    page.press("/draft");
    page.expect_all("[data-key] .name", "innerText", &["search/draft"]);
}

#[test]
fn colours_follow_the_system_until_others_are_chosen_and_empty_views_say_so() {
    let daemon = serving("{apiVersion: v1, kind: Namespace, metadata: {name: default}}");
    let page = Page::open_in(Scheme::Dark, &daemon, "audit");
    page.expect_text(".empty", "No findings");
    page.visit("profiles");
    page.expect_text(".empty", "There are no ClusterColocationProfiles");

    let colours = "['color', 'backgroundColor'].map((name) => \
        getComputedStyle(document.body)[name].match(/\\d+/)[0] > 128 ? 'light' : 'dark').join(' on ')";
    page.expect(colours, json!("light on dark"));
    page.click("option[value=light]");
    page.expect(colours, json!("dark on light"));
    page.reload();
    page.expect(colours, json!("dark on light"));
}

#[test]
fn a_narrow_window_drops_the_lesser_columns_and_nothing_scrolls_sideways() {
    let daemon = sample();
    let page = Page::open(&daemon, "audit");
    page.expect_all(".head > *", "textContent", &["Object", "Kind", "Rule", "What is wrong"]);
    page.resize(500, 800);
    page.expect_all(".head > *", "textContent", &["Object", "What is wrong"]);

    create_pod(&daemon, "web", "online");
    for view in ["Quotas", "Profiles", "Namespaces", "HPAs", "Audit", "Decisions", "Health"] {
        page.click(&format!("nav [href='#/{}']", view.to_lowercase()));
        page.expect_text("h1", view);
        page.click("[data-key]");
        page.expect_all(
            "html, nav, .grid, aside",
            "scrollWidth <= it.clientWidth ? 'fits' : it.tagName",
            &["fits"; 4],
        );
    }
}
