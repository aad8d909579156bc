//! One headless Chromium, driven over WebDriver, which the tests take turns to use.

use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use harness::{PATIENCE, Process, free_port, scratch_dir, wait_until};
use serde_json::{Value, json};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

static BROWSER: LazyLock<Mutex<Browser>> = LazyLock::new(|| Mutex::new(Browser::start()));

pub struct Browser {
    session: String,
    _driver: Process,
}

impl Browser {
    /// In a laptop's window, with the light theme.
    pub fn take() -> MutexGuard<'static, Self> {
        let browser = BROWSER.lock().unwrap_or_else(PoisonError::into_inner);
        browser.emulate(1200, "light");
        browser.complaints();
        browser
    }

    fn start() -> Self {
        let (port, home) = (free_port(), scratch_dir("chromium"));
        let mut command = Command::new("chromedriver");
        let mut driver = Process::spawn(command.arg(format!("--port={port}")).env("HOME", &home));
        driver.wait_until_ready(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        let profile = format!("--user-data-dir={}", home.join("profile").display());
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--no-proxy-server",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-dev-shm-usage",
            &profile,
        ];
        // Chromium refuses to start its sandbox as root.
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let options =
            json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "ALL" } });
        let url = format!("http://127.0.0.1:{port}/session");
        let session = post(&url, json!({ "capabilities": { "alwaysMatch": options } }));
        Self { session: format!("{url}/{}", session["sessionId"].as_str().unwrap()), _driver: driver }
    }

    pub fn emulate(&self, width: u32, theme: &str) {
        let screen = json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": theme }] });
        self.devtools("Emulation.setEmulatedMedia", features);
    }

    pub fn open(&self, url: &str) {
        self.command("url", json!({ "url": url }));
    }

    /// The test's own script: the page's policy does not apply to it.
    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// The rendered text of each element that matches.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        self.each(selector, "innerText")
    }

    pub fn each(&self, selector: &str, property: &str) -> Vec<String> {
        let script = format!("[...document.querySelectorAll({})].map(e => e.{property})", json!(selector));
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    pub fn heading(&self) -> String {
        self.texts("h1").concat()
    }

    pub fn title(&self) -> String {
        self.evaluate("document.title").as_str().unwrap().to_owned()
    }

    /// The value under this title in the screen's list of facts.
    pub fn fact(&self, title: &str) -> String {
        let place = self.texts("dt").iter().position(|found| found == title);
        self.texts("dd").swap_remove(place.unwrap_or_else(|| panic!("there is no fact {title:?}")))
    }

    /// Whether the page, or a table on it, is wider than the window.
    pub fn scrolls_sideways(&self) -> bool {
        self.evaluate(
            "[...document.querySelectorAll('html, .table')].some(e => e.scrollWidth > e.clientWidth)",
        ) == true
    }

    pub fn follow(&self, link_text: &str) {
        self.navigating(|| self.click_first("partial link text", link_text));
    }

    pub fn click(&self, selector: &str) {
        self.click_first("css selector", selector);
    }

    fn click_first(&self, using: &str, value: &str) {
        let found = self.command("element", json!({ "using": using, "value": value }));
        let id = found.as_object().and_then(|found| found.values().next()?.as_str()).unwrap();
        self.command(&format!("element/{id}/click"), json!({}));
    }

    pub fn press(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>() });
        self.command("actions", json!({ "actions": [keyboard] }));
    }

    /// Returns once the page that `action` leads to has loaded.
    pub fn navigating(&self, action: impl FnOnce()) {
        self.evaluate("window.isOld = true");
        action();
        wait_until("the next page", || {
            self.evaluate("!window.isOld && document.readyState == 'complete'") == true
        });
    }

    /// What the console has shown since the last call, such as a breach of the page's policy.
    pub fn complaints(&self) -> Value {
        self.command("se/log", json!({ "type": "browser" }))
    }

    pub fn screenshot(&self, name: &str) {
        let Some(directory) = env::var_os("SCREENSHOTS") else { return };
        let clip =
            self.evaluate("({x: 0, y: 0, width: innerWidth, height: document.body.offsetHeight, scale: 1})");
        let shot =
            self.devtools("Page.captureScreenshot", json!({ "clip": clip, "captureBeyondViewport": true }));
        let png = BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap();
        fs::write(Path::new(&directory).join(format!("{name}.png")), png).unwrap();
    }

    fn devtools(&self, method: &str, parameters: Value) -> Value {
        self.command("goog/cdp/execute", json!({ "cmd": method, "params": parameters }))
    }

    fn command(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), body)
    }
}

fn post(url: &str, body: Value) -> Value {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
    let agent = config.timeout_global(Some(PATIENCE)).build().new_agent();
    let mut response = agent.post(url).content_type("application/json").send(body.to_string()).unwrap();
    let text = response.body_mut().read_to_string().unwrap();
    assert!(response.status().is_success(), "{url} with {body} gave {text}");
    serde_json::from_str::<Value>(&text).unwrap()["value"].take()
}
