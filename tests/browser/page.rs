//! The page in a browser. Its checks wait until they hold.

use std::ops::Deref;

use serde_json::{Value, json};

use crate::driver::Scheme;
use crate::session::Session;
use crate::support::{Daemon, eventually, eventually_eq};

pub struct Page {
    session: Session,
    url: String,
}

/// Selects the grid's row with this key.
pub fn row(key: &str) -> String {
    format!("[data-key={key:?}]")
}

impl Page {
    pub fn open(daemon: &Daemon, route: &str) -> Self {
        Self::open_in(Scheme::Light, daemon, route)
    }

    pub fn open_in(scheme: Scheme, daemon: &Daemon, route: &str) -> Self {
        let page = Self { session: Session::start(scheme), url: daemon.query().url().to_owned() };
        page.visit(route);
        page
    }

    /// Goes to `#/ROUTE`.
    pub fn visit(&self, route: &str) {
        self.go(&format!("{}/#/{route}", self.url));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        eventually(&format!("{selector} to take a click"), || self.try_click(selector));
    }

    #[track_caller]
    pub fn expect(&self, expression: &str, expected: Value) {
        eventually_eq(expression, expected, || self.eval(expression));
    }

    /// Waits until `property` of the elements that `selector` finds is as expected.
    #[track_caller]
    pub fn expect_all(&self, selector: &str, property: &str, expected: &[&str]) {
        let all = format!("[...document.querySelectorAll({})].map((it) => it.{property})", json!(selector));
        self.expect(&all, json!(expected));
    }

    #[track_caller]
    pub fn expect_rows(&self, keys: &[&str]) {
        self.expect_all("[data-key]", "dataset.key", keys);
    }

    /// Waits until the element shows `text`, among other text.
    #[track_caller]
    pub fn expect_text(&self, selector: &str, text: &str) {
        let shown = format!("document.querySelector({})?.innerText", json!(selector));
        self.expect(&format!("{shown}?.includes({}) || {shown}", json!(text)), json!(true));
    }

    /// Waits until a screen reader would be on this row.
    #[track_caller]
    pub fn expect_cursor(&self, key: &str) {
        let active = "document.getElementById(document.activeElement.getAttribute('aria-activedescendant'))";
        self.expect(&format!("{active}?.dataset.key"), json!(key));
    }
}

impl Deref for Page {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}
