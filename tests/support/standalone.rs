//! A daemon on its embedded log, driven through its HTTP API.

use std::path::PathBuf;
use std::process::Command;

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::{Method, redirect};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::daemon::Daemon;
use super::{PATIENCE, eventually, set, threadsift};

/// Every reply alerts, at once, whatever the model makes of its text.
const EAGER: [&str; 4] =
    ["http.listen=127.0.0.1:0", "alerts.threshold=0", "delivery.hold=0s", "summary.interval=100ms"];

/// The API of a daemon, as the holder of one token.
#[derive(Clone)]
pub struct Api {
    pub origin: String,
    pub token: String,
    pub client: Client,
}

pub struct Standalone {
    pub api: Api,
    pub daemon: Daemon,
    directory: TempDir,
}

impl Standalone {
    #[track_caller]
    pub fn start(settings: &[&str]) -> Self {
        Self::start_in(TempDir::new().unwrap(), settings)
    }

    #[track_caller]
    pub fn start_in(directory: TempDir, settings: &[&str]) -> Self {
        let mut command = threadsift();
        command.arg("run").env("THREADSIFT_DATA_DIR", directory.path());
        let daemon = Daemon::spawn(command.args(set(&EAGER)).args(set(settings))).ready();
        let configured = settings.iter().find_map(|line| line.strip_prefix("http.admin_token="));
        let generated = || std::fs::read_to_string(directory.path().join("admin-token")).unwrap();
        let api = Api::of(&daemon, configured.map_or_else(generated, str::to_owned).trim());
        Self { api, daemon, directory }
    }

    /// `kill -9`. Gives the data directory, to start in again.
    pub fn kill(self) -> TempDir {
        self.directory
    }

    pub fn data_dir(&self) -> PathBuf {
        self.directory.path().to_owned()
    }

    /// The binary, with the settings that lead it to this daemon.
    pub fn command(&self) -> Command {
        let mut command = threadsift();
        command.env("THREADSIFT_DATA_DIR", self.data_dir());
        command.env("THREADSIFT_HTTP__LISTEN", self.daemon.address().unwrap());
        command
    }
}

impl Api {
    pub fn of(daemon: &Daemon, token: &str) -> Self {
        let client = Client::builder().no_proxy().redirect(redirect::Policy::none());
        let origin = format!("http://{}", daemon.address().unwrap());
        Self { origin, token: token.to_owned(), client: client.timeout(PATIENCE).build().unwrap() }
    }

    pub fn holding(&self, token: &str) -> Self {
        Self { token: token.to_owned(), ..self.clone() }
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.origin))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.token)
    }

    /// The status, and the JSON if there is any.
    pub fn call(&self, method: Method, path: &str, body: &Value) -> (u16, Value) {
        let request = self.request(method, path);
        let response = if body.is_null() { request } else { request.json(body) }.send().unwrap();
        (response.status().as_u16(), response.json().unwrap_or_default())
    }

    pub fn status_of(&self, path: &str) -> u16 {
        self.request(Method::GET, path).send().unwrap().status().as_u16()
    }

    #[track_caller]
    pub fn succeed(&self, method: Method, path: &str, body: &Value) -> Value {
        let (status, answer) = self.call(method, path, body);
        assert!((200..300).contains(&status), "{path}: {status} {answer}");
        answer
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.succeed(Method::GET, path, &Value::Null)
    }

    /// Waits until the answer at `path`, whatever its status, satisfies `is_done`.
    #[track_caller]
    pub fn await_answer(&self, path: &str, is_done: impl Fn(&Value) -> bool) -> Value {
        eventually(|| match self.call(Method::GET, path, &Value::Null) {
            (_, answer) if is_done(&answer) => Ok(answer),
            (_, answer) => Err(format!("{path} still gives {answer:#}")),
        })
    }

    /// Waits until exactly `count` alerts stand.
    #[track_caller]
    pub fn await_alerts(&self, count: usize) -> Value {
        self.await_answer("/v1/alerts?limit=1000", |alerts| {
            alerts.as_array().unwrap().len() == count
        })
    }

    #[track_caller]
    pub fn send(&self, events: &[Value]) {
        assert_eq!(self.succeed(Method::POST, "/v1/events", &json!(events))["rejected"], 0);
    }

    #[track_caller]
    pub fn put(&self, id: &str, subscriber: &Value) -> Value {
        self.succeed(Method::PUT, &format!("/v1/subscribers/{id}"), subscriber)
    }

    /// Has `id` follow everything on this one channel.
    #[track_caller]
    pub fn subscribe(&self, id: &str, channel: &Value) -> Value {
        self.put(id, &json!({"channels": [channel], "follows": [{"everything": true}]}))
    }

    /// A subscriber's `url`, `token` and `feed_token`.
    #[track_caller]
    pub fn link(&self, id: &str) -> Value {
        self.succeed(Method::POST, &format!("/v1/subscribers/{id}/link"), &Value::Null)
    }

    #[track_caller]
    pub fn as_subscriber(&self, id: &str) -> Self {
        self.holding(self.link(id)["token"].as_str().unwrap())
    }
}

/// A reply in the thread `t` of the topic `travel`, dated by its arrival.
pub fn reply(id: &str, body: &str) -> Value {
    json!({
        "thread_id": "t", "post_id": id, "topic": "travel", "author": "replier", "original": false,
        "url": format!("https://forum.example/t/{id}"), "format": "text", "body": body,
    })
}

/// `value` with these fields set.
pub fn with(mut value: Value, fields: Value) -> Value {
    let Value::Object(fields) = fields else { panic!("{fields} is not an object") };
    value.as_object_mut().unwrap().extend(fields);
    value
}
