//! A daemon that is connected to a stand-in for Discourse.

use hmac::{Hmac, KeyInit, Mac};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::Sha256;
use tempfile::TempDir;

use crate::Imported;
use crate::stand_in::{ALLOW_LIST, StandIn};
use crate::support::receiver::Receiver;
use crate::support::set;
use crate::support::standalone::Standalone;

const WEBHOOK_SECRET: &str = "the webhook's secret";

/// The thread whose replies show that all before them has been processed.
const MARKER_THREAD: u64 = 99;

pub struct Live {
    pub site: Standalone,
    pub stand_in: StandIn,
}

pub fn sign(message: &str, secret: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    hex::encode(mac.chain_update(message).finalize().into_bytes())
}

impl Live {
    pub fn start() -> Self {
        Self::with(&ALLOW_LIST)
    }

    pub fn with(settings: &[&str]) -> Self {
        let stand_in = StandIn::start();
        stand_in.forum().open(MARKER_THREAD, json!({}));
        Self::connect(stand_in, TempDir::new().unwrap(), settings)
    }

    pub fn crash_and_restart(self) -> Self {
        Self::connect(self.stand_in, self.site.kill(), &ALLOW_LIST)
    }

    pub fn import(&self, options: &[&str]) -> Imported {
        let mut import = self.site.command();
        import.args(["import", "--discourse", &self.stand_in.url]).args(set(&ALLOW_LIST));
        Imported::by(import.args(options).env("XDG_CACHE_HOME", self.site.data_dir()))
    }

    fn connect(stand_in: StandIn, data_dir: TempDir, settings: &[&str]) -> Self {
        let url = format!("discourse.url={}", stand_in.url);
        let secret = format!("discourse.webhook_secret={WEBHOOK_SECRET}");
        let link = [&url, &secret, "discourse.requests_per_minute=100000"];
        Self { site: Standalone::start_in(data_dir, &[&link, settings].concat()), stand_in }
    }

    /// Gives a new subscriber this one follow, and returns their webhook.
    pub fn subscribe(&self, id: &str, follow: Value) -> Receiver {
        let inbox = Receiver::accepting();
        self.site.api.put(id, &json!({"channels": [inbox.channel()], "follows": [follow]}));
        inbox
    }

    /// Calls the webhook as Discourse does, and returns the answer's status and text.
    pub fn hook_signed_by(&self, secret: &str, event: &str, payload: &Value) -> String {
        let body = payload.to_string();
        let request = (self.site.api.anonymous(Method::POST, "/hooks/discourse"))
            .header("X-Discourse-Event", event)
            .header("X-Discourse-Event-Signature", format!("sha256={}", sign(&body, secret)));
        let response = request.body(body).send().unwrap();
        format!("{} {}", response.status().as_u16(), response.text().unwrap().trim())
    }

    pub fn hook(&self, event: &str, payload: &Value) -> String {
        self.hook_signed_by(WEBHOOK_SECRET, event, payload)
    }

    pub fn post_event(&self, event: &str, id: u64) -> String {
        let payload = self.stand_in.forum().post_payload(id);
        self.hook(event, &payload)
    }

    pub fn thread_event(&self, event: &str, id: u64) -> String {
        let payload = json!({"topic": self.stand_in.forum().threads[&id]});
        self.hook(event, &payload)
    }

    /// Opens a public thread with one reply, and returns the reply's id.
    pub fn discuss(&self, thread: u64) -> u64 {
        let opening = self.stand_in.forum().open(thread, json!({}));
        assert_eq!(self.post_event("post_created", opening), "200 accepted");
        self.answer(thread, "Take the night bus, which is half the price.")
    }

    pub fn answer(&self, thread: u64, text: &str) -> u64 {
        let reply = self.stand_in.forum().reply(thread, text, json!({}));
        assert_eq!(self.post_event("post_created", reply), "200 accepted");
        reply
    }

    /// The alerts that stand once everything sent so far is processed.
    pub fn alerts(&self) -> Vec<Value> {
        let marker = self.answer(MARKER_THREAD, "That is all.").to_string();
        let has_marker = |alerts: &Value| {
            alerts.as_array().unwrap().iter().any(|alert| alert["post_id"] == marker)
        };
        let mut alerts =
            self.site.api.await_answer("/v1/alerts", has_marker).as_array().unwrap().clone();
        let marker_thread = MARKER_THREAD.to_string();
        alerts.retain(|alert| alert["thread_id"] != marker_thread);
        alerts
    }

    pub fn alerted_posts(&self) -> Vec<u64> {
        let id = |alert: &Value| alert["post_id"].as_str().unwrap().parse().unwrap();
        let mut ids: Vec<_> = self.alerts().iter().map(id).collect();
        ids.sort_unstable();
        ids
    }
}
