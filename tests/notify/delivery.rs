//! The promises of delivery, shown on webhooks by a real daemon.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use axum::http::StatusCode;
use reqwest::Method;
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use crate::support::receiver::{Receiver, SECRET, answer};
use crate::support::standalone::{Standalone, reply, with};
use crate::support::{eventually, on_disk};
use crate::{column, delete, edit, thread};

#[test]
fn a_webhook_gets_each_record_signed_and_hears_of_edits_and_deletions() {
    let (site, hook) = (Standalone::start(&["log.level=trace"]), Receiver::accepting());
    let follows = json!([{"topic": "Travel"}, {"thread_id": "t"}]);
    site.api.put("reader", &json!({"channels": [hook.channel()], "follows": follows}));
    site.api.send(&[reply("1", "Take the night bus.")]);
    assert_eq!(hook.await_accepted(1)[0], site.api.get("/v1/alerts")[0]);
    site.api.send(&[edit("1", "Take the night train.")]);
    assert_eq!(hook.await_accepted(2)[1]["excerpt"], "Take the night train.");
    site.api.send(&[delete("1")]);
    let records = hook.await_accepted(3);
    assert_eq!(column(&records, "type"), json!(["alert", "alert_updated", "retraction"]));

    let mut ids = BTreeSet::new();
    for request in hook.requests() {
        Webhook::new(SECRET).unwrap().verify(&request.body, &request.headers).unwrap();
        assert!(
            Webhook::new("whsec_b3RoZXI=")
                .unwrap()
                .verify(&request.body, &request.headers)
                .is_err()
        );
        assert!(ids.insert(request.headers["webhook-id"].clone()));
    }
    let log = site.daemon.stop();
    for secret in [&SECRET[6..], &site.api.token, &hook.url, "night"] {
        assert!(!log.contains(secret), "{secret} is in the log:\n{log}");
    }
}

#[test]
fn failures_are_retried_under_one_id_and_retry_after_is_heeded() {
    let site = Standalone::start(&[]);
    let elsewhere = Receiver::accepting();
    let target = elsewhere.url.clone();
    let hook = Receiver::answering(move |_, earlier| match earlier.len() {
        0 => answer((StatusCode::TEMPORARY_REDIRECT, [("location", target.clone())])),
        1 => answer(StatusCode::OK),
        _ => answer((StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "3600")])),
    });
    site.api.subscribe("reader", &hook.channel());
    site.api.send(&[reply("1", "Take the night bus.")]);
    let requests = hook.await_requests(2);
    assert_eq!(requests[0].headers["webhook-id"], requests[1].headers["webhook-id"]);
    assert_ne!(requests[0].headers["webhook-timestamp"], requests[1].headers["webhook-timestamp"]);
    assert!(elsewhere.requests().is_empty());

    site.api.send(&[reply("2", "Take a taxi.")]);
    let why = site.api.await_answer("/v1/subscribers/reader/why?post_id=2", |why| {
        why.to_string().contains("503")
    });
    let until = why["reasons"][0].as_str().unwrap().split_once("until ").unwrap().1;
    let until: jiff::Timestamp = until.split(',').next().unwrap().parse().unwrap();
    assert!(until.duration_since(jiff::Timestamp::now()).as_mins() > 30, "{why}");
}

#[test]
fn a_dead_destination_is_disabled_visibly_until_a_test_message_arrives() {
    let site = Standalone::start(&[]);
    let hook = Receiver::answering(|_, earlier| {
        answer(if earlier.is_empty() { StatusCode::GONE } else { StatusCode::OK })
    });
    site.api.subscribe("reader", &hook.channel());
    site.api.send(&[reply("1", "Take the night bus.")]);
    let status =
        site.api.await_answer("/v1/status", |status| status["failing_channels"] != json!([]));
    assert_eq!(status["failing_channels"][0]["status"], "disabled");
    assert_eq!(
        site.api.get("/v1/subscribers/reader")["channels"][0]["problem"],
        "it answered 410 Gone"
    );
    site.daemon.await_log("disabled a channel");

    site.api.send(&[reply("2", "Take a taxi.")]);
    site.api.await_alerts(2);
    assert_eq!(
        site.api.succeed(Method::POST, "/v1/subscribers/reader/test", &Value::Null)[0]["sent"],
        true
    );
    site.api.send(&[reply("3", "Walk.")]);
    assert_eq!(column(&hook.await_accepted(2), "post_id"), json!([null, "3"]));
    assert_eq!(site.api.get("/v1/status")["failing_channels"], json!([]));
}

#[test]
fn a_server_that_hangs_for_many_subscribers_delays_no_other_and_no_shutdown() {
    let site = Standalone::start(&[]);
    let (slow, quick) = (Receiver::answering(|_, _| None), Receiver::accepting());
    for number in 0..600 {
        let url = format!("{}/{number}", slow.url);
        site.api.subscribe(&format!("slow{number}"), &with(slow.channel(), json!({"url": url})));
    }
    site.api.subscribe("quick", &quick.channel());
    site.api.send(&thread("blue"));
    assert_eq!(column(&quick.await_accepted(3), "post_id"), json!(["1", "2", "3"]));
    assert_eq!(site.api.get("/v1/status")["failing_channels"], json!([]), "none has timed out yet");
    slow.await_requests(1);
    let log = site.daemon.stop();
    assert!(!log.contains("did not finish"), "{log}");
}

#[test]
fn what_was_on_its_way_or_waiting_survives_kill_9() {
    let open = Arc::new(AtomicBool::new(false));
    let hook = Receiver::answering({
        let open = open.clone();
        move |_, _| answer(StatusCode::OK).filter(|_| open.load(SeqCst))
    });
    let site = Standalone::start(&[]);
    site.api.subscribe("reader", &hook.channel());
    let replies: Vec<_> = (0..40).map(|n| reply(&n.to_string(), "Take the bus.")).collect();
    site.api.send(&replies[..20]);
    hook.await_requests(1);
    site.api.send(&replies[20..]);
    let (token, directory) = (site.api.token.clone(), site.kill());

    open.store(true, SeqCst);
    let site = Standalone::start_in(directory, &[]);
    assert_eq!(site.api.token, token);
    assert_eq!(column(&hook.await_accepted(40), "post_id"), column(&replies, "post_id"));
    let requests = hook.requests();
    assert_eq!(requests[0].headers["webhook-id"], requests[1].headers["webhook-id"]);
}

#[test]
fn withdrawn_and_replaced_text_leaves_the_outbox_the_api_the_feed_and_the_disk() {
    let settings = ["state.erase_within=4s", "summary.min_posts=1"];
    let (site, hook) = (
        Standalone::start(&[&settings[..], &["delivery.hold=1h"]].concat()),
        Receiver::accepting(),
    );
    site.api.subscribe("reader", &hook.channel());
    site.api.send(&thread("MARKER"));
    site.api
        .await_answer("/v1/threads/t/summary", |summary| summary.to_string().contains("MARKER"));
    assert_eq!(site.api.get("/v1/status")["waiting_deliveries"], 3);
    let feed = |site: &Standalone| {
        site.api.request(Method::GET, "/feeds/travel").send().unwrap().text().unwrap()
    };
    assert!(!feed(&site).contains("MARKER"), "feeds wait out the hold");

    let site = Standalone::start_in(site.kill(), &settings);
    assert!(feed(&site).contains("MARKER") && on_disk(&site.data_dir().join("notifier"), "MARKER"));
    let private = with(edit("2", "MARKER"), json!({"visibility": "staff"}));
    site.api.send(&[delete("1"), private, edit("3", "At night only the blue bus runs.")]);
    site.api.await_answer("/v1/alerts", |alerts| !alerts.to_string().contains("MARKER"));
    site.api.await_answer("/v1/threads/t/summary", |summary| summary["posts"] == 2);
    assert_eq!(site.api.get("/v1/status")["waiting_deliveries"], 1);
    assert!(feed(&site).contains("blue bus") && !feed(&site).contains("MARKER"));
    eventually(|| {
        (!on_disk(&site.data_dir(), "MARKER")).then_some(()).ok_or("it is on disk".into())
    });
    assert!(hook.requests().is_empty());
}

#[test]
fn loading_history_sends_nothing() {
    let (site, hook) = (Standalone::start(&[]), Receiver::accepting());
    let follows = json!([{"everything": true, "summaries": true}]);
    site.api.put("reader", &json!({"channels": [hook.channel()], "follows": follows}));
    let old = |post| with(post, json!({"created_at": "2020-01-01T00:00:00Z"}));
    site.api.send(&Vec::from_iter(thread("blue").into_iter().map(old)));
    site.api.await_answer("/v1/threads/t/summary", |summary| summary["posts"] == 4);

    site.api.send(&[reply("4", "The express now also stops at the harbour.")]);
    let records = hook.await_accepted(2);
    assert_eq!((&records[0]["post_id"], &records[1]["posts"]), (&json!("4"), &json!(5)));
    site.api.send(&[json!({"type": "delete_thread", "thread_id": "t"})]);
    let kinds = json!(["alert", "summary", "retraction", "summary_removed"]);
    assert_eq!(column(&hook.await_accepted(4), "type"), kinds);
    assert_eq!(site.api.status_of("/v1/threads/t/summary"), 404);
}
