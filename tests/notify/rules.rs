//! Who is told of what, and when.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use threadsift::notify::{Editor, Outcome, Status};

use crate::rig::Rig;

const NOTHING: [&str; 0] = [];

fn follows(follows: Value) -> Value {
    json!({"follows": follows})
}

fn webhook() -> Value {
    json!([{"kind": "webhook", "url": "https://hooks.forum.example/"}])
}

#[test]
fn each_subscriber_is_told_once_or_has_a_reason() {
    let cases = [
        ("a", follows(json!([{"topic": "TRAVEL"}])), "sent"),
        ("a", follows(json!([{"tag": "rail"}])), "sent"),
        ("a", follows(json!([{"everything": true}, {"thread_id": "t"}, {"tag": "rail"}])), "sent"),
        (
            "a",
            follows(json!([{"topic": "baking"}, {"tag": "travel"}, {"thread_id": "T"}])),
            "follows neither",
        ),
        (
            "a",
            follows(json!([{"thread_id": "t"}, {"tag": "rail", "mute": true}])),
            "muted tag rail",
        ),
        ("a", follows(json!([{"topic": "travel"}, {"thread_id": "u", "mute": true}])), "sent"),
        ("a", follows(json!([{"topic": "travel", "min_score": 0.5}])), "sent"),
        ("a", follows(json!([{"topic": "travel", "min_score": 0.6}])), "score 0.6 or more"),
        ("a", follows(json!([{"topic": "travel", "min_score": 0.6}, {"tag": "rail"}])), "sent"),
        ("a", follows(json!([{"topic": "travel", "pace": "daily"}, {"tag": "rail"}])), "sent"),
        (
            "a",
            follows(json!([{"topic": "travel", "alerts": false, "summaries": true}])),
            "only for a summary",
        ),
        ("a", json!({"follows": [{"thread_id": "t"}], "allowed_topics": ["baking"]}), "not open"),
        ("a", json!({"follows": [{"thread_id": "t"}], "channels": []}), "no channel"),
        ("replier", follows(json!([{"everything": true}])), "wrote it"),
        ("asker", json!({}), "sent"),
        ("asker", json!({"follow_own_threads": false}), "follows neither"),
        ("asker", follows(json!([{"topic": "travel", "mute": true}])), "muted topic travel"),
        ("asker", follows(json!([{"thread_id": "t", "min_score": 0.9}])), "score 0.9 or more"),
    ];
    for (id, subscriber, reason) in cases {
        let mut rig = Rig::new(&[]);
        rig.put(id, subscriber.clone());
        rig.alert("p", json!({}));
        rig.alert("p", json!({}));
        assert_eq!(rig.wait("1m").len(), usize::from(reason == "sent"), "{id} {subscriber}");
        assert!(rig.why(id, "p").contains(reason), "{id} {subscriber}: {}", rig.why(id, "p"));
    }
}

#[test]
fn what_subscribers_follow_by_themselves_stays_within_their_topics() {
    let mut rig = Rig::new(&["subscribers.allowed_topics=baking"]);
    rig.put("a", json!({}));
    let everything = follows(json!([{"everything": true}]));
    rig.put_as(Editor::Owner, "a", everything.clone());
    // Writing it back does not make it the operator's own.
    rig.put("a", everything);
    rig.alert("trains", json!({}));
    rig.alert("bread", json!({"topic": "Baking"}));
    assert_eq!(rig.story("1m"), ["Mon 12:00 a: bread"]);

    let typed = json!({"channels": webhook()});
    rig.put_as(Editor::Owner, "a", typed.clone());
    rig.put("a", typed);
    assert!(!rig.get("a").channels[0].trusted);
}

#[test]
fn with_no_topic_allowed_a_subscriber_can_still_tune_the_follow_of_their_own_thread() {
    let mut rig = Rig::new(&[]);
    for id in ["asker", "stranger"] {
        rig.put(id, json!({}));
        rig.put_as(Editor::Owner, id, follows(json!([{"thread_id": "t", "pace": "hourly"}])));
    }
    rig.alert("p", json!({}));
    assert_eq!(rig.story("1d"), ["Mon 13:00 asker: p"]);
}

#[test]
fn whatever_changes_during_the_hold_counts() {
    let mut rig = Rig::new(&[]);
    for id in ["stays", "leaves", "barred"] {
        rig.put(id, follows(json!([{"topic": "travel"}])));
    }
    for name in ["edited", "deleted", "moved"] {
        rig.alert(name, json!({}));
    }
    assert_eq!(rig.story("19s"), NOTHING);
    rig.alert("edited", json!({"type": "alert_updated", "excerpt": "new"}));
    rig.alert("moved", json!({"type": "alert_updated", "topic": "staff"}));
    rig.retract("deleted");
    rig.put("leaves", json!({}));
    rig.put("barred", json!({"follows": [{"topic": "travel"}], "allowed_topics": []}));
    assert_eq!(rig.story("2s"), ["Mon 12:00 stays: new"]);
    assert!(rig.why("stays", "deleted").contains("the post was withdrawn"));

    rig.alert("edited", json!({"type": "alert_updated", "excerpt": "newer"}));
    rig.retract("edited");
    rig.alert("edited", json!({}));
    assert_eq!(rig.story("1d"), NOTHING);
}

#[test]
fn digests_gather_what_still_stands_at_the_subscribers_own_hours() {
    let mut rig = Rig::new(&[]);
    rig.put("hourly", follows(json!([{"topic": "travel", "pace": "hourly"}])));
    let daily = json!([{"topic": "travel", "pace": "daily", "summaries": true}]);
    rig.put("daily", json!({"follows": daily, "time_zone": "America/New_York"}));
    rig.alert("fair", json!({}));
    rig.alert("deleted", json!({}));
    assert_eq!(rig.story("30m"), NOTHING);
    rig.alert("best", json!({"score": 0.9}));
    rig.summary("gist", json!({}));
    rig.retract("deleted");
    assert_eq!(rig.story("1h"), ["Mon 13:00 hourly: best fair", "Mon 13:00 daily: best fair gist"]);
    rig.alert("late", json!({}));
    rig.summary("more", json!({}));
    assert_eq!(rig.story("2d"), ["Mon 14:00 hourly: late", "Tue 13:00 daily: late more"]);
}

#[test]
fn quiet_hours_defer_for_people_but_not_for_programs() {
    let mut rig = Rig::new(&["delivery.expire_after=1h"]);
    let night = json!({
        "follows": [{"topic": "travel", "pace": "hourly"}, {"tag": "rail"}], "hourly_cap": 1,
        "time_zone": "Asia/Tokyo", "quiet_hours": {"from": "20:00", "to": "07:30"},
    });
    rig.put("person", night.clone());
    rig.put("program", crate::with(night, json!({"channels": webhook()})));
    rig.alert("one", json!({}));
    rig.alert("two", json!({"tags": []}));
    assert_eq!(rig.story("2h"), ["Mon 12:00 program: alert"; 2]);
    assert!(rig.why("person", "one").contains("deferred by quiet hours"));
    assert_eq!(rig.story("1d"), ["Mon 22:30 person: one two"]);
}

#[test]
fn past_the_cap_the_rest_fold_into_one_digest() {
    let mut rig = Rig::new(&[]);
    rig.put("a", follows(json!([{"topic": "travel"}])));
    let mut sent = Vec::new();
    for number in 0..150 {
        rig.alert(&number.to_string(), json!({}));
        sent.extend(rig.wait("10s"));
    }
    assert!(rig.why("a", "77").contains("hourly cap"));
    sent.extend(rig.wait("3h"));
    let sizes = Vec::from_iter(sent.iter().map(|attempt| (attempt.texts.len(), attempt.omitted)));
    assert_eq!(sizes, [vec![(1, 0); 20], vec![(100, 30)]].concat());
    assert!(
        rig.why("a", "149").contains("only counted")
            && !rig.why("a", "20").contains("only counted")
    );
    rig.alert("again", json!({}));
    assert_eq!(rig.wait("21s").len(), 1);
}

#[test]
fn a_person_gets_a_threads_summary_once_a_day_unless_they_ask_for_more() {
    let mut rig = Rig::new(&[]);
    rig.put("usual", follows(json!([{"topic": "travel", "summaries": true}])));
    rig.put("eager", follows(json!([{"topic": "travel", "summaries": true, "summary_hours": 2}])));
    rig.put("unasked", follows(json!([{"topic": "travel"}])));
    rig.summary("old", json!({"last_post_at": "2027-01-03T11:00:00Z"}));
    rig.summary("undated", json!({"last_post_at": null}));
    assert_eq!(rig.story("1m"), NOTHING);
    let mut story = Vec::new();
    for text in ["first", "second", "third", "fourth"] {
        rig.summary(text, json!({}));
        story.extend(rig.story("50m"));
    }
    story.extend(rig.story("3d"));
    let expected = [
        "Mon 12:01 usual: first",
        "Mon 12:01 eager: first",
        "Mon 14:01 eager: third",
        "Mon 16:01 eager: fourth",
        "Tue 12:01 usual: fourth",
    ];
    assert_eq!(story, expected);

    // A deletion changes the summary, but by the next day its last post is too old.
    let last_post = json!({"last_post_at": rig.now});
    rig.summary("fifth", last_post.clone());
    assert_eq!(rig.wait("1h").len(), 2);
    rig.summary("shorter", last_post);
    assert_eq!(Vec::from_iter(rig.wait("2d").into_iter().map(|sent| sent.to)), ["eager"]);
}

#[test]
fn new_text_in_a_waiting_summary_gets_its_own_hold_but_not_for_ever() {
    let mut rig = Rig::new(&[]);
    rig.put("a", follows(json!([{"topic": "travel", "summaries": true}])));
    for text in ["first", "regretted", "mended"] {
        rig.summary(text, json!({}));
        assert_eq!(rig.story("15s"), NOTHING);
    }
    assert_eq!(rig.story("6s"), ["Mon 12:00 a: mended"]);

    let busy = (0..20).flat_map(|version| {
        rig.summary("busy", json!({"thread_id": "u", "version": version}));
        rig.wait("10s")
    });
    assert_eq!(busy.count(), 1);
}

#[test]
fn a_program_that_holds_a_copy_is_corrected_whatever_its_age_or_topic() {
    let mut rig = Rig::new(&[]);
    let kinds =
        |rig: &mut Rig| Vec::from_iter(rig.wait("1m").into_iter().flat_map(|sent| sent.texts));
    rig.put(
        "a",
        json!({"follows": [{"topic": "travel", "summaries": true}], "channels": webhook()}),
    );
    rig.alert("p", json!({}));
    rig.summary("gist", json!({}));
    assert_eq!(kinds(&mut rig), ["alert", "summary"]);
    rig.summary("shorter", json!({"last_post_at": "2027-01-01T00:00:00Z"}));
    assert_eq!(kinds(&mut rig), ["summary"]);

    rig.alert("p", json!({"type": "alert_updated", "topic": "staff"}));
    rig.summary("moved", json!({"topic": "staff"}));
    assert_eq!(kinds(&mut rig), ["retraction", "summary_removed"]);
    rig.summary("later", json!({"topic": "staff"}));
    assert_eq!(kinds(&mut rig), NOTHING);
}

#[test]
fn a_notifier_that_reads_old_alerts_sends_none() {
    let mut rig = Rig::new(&[]);
    rig.put("a", follows(json!([{"topic": "travel"}])));
    rig.alert("old", json!({"created_at": "2027-01-02T12:00:00Z"}));
    assert_eq!(rig.story("1d"), NOTHING);
    assert!(rig.why("a", "old").contains("alerts.max_age"));
    assert!(rig.why("a", "unheard of").contains("raised no alert"));
}

#[test]
fn retries_slow_down_for_three_days_and_then_the_channel_is_disabled() {
    let mut rig = Rig::new(&[]);
    rig.put("a", json!({"follows": [{"topic": "travel"}], "channels": webhook()}));
    rig.outcome = Outcome::failed("down");
    rig.alert("p", json!({}));
    let attempts = rig.wait("10d");
    let gaps = Vec::from_iter(
        attempts.windows(2).map(|two| two[1].at.duration_since(two[0].at).as_secs()),
    );
    assert!(
        gaps[0] == 1
            && gaps[..12].is_sorted()
            && gaps[12..].iter().all(|gap| (3600..=4500).contains(gap))
    );
    assert!((70..=72).contains(&(gaps.iter().sum::<i64>() / 3600)));
    assert!(attempts.iter().all(|attempt| attempt.id == attempts[0].id));
    assert!(rig.why("a", "p").contains("expired"));
    assert_eq!(rig.get("a").channels[0].health.status, Status::Disabled);

    rig.put("a", json!({"channels": webhook()}));
    assert_eq!(rig.get("a").channels[0].health.status, Status::Active);
}

#[test]
fn a_retried_digest_keeps_its_id_and_its_items_and_a_mail_outage_disables_nobody() {
    let mut rig = Rig::new(&[]);
    rig.put("a", follows(json!([{"topic": "travel", "pace": "hourly"}])));
    rig.outcome = Outcome::failed("down");
    rig.alert("expires", json!({}));
    rig.wait("4d");
    rig.alert("one", json!({}));
    rig.alert("two", json!({}));
    let id = rig.wait("90m").remove(0).id;
    rig.alert("three", json!({}));
    rig.outcome = Outcome::Throttled { pause: Duration::from_secs(600) };
    rig.wait("3h");
    rig.outcome = Outcome::SENT;
    let mut sent = Vec::from_iter(
        rig.wait("1h").into_iter().map(|sent| (sent.id == id, sent.texts.join(" "))),
    );
    sent.sort();
    assert_eq!(sent, [(false, "three".to_owned()), (true, "one two".to_owned())]);
}

/// Each released format has a dump here, which every later version must be able to carry on from.
#[test]
fn a_database_of_format_1_is_carried_on() {
    let directory = tempfile::TempDir::new().unwrap();
    let dump = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/notify/formats/1.sql");
    let db = rusqlite::Connection::open(directory.path().join("notifier.db")).unwrap();
    db.execute_batch(&std::fs::read_to_string(dump).unwrap()).unwrap();
    drop(db);

    let mut rig = Rig::in_directory(directory, &[]);
    let subscriber = serde_json::to_value(rig.get("member")).unwrap();
    assert_eq!(subscriber["follows"][1], json!({"tag": "ads", "mute": true}));
    assert_eq!(subscriber["quiet_hours"]["from"], "22:00:00");
    rig.alert("new", json!({}));
    let story = ["Mon 12:00 member: alert", "Mon 12:00 member: summary", "Mon 12:00 member: alert"];
    assert_eq!(rig.story("1m")[..3], story);
    assert_eq!(rig.story("1d"), ["Tue 08:00 member: waiting new gist"]);
}
