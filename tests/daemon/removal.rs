//! Marker text in private and deleted posts must really disappear.

use rdkafka::Message;
use serde_json::{Value, json};

use crate::eventually;
use crate::site::{Site, post};
use crate::support::{contains, on_disk};

const QUESTION: &str = "How do I stop my bicycle chain from rusting in winter?";

/// Which of our stores hold the marker.
fn holders(site: &Site, marker: &str) -> Vec<&'static str> {
    let in_topic = |name: &&str| {
        site.read(name, "read_uncommitted")
            .iter()
            .any(|m| contains(m.payload().unwrap_or_default(), marker))
    };
    let topics = ["changelog", "rerouted"].into_iter().filter(in_topic);
    topics.chain(on_disk(&site.data_dir(0), marker).then_some("data_dir")).collect()
}

#[track_caller]
fn await_holders(site: &Site, marker: &str, wanted: &[&str]) {
    eventually(|| match holders(site, marker) {
        found if found == wanted => Ok(()),
        found => Err(format!("{marker} is in {found:?}")),
    });
}

/// A thread whose every reply says `marker`.
fn thread(id: &str, marker: &str) -> Vec<Value> {
    let advice =
        |n| post(id, n, &format!("Wipe the chain dry and apply {marker} oil every {n} weeks."));
    [post(id, 0, QUESTION)].into_iter().chain((1..5).map(advice)).collect()
}

#[test]
fn private_text_is_never_kept_or_shown() {
    let site = Site::new();
    let daemon = site.start(&["log.level=trace"]);
    let mut events = thread("t", "fine");
    for number in 5..30 {
        events.push(post("t", number, "MARKER"));
        (events[number]["visibility"], events[number]["title"]) = (json!("staff"), json!("MARKER"));
    }
    site.send_keyed("murmur2_random", "post_id", &events);
    daemon.await_metric("events_total", events.len());
    let log = daemon.stop();

    assert_eq!(holders(&site, "fine"), ["changelog", "rerouted", "data_dir"]);
    assert_eq!(holders(&site, "MARKER"), [""; 0]);
    let output = ["alerts", "summaries", "dead_letters"].map(|name| site.records(name));
    assert!(!format!("{output:?}{log}").contains("MARKER"));
}

#[test]
fn deleted_text_leaves_the_summary_at_once_and_then_every_store() {
    let site = Site::new();
    let daemon = site.start(&["state.erase_within=4s"]);
    site.send_keyed("murmur2_random", "post_id", &thread("t", "MARKER"));
    eventually(|| match site.records("summaries").pop() {
        Some(summary) if summary["posts"] == 5 && summary.to_string().contains("MARKER") => Ok(()),
        other => Err(format!("the summary is {other:?}")),
    });
    daemon.stop();
    assert!(holders(&site, "MARKER").contains(&"data_dir"));

    let daemon =
        site.start(&["state.erase_within=4s", "summary.interval=1h", "summary.min_posts=1"]);
    let delete = |n| json!({"type": "delete", "thread_id": "t", "post_id": format!("p{n}")});
    site.send(&[1, 2, 3, 4].map(delete));
    site.await_records("alerts", 8);
    eventually(|| match site.records("summaries").pop().unwrap() {
        summary if summary["posts"] == 1 && !summary.to_string().contains("MARKER") => Ok(()),
        summary => Err(format!("the summary is {summary}")),
    });
    await_holders(&site, "MARKER", &[]);
    assert!(!daemon.stop().contains("MARKER"));
}

#[test]
fn retention_forgets_text_but_not_what_was_seen_or_alerted() {
    let site = Site::new();
    let _daemon = site.start(&["state.retention=3s", "state.erase_within=4s"]);
    let events = thread("t", "MARKER");
    site.send(&events);
    eventually(|| match site.records("summaries").pop() {
        Some(last) if last["type"] == "summary_removed" => Ok(()),
        other => Err(format!("the summary is {other:?}")),
    });
    await_holders(&site, "MARKER", &[]);

    site.send(&events);
    site.send(&[json!({"type": "delete", "thread_id": "t", "post_id": "p2"})]);
    assert_eq!(site.await_records("alerts", 5)[4]["type"], "retraction");
}
