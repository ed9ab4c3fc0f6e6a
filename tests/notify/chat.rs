//! Push against the ntfy server; Slack and Discord against stand-ins that enforce their limits.

use std::process::Command;
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use serde_json::{Value, json};

use crate::support::path_of;
use crate::support::receiver::{Received, Receiver, answer};
use crate::support::standalone::{Standalone, reply, with};
use crate::support::{eventually, from_lines};
use crate::tools::{Server, free_port};

const HOSTILE: &str = "<!channel> @everyone <@1> *bold* [click](https://evil.example) & `x`";

/// A reply in a thread of its own, with the longest and most awkward text that an alert can have.
fn monster(number: usize) -> [Value; 2] {
    let long = "😀<&\"_".repeat(200);
    let fields = json!({"thread_id": number, "author": long, "url": format!("https://forum.example/?{}", "&|".repeat(900))});
    let opening = json!({"thread_id": number, "post_id": number, "title": long, "body": long});
    [opening, with(reply("monster", &long), fields)]
}

/// Sends one hostile alert and one monster at once, and leaves 40 monsters for a digest.
fn send_and_gather(channel: &Value) -> Standalone {
    let site = Standalone::start(&[]);
    let follows =
        json!([{"thread_id": "t"}, {"thread_id": 0}, {"everything": true, "pace": "daily"}]);
    let in_twelve_hours =
        (jiff::Timestamp::now() + Duration::from_hours(12)).strftime("%T").to_string();
    site.api.put(
        "reader",
        &json!({"channels": [channel], "follows": follows, "digest_at": in_twelve_hours}),
    );
    site.api.send(&[reply("1", HOSTILE)]);
    site.api.send(&Vec::from_iter((0..=40).flat_map(monster)));
    site.api.await_alerts(42);
    site.api.await_answer("/v1/status", |status| status["waiting_deliveries"] == 40);
    site
}

/// Restarts the daemon as if the digest's hour had come.
fn release_digest(site: Standalone) -> Standalone {
    let directory = site.kill();
    let db = rusqlite::Connection::open(directory.path().join("notifier/notifier.db")).unwrap();
    db.execute("UPDATE outbox SET next_at = 0", []).unwrap();
    Standalone::start_in(directory, &[])
}

fn units(text: &Value) -> usize {
    text.as_str().map_or(0, |text| text.encode_utf16().count())
}

fn too_soon(request: &Received, earlier: &[Received], gap: Duration) -> bool {
    earlier.last().is_some_and(|last| request.at - last.at < gap)
}

fn slack(request: &Received, earlier: &[Received]) -> Option<Response> {
    let fits = |block: &Value| match block["type"].as_str() {
        Some("header") => (1..=150).contains(&units(&block["text"]["text"])),
        Some("section") => (1..=3000).contains(&units(&block["text"]["text"])),
        Some("context") => (1..=3000).contains(&units(&block["elements"][0]["text"])),
        _ => false,
    };
    let blocks = request.json()["blocks"].as_array().unwrap().clone();
    if request.uri.path().ends_with("/archived") {
        answer((StatusCode::GONE, "channel_is_archived"))
    } else if earlier.is_empty() || too_soon(request, earlier, Duration::from_millis(990)) {
        answer((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")], "rate_limited"))
    } else if blocks.len() > 50 || !blocks.iter().all(fits) {
        answer((StatusCode::BAD_REQUEST, "invalid_blocks"))
    } else {
        answer("ok")
    }
}

fn discord(request: &Received, earlier: &[Received]) -> Option<Response> {
    let message = request.json();
    let embeds = message["embeds"].as_array().unwrap();
    let sizes =
        embeds.iter().map(|e| [&e["title"], &e["description"], &e["footer"]["text"]].map(units));
    let fits = units(&message["content"]) <= 2000
        && embeds.len() <= 10
        && sizes
            .clone()
            .all(|[title, text, footer]| title <= 256 && text <= 4096 && footer <= 2048)
        && sizes.flatten().sum::<usize>() <= 6000;
    if request.uri.path().ends_with("/deleted") {
        answer((StatusCode::NOT_FOUND, Json(json!({"message": "Unknown Webhook", "code": 10015}))))
    } else if earlier.is_empty() || too_soon(request, earlier, Duration::from_millis(290)) {
        answer((StatusCode::TOO_MANY_REQUESTS, Json(json!({"retry_after": 0.3, "global": false}))))
    } else if fits {
        answer(([("x-ratelimit-remaining", "0"), ("x-ratelimit-reset-after", "0.3")], "{}"))
    } else {
        answer((
            StatusCode::BAD_REQUEST,
            Json(json!({"message": "Invalid Form Body", "code": 50035})),
        ))
    }
}

/// The messages that a stand-in accepted, once the channel has also been disabled at `dead_end`.
fn exercise(kind: &str, service: &Receiver, dead_end: &str) -> Vec<Value> {
    let channel = json!({"kind": kind, "url": service.url});
    let site = release_digest(send_and_gather(&channel));
    service.await_accepted(3);
    let statuses = Vec::from_iter(service.requests().iter().map(|r| r.answered.unwrap().as_u16()));
    assert_eq!(
        statuses,
        [429, 200, 200, 200],
        "only the first, which is always refused, was too soon"
    );

    site.api
        .subscribe("reader", &with(channel, json!({"url": format!("{}/{dead_end}", service.url)})));
    site.api.send(&[reply("2", "Take the bus.")]);
    site.api.await_answer("/v1/subscribers/reader", |reader| {
        reader["channels"][0]["status"] == "disabled"
    });
    assert!(!format!("{}{}", site.api.get("/v1/status"), site.daemon.log()).contains("/hook"));
    service.await_accepted(3)
}

#[test]
fn slack_gets_plain_text_within_its_limits_and_rate() {
    let messages = exercise("slack", &Receiver::answering(slack), "archived");
    let escaped = "replier: &lt;!channel&gt; @everyone &lt;@1&gt; *bold* [click](https://evil.example) &amp; `x`";
    let blocks = &messages[0]["blocks"];
    assert_eq!(blocks[1]["text"], json!({"type": "plain_text", "text": escaped, "emoji": false}));
    assert!(blocks[2].to_string().contains("<https://forum.example/t/1|"));
    assert_eq!(messages[2]["text"], "40 helpful replies");
    assert!(messages[2].to_string().contains("And 25 more."));
}

#[test]
fn discord_gets_no_markup_or_mention_within_its_limits_and_rate() {
    let service = Receiver::answering(discord);
    let messages = exercise("discord", &service, "deleted");
    let escaped = r"replier\: \<!channel\> \@everyone \<\@1\> \*bold\* \[click\]\(https\://evil.example\) & \`x\`";
    assert_eq!(messages[0]["embeds"][0]["description"], escaped);
    assert!(messages.iter().all(|message| message["allowed_mentions"] == json!({"parse": []})));
    assert_eq!(service.requests()[0].uri.query(), Some("wait=true"));
    assert_eq!(messages[2]["content"], "40 helpful replies And 32 more.");
}

#[test]
fn ntfy_gets_every_message_whole_and_its_rate_limit_loses_none() {
    let (port, files) = (free_port(), tempfile::TempDir::new().unwrap());
    std::fs::write(files.path().join("empty.yml"), "").unwrap();
    let options = format!(
        "serve --config empty.yml --listen-http 127.0.0.1:{port} --cache-file cache.db \
         --visitor-request-limit-burst 1 --visitor-request-limit-replenish 4s \
         --behind-proxy --visitor-request-limit-exempt-hosts 192.0.2.1"
    );
    let mut ntfy = Command::new(path_of("ntfy"));
    let _server = Server::start(ntfy.current_dir(&files).args(options.split_whitespace()), &[port]);
    let url = format!("http://127.0.0.1:{port}/alerts");
    let site = send_and_gather(&json!({"kind": "ntfy", "url": url}));
    assert!(
        site.daemon.metric(r#"deliveries_total{channel="ntfy",outcome="throttled"}"#) >= Some(1)
    );
    let site = release_digest(site);
    let pushed = eventually(|| {
        // The label keeps the test's own reading out of the daemon's allowance.
        let poll = site
            .api
            .client
            .get(format!("{url}/json?poll=1"))
            .header("x-forwarded-for", "192.0.2.1");
        let pushed = from_lines(&poll.send().unwrap().text().unwrap());
        if pushed.len() == 3 { Ok(pushed) } else { Err(format!("{pushed:#?}")) }
    });
    assert_eq!(pushed[0]["message"], format!("replier: {HOSTILE}"));
    assert_eq!(pushed[0]["click"], "https://forum.example/t/1");
    assert!(pushed[2]["message"].as_str().unwrap().ends_with("And 32 more."));
    assert!(
        pushed.iter().all(|push| push["attachment"].is_null() && push["content_type"].is_null())
    );
}
