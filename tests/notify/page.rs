//! The page in a real browser, used by keyboard alone.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::browser::{Browser, ENTER, TAB};
use crate::support::from_lines;
use crate::support::receiver::{Receiver, answer};
use crate::support::standalone::{Standalone, reply, with};
use crate::{delete, edit, thread};

const MARKUP: &str = r#"<img src=x onerror="document.title='run'">"#;

#[test]
fn a_member_reads_live_alerts_and_manages_their_settings_on_a_phone() {
    let (site, hook) =
        (Standalone::start(&["subscribers.allowed_topics=travel,baking"]), Receiver::accepting());
    site.api.put("member", &json!({"channels": [hook.channel()]}));
    site.api.send(&thread("blue"));
    let browser = Browser::with_screen(360, 740);
    browser.open(&format!(
        "{}{}",
        site.api.origin,
        site.api.link("member")["url"].as_str().unwrap()
    ));
    browser.await_text("blue express", true);
    browser.await_text("with relevance", true);
    assert_eq!(browser.evaluate("location.pathname"), "/", "the token leaves the address bar");

    let hostile = with(
        reply("4", &format!("{MARKUP} {}", "x".repeat(200))),
        json!({"author": MARKUP, "url": "javascript:1"}),
    );
    site.api.send(&[
        with(reply("1", "For staff."), json!({"thread_id": "s", "topic": "staff"})),
        hostile,
    ]);
    browser.await_text(&format!("{MARKUP}: {MARKUP}"), true);
    assert_eq!(
        browser.evaluate("document.querySelectorAll('main img, [href^=javascript]').length"),
        0
    );
    browser.await_text("For staff", false);
    browser.inspect("phone-alerts");
    site.api.send(&[delete("4"), edit("1", "Take the green express from the airport.")]);
    browser.await_text("green express", true);
    browser.await_text("onerror", false);
    assert_eq!(browser.evaluate("document.querySelectorAll('article').length"), 3);

    site.api.await_answer("/v1/threads/t/summary", |summary| summary["posts"] == 4);
    browser.tab_to("article h2 a").press(ENTER);
    browser.await_text("Summary of 4 posts", true);
    let link = browser.evaluate("document.querySelector('#summary a').href");
    assert!(link.as_str().unwrap().starts_with("https://forum.example/t/"));
    browser.inspect("phone-thread");
    browser.tab_to("[value=mute]").press(ENTER);
    browser.await_text("muted", true);

    browser
        .tab_to("#add-follow [name=name]")
        .press(&format!("baking{TAB}b{TAB}in a d{TAB}0.7{ENTER}"));
    browser.await_text("topic baking", true);
    browser.tab_to("#follows button").press(ENTER);
    browser.await_text("muted", false);
    browser.tab_to("[value=test_channel]").press(ENTER);
    browser.await_text("sent a test message", true);
    assert_eq!(hook.await_accepted(1)[0]["type"], "test");
    browser.tab_to("[name=address]").press(&format!("{}{ENTER}", hook.url));
    browser.await_text("loopback, private or link-local", true);
    browser.inspect("phone-settings");
    browser.tab_to("[name=follow_own_threads]").press(&format!(" {TAB}Europe/Lisbon{ENTER}"));
    browser.await_text("Saved.", true);

    let member = site.api.get("/v1/subscribers/member");
    let follow = json!({"topic": "baking", "summaries": true, "min_score": 0.7, "pace": "daily"});
    assert_eq!(member["follows"], json!([follow]));
    assert_eq!(
        (&member["time_zone"], &member["follow_own_threads"]),
        (&json!("Europe/Lisbon"), &json!(false))
    );
    browser.tab_to("[value=revoke]").press(ENTER);
    browser.await_text("Members sign in", true);
}

#[test]
fn the_operator_signs_in_and_sees_how_things_stand() {
    // The model's own threshold, since this is also the picture in the manual.
    let site = Standalone::start(&[
        "alerts.threshold=",
        "alerts.thresholds.loud=0",
        "alerts.max_age=100years",
    ]);
    let gone = Receiver::answering(|_, _| answer(StatusCode::GONE));
    site.api.subscribe("moderator", &gone.channel());
    site.api.send(&from_lines(include_str!("../../samples/made-up-threads.jsonl")));
    site.api.await_answer("/v1/threads/3.1/summary", |summary| summary["posts"] == 6);

    let browser = Browser::with_screen(1000, 700);
    browser.open(&site.api.origin);
    browser.inspect("sign-in");
    browser.tab_to("[name=token]").press(&format!("wrong{ENTER}"));
    browser.await_text("wrong, expired or revoked", true);
    browser.tab_to("[name=token]").press(&format!("{}{ENTER}", site.api.token));
    browser.await_text("Live", true);
    browser.inspect("alerts");

    site.api.send(&[with(reply("loud", "Take the bus."), json!({"topic": "loud"}))]);
    let status = site.api.await_answer("/v1/status", |status| {
        let scored = status["score_spread"].as_array().unwrap().iter().filter_map(Value::as_u64);
        scored.sum::<u64>() == 17 && status["failing_channels"] != json!([])
    });
    assert!(status["alerts_per_hour"][23].as_u64() > Some(0));
    browser.tab_to("[href='/status']").press(ENTER);
    browser.await_text("Disabled: it answered 410 Gone", true);
    assert_eq!(
        browser.evaluate("document.querySelectorAll('rect[height=\"100\"]').length >= 2"),
        true
    );
    browser.inspect("status");

    browser.tab_to("#failing a").press(ENTER);
    browser.await_text("Did a post reach them?", true);
    browser.tab_to("[name=post_id]").press(&format!("1.1{ENTER}"));
    browser.await_text("The post raised no alert", true);
    browser.inspect("settings");
    browser.tab_to("[href='/subscribers']").press(ENTER);
    browser.await_text("author id", true);
    browser.tab_to("[name=id]").press(&format!("a/b?{ENTER}"));
    browser.await_text("Follows and channels of a/b?", true);
    browser.tab_to("header button").press(ENTER);
    browser.await_text("Admin token", true);
}
