//! A running browser, and the few WebDriver commands that the tests need.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::driver::{DRIVER, Scheme};
use crate::support::{Http, Port, Process};

/// WebDriver's codes for the keys that type nothing.
pub mod key {
    pub const TAB: &str = "\u{e004}";
    pub const ENTER: &str = "\u{e007}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const END: &str = "\u{e010}";
    pub const HOME: &str = "\u{e011}";
    pub const LEFT: &str = "\u{e012}";
    pub const UP: &str = "\u{e013}";
    pub const RIGHT: &str = "\u{e014}";
    pub const DOWN: &str = "\u{e015}";
}

/// The member that holds an element's id, which the standard fixes.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Session {
    http: Http,
    _server: (Process, Port, TempDir),
}

impl Session {
    pub fn start(scheme: Scheme) -> Self {
        let (port, folder) = (Port::reserve(), TempDir::new().unwrap());
        let mut command = Command::new(&DRIVER.server);
        command.arg(format!("--port={}", port.number()));
        let mut server = Process::spawn(&mut command, &folder.path().join("driver.log"));
        let http = Http::new(format!("http://{}", port.address()), "");
        server.wait_until("the WebDriver server", || http.answers("/status"));

        let wanted = json!({"capabilities": {"alwaysMatch": DRIVER.capabilities(scheme, folder.path())}});
        let reply = http.post("/session", &wanted);
        let Some(id) = reply.body["value"]["sessionId"].as_str() else {
            panic!("no browser: {}\n{}", reply.body, server.log_tail());
        };
        Self { http: Http::new(format!("{}/session/{id}", http.url()), ""), _server: (server, port, folder) }
    }

    #[track_caller]
    fn command(&self, path: &str, parameters: Value) -> Value {
        self.http.post(path, &parameters).ok()["value"].take()
    }

    pub fn go(&self, url: &str) {
        self.command("/url", json!({"url": url}));
    }

    pub fn reload(&self) {
        self.command("/refresh", json!({}));
    }

    pub fn resize(&self, width: u32, height: u32) {
        self.command("/window/rect", json!({"width": width, "height": height}));
    }

    /// The value of a JavaScript expression.
    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.command("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Types into whatever has the focus.
    pub fn press(&self, keys: &str) {
        let stroke = |key: char| ["keyDown", "keyUp"].map(|action| json!({"type": action, "value": key}));
        let strokes: Vec<_> = keys.chars().flat_map(stroke).collect();
        self.command("/actions", json!({"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]}));
    }

    /// Whether the element was there and took the click.
    pub fn try_click(&self, selector: &str) -> bool {
        let found = self.http.post("/element", &json!({"using": "css selector", "value": selector}));
        let id = found.body["value"][ELEMENT].as_str();
        id.is_some_and(|id| self.http.post(&format!("/element/{id}/click"), &json!({})).is_ok())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The browser would outlive its server.
        let _ = self.http.try_send("DELETE", "", "application/json", "");
    }
}
