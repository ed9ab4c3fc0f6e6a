//! Headless Chromium, through the few WebDriver commands that the tests need.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::blocking::Client;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::path_of;
use crate::support::{PATIENCE, eventually};
use crate::tools::{Server, free_port};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    client: Client,
    session: String,
    _driver: Server,
    _profile: TempDir,
}

impl Browser {
    pub fn with_screen(width: u32, height: u32) -> Self {
        let (port, profile) = (free_port(), TempDir::new().unwrap());
        let driver = Server::start(
            Command::new(path_of("chromedriver")).arg(format!("--port={port}")),
            &[port],
        );
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
                     --disable-background-networking --disable-component-update \
                     --disable-dev-shm-usage --no-proxy-server";
        let mut flags: Vec<_> = flags.split_whitespace().map(str::to_owned).collect();
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".to_owned());
        flags.push(format!("--user-data-dir={}", profile.path().display()));
        // Chromium's sandbox does not start as root.
        flags.extend(
            (profile.path().metadata().unwrap().uid() == 0).then(|| "--no-sandbox".to_owned()),
        );
        let screen = json!({"width": width, "height": height, "pixelRatio": 1.5, "touch": false});
        let options = json!({"binary": path_of("chromium"), "args": flags, "mobileEmulation": {"deviceMetrics": screen}});
        let wanted =
            json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "SEVERE"}});

        let client = Client::builder().no_proxy().timeout(PATIENCE).build().unwrap();
        let session = format!("http://127.0.0.1:{port}/session");
        let mut browser = Self { client, session, _driver: driver, _profile: profile };
        let opened = browser.command("", json!({"capabilities": {"alwaysMatch": wanted}})).unwrap();
        browser.session += &format!("/{}", opened["sessionId"].as_str().unwrap());
        browser
    }

    fn command(&self, path: &str, body: Value) -> Result<Value, String> {
        let response =
            self.client.post(format!("{}{path}", self.session)).json(&body).send().unwrap();
        let succeeded = response.status().is_success();
        let value = response.json::<Value>().unwrap()["value"].take();
        if succeeded { Ok(value) } else { Err(format!("{path}: {}", value["message"])) }
    }

    pub fn open(&self, url: &str) {
        self.command("/url", json!({"url": url})).unwrap();
    }

    fn try_evaluate(&self, expression: &str) -> Result<Value, String> {
        self.command("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.try_evaluate(expression).unwrap()
    }

    /// Waits until the page's text does, or does not, contain `text`.
    #[track_caller]
    pub fn await_text(&self, text: &str, present: bool) {
        eventually(|| {
            let shown =
                self.try_evaluate("document.readyState == 'complete' && document.body.innerText")?;
            let done = shown.as_str().is_some_and(|shown| shown.contains(text) == present);
            done.then_some(()).ok_or(format!("waiting for {text:?} to be {present} in {shown}"))
        });
    }

    pub fn press(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": Vec::from_iter(strokes)});
        self.command("/actions", json!({"actions": [keyboard]})).unwrap();
    }

    /// Presses Tab until the element that matches `selector` has the focus.
    #[track_caller]
    pub fn tab_to(&self, selector: &str) -> &Self {
        let reached = (0..80).any(|_| {
            self.press(TAB);
            self.evaluate(&format!("document.activeElement.matches({selector:?})")) == true
        });
        assert!(reached, "the keyboard cannot reach {selector}");
        self
    }

    /// Checks what every page must satisfy, and saves a picture under `target/tmp`.
    #[track_caller]
    pub fn inspect(&self, name: &str) {
        let camera = self.client.get(format!("{}/screenshot", self.session));
        let picture: Value = camera.send().unwrap().json().unwrap();
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png"));
        std::fs::write(file, BASE64_STANDARD.decode(picture["value"].as_str().unwrap()).unwrap())
            .unwrap();

        assert_eq!(
            self.evaluate("document.documentElement.scrollWidth <= screen.width"),
            true,
            "too wide"
        );
        let unlabelled = "[...document.querySelectorAll('input:not([type=hidden]), select')]\
                          .filter(field => !field.labels.length).map(field => field.name)";
        assert_eq!(self.evaluate(unlabelled), json!([]));
        // Anything from outside would break the content security policy, and be logged.
        let mut errors = self.command("/se/log", json!({"type": "browser"})).unwrap();
        let is_refusal =
            |error: &Value| ["of 401", "of 403"].iter().any(|s| error.to_string().contains(s));
        errors.as_array_mut().unwrap().retain(|error| !is_refusal(error));
        assert_eq!(errors, json!([]));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.client.delete(&self.session).send();
    }
}
