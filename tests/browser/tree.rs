//! Getting about the quota tree.

use berthd_model::quota::ROOT;
use serde_json::json;

use crate::page::{Page, row};
use crate::session::key::{DOWN, END, ENTER, ESCAPE, HOME, LEFT, RIGHT, TAB, UP};
use crate::{BUILT_IN, list, quota, sample, serving};

#[test]
fn the_keyboard_walks_folds_opens_and_searches_the_tree() {
    let daemon = sample();
    let page = Page::open(&daemon, "");
    page.expect_cursor("data");
    page.press(&format!("{RIGHT}{DOWN}"));
    page.expect_cursor("training");
    page.expect_all(&row("training"), "ariaLevel", &["2"]);
    page.press(&format!("{LEFT}{LEFT}"));
    page.expect_all(&row("data"), "ariaExpanded", &["false"]);
    page.expect_rows(&["data", "legacy", "shop", "checkout", "search", BUILT_IN[0], BUILT_IN[1]]);

    page.press(&format!("{END}{UP}{UP}{ENTER}"));
    page.expect_text("aside", "can rise by 8, to 32");
    page.press(UP);
    page.expect("location.hash", json!("#/quotas/checkout"));
    page.press(TAB);
    page.expect("document.activeElement.tagName", json!("ASIDE"));
    page.press(&format!("{ESCAPE}{HOME}"));
    page.expect("document.querySelector('aside').hidden", json!(true));
    page.expect_cursor("data");

    page.press(&format!("/TRAIN{ENTER}"));
    page.expect_rows(&["data", "training"]);
    page.expect_cursor("training");
    page.expect_text(".count", "1 of 9");
    page.press(&format!("/{ESCAPE}"));
    page.expect_all(".count", "innerText", &["9"]);
    page.expect_cursor("training");
    page.press("/nothing");
    page.expect_text(".empty", "Nothing matches");
    page.press(&format!("{ESCAPE}2"));
    page.expect_cursor("batch");
    page.press(DOWN);
    page.expect_cursor("online");
}

#[test]
fn of_5000_quotas_only_the_visible_ones_are_in_the_document_and_all_can_be_reached() {
    let divisions = (0..50).map(|at| quota(&format!("division-{at}"), ROOT, 99));
    let teams = (0..4950).map(|at| quota(&format!("team-{at}"), &format!("division-{}", at / 99), 1));
    let daemon = serving(&list(divisions.chain(teams)));
    let page = Page::open(&daemon, "quotas/team-2500");
    let in_sight = |key: &str| {
        let place = format!("document.querySelector({})?.getBoundingClientRect()", json!(row(key)));
        let hit = format!("{place} && document.elementFromPoint({place}.x + 9, {place}.y + 9)");
        page.expect(&format!("({hit})?.closest('[data-key]')?.dataset.key"), json!(key));
        page.expect("document.querySelectorAll('[data-key]').length < 60", json!(true));
    };
    in_sight("team-2500");
    page.expect_all("[role=treegrid]", "ariaRowCount", &["5003"]);
    page.press(END);
    in_sight(BUILT_IN[1]);
    page.eval("document.querySelector('[role=treegrid]').scrollTo(0, 0)");
    in_sight("division-0");
    page.press("/4949");
    page.expect_rows(&["division-49", "team-4949"]);
}
