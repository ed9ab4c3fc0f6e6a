//! Ordinary running: starting, stopping, bad events and old ones.

use std::fs::File;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rdkafka::producer::Producer;
use serde_json::{Value, json};

use crate::PATIENCE;
use crate::broker::Broker;
use crate::site::{Site, post};
use crate::support::forum::Forum;
use crate::support::{fail, file_of, succeed};

fn send_with_console_producer(site: &Site, events: &[Value]) {
    let line = |event: &Value| format!("{}\t{event}\n", event["thread_id"].as_str().unwrap());
    let lines = file_of(events.iter().map(line).collect::<String>());
    let mut producer = site.broker.script("tool");
    producer.args([
        "org.apache.kafka.tools.ConsoleProducer",
        "--reader-property",
        "parse.key=true",
    ]);
    producer.args(["--bootstrap-server", &site.broker.address, "--topic", &site.topic("posts")]);
    succeed(producer.stdin(File::open(lines.path()).unwrap()));
}

#[test]
fn a_daemon_restarted_midway_gives_what_replay_gives() {
    let site = Site::new();
    let events: Vec<_> = Forum::new(1).take(1200).collect();
    // No summary falls due before the stop, so the second run must remember which are owed.
    let daemon = site.start(&["summary.interval=1h"]);
    send_with_console_producer(&site, &events[..600]);
    daemon.await_metric("events_total", 600);
    assert_eq!(daemon.metric("rerouted_events_total"), Some(0), "Java's partition is the home");
    daemon.stop();

    send_with_console_producer(&site, &events[600..]);
    let daemon = site.start(&[]);
    site.await_replay_of(&events);
    daemon.await_metric("events_total", 600);
    assert_eq!(daemon.metric("restored_entries_total"), Some(4), "only the positions are read");
}

#[test]
fn bad_events_become_dead_letters_and_the_stream_goes_on() {
    let site = Site::new();
    let daemon = site.start(&[]);
    let producer = site.producer("murmur2_random");
    let huge = post("t", 7, &"SECRET ".repeat(160_000)).to_string();
    for payload in ["SECRET", r#"{"thread_id":"t","body":"SECRET"}"#, &huge, ""] {
        site.enqueue(&producer, Some("t"), payload);
    }
    producer.flush(PATIENCE).unwrap();
    site.send(&[post("t", 1, "Still working.")]);

    assert_eq!(site.await_records("alerts", 1)[0]["excerpt"], "Still working.");
    let letters = site.await_records("dead_letters", 4);
    let causes =
        ["not a JSON object", "missing field `post_id`", "size limit", "not a JSON object"];
    for (offset, (letter, cause)) in letters.iter().zip(causes).enumerate() {
        assert!(letter["reason"].as_str().unwrap().contains(cause), "{letter}");
        assert_eq!(letter["offset"], offset);
        assert_eq!(letter["partition"], threadsift::log::kafka::home_of("t", 4));
    }
    assert!(!format!("{letters:?}{}", daemon.stop()).contains("SECRET"));
}

#[test]
fn history_is_summarised_but_only_new_posts_alert() {
    let site = Site::new();
    let _daemon = site.start(&["alerts.max_age=24h"]);
    let mut events: Vec<_> =
        (0..7).map(|n| post("t", n, &format!("The chain needs oil every {n} weeks."))).collect();
    events[4]["created_at"] = json!(Timestamp::now());
    events[5]["created_at"] = Value::Null;
    (events[6]["created_at"], events[6]["history"]) = (Value::Null, json!(true));
    events.push(
        json!({"type": "edit", "thread_id": "t", "post_id": "unseen", "body": "Of unknown age."}),
    );
    site.send(&events);

    assert_eq!(site.await_records("summaries", 1)[0]["posts"], 8);
    let alerts = site.await_records("alerts", 2);
    assert_eq!([&alerts[0]["post_id"], &alerts[1]["post_id"]], ["p4", "p5"]);
}

#[test]
fn sigterm_ends_the_daemon_while_the_broker_is_down() {
    let site = Site::on(Broker::own());
    let daemon = site.start(&[]);
    site.send(&Forum::new(2).take(3000).collect::<Vec<_>>());
    succeed(&mut site.broker.script("halt"));
    let never_connected = site.spawn(1, &[]);
    never_connected.await_log("cannot reach Kafka");
    assert!(!never_connected.is_ready());
    assert!(fail(site.command("check", 0, &[]).arg("--online")).contains("cannot reach Kafka"));

    for daemon in [daemon, never_connected] {
        let signalled = Instant::now();
        daemon.stop();
        assert!(signalled.elapsed() < Duration::from_secs(10), "the promised limit");
    }
}

#[test]
fn two_daemons_cannot_share_a_data_dir() {
    let site = Site::new();
    let _first = site.start(&[]);
    assert!(site.spawn(0, &[]).failure().contains("give each its own `data_dir`"));
}

#[test]
fn check_online_creates_nothing_and_refuses_a_changelog_that_would_lose_state() {
    let site = Site::new();
    for _ in 0..2 {
        assert!(succeed(site.command("check", 0, &[]).arg("--online")).contains("will create"));
    }
    site.create_topic("changelog", 4);
    assert!(site.spawn(0, &[]).failure().contains("set it to compact"));
    assert!(fail(site.command("check", 0, &[]).arg("--online")).contains("set it to compact"));
}

#[test]
fn an_import_goes_straight_to_kafka_and_its_undated_posts_never_alert() {
    let site = Site::new();
    let rows =
        "thread_id,post_id,topic,body,created_at\nt,1,loud,Undated,\nt,2,loud,Dated,2024-03-01\n";
    succeed(site.command("import", 0, &[]).arg(file_of(rows).path()).arg("--send"));
    let daemon = site.start(&[]);
    daemon.await_metric("events_total", 2);
    let alerts = site.await_records("alerts", 1);
    assert!(alerts.len() == 1 && alerts[0]["post_id"] == "2", "{alerts:?}");
}
