//! Discourse's webhook: each way in which private text arrives, and each way in which text leaves.

use serde_json::{Value, json};

use crate::live::Live;
use crate::stand_in::{CHAT, Mood, STAFF};
use crate::support::standalone::with;
use crate::support::{on_disk, replay};

const NONE: [u64; 0] = [];

/// A reply with these peculiarities, in a thread with those, reaches no alert, file or log.
#[track_caller]
fn assert_left_out(live: &Live, id: u64, thread: Value, post: Value, why: &str) {
    live.stand_in.forum().open(id, thread);
    let reply = live.stand_in.forum().reply(id, "SECRET", post);
    for event in ["post_created", "post_edited", "post_recovered"] {
        let answer = live.post_event(event, reply);
        assert!(answer.starts_with("200 left out") && answer.contains(why), "{event}: {answer}");
    }
    live.stand_in.forum().mood = Mood::Open;
    assert_eq!(live.alerted_posts(), NONE);
    assert!(!on_disk(&live.site.data_dir(), "SECRET"));
    assert!(!live.site.daemon.log().contains("SECRET"));
}

#[test]
fn a_public_reply_alerts_with_its_thread_and_survives_a_crash_right_after_the_answer() {
    let live = Live::start();
    let reply = live.discuss(1);
    let live = live.crash_and_restart();
    assert_eq!(live.alerted_posts(), [reply]);
    assert_eq!(live.post_event("post_created", reply), "200 accepted", "a retry");

    let [alert] = <[Value; 1]>::try_from(live.alerts()).unwrap();
    let expected = json!({
        "post_id": "102", "thread_id": "1", "topic": "travel", "tags": ["bus", "coast"],
        "title": "Question 1", "author": "helper", "thread_author": "asker",
        "url": format!("{}/t/question/1/2", live.stand_in.url),
        "excerpt": "Take the night bus, which is half the price.",
    });
    assert_eq!(with(alert.clone(), expected), alert);
}

#[test]
fn only_signed_events_of_posts_and_threads_count() {
    let live = Live::start();
    live.stand_in.forum().open(1, json!({}));
    let reply = live.stand_in.forum().reply(1, "Forged.", json!({}));
    let payload = live.stand_in.forum().post_payload(reply);
    assert!(live.hook_signed_by("another secret", "post_created", &payload).starts_with("401"));
    assert!(live.hook("ping", &json!({"ping": "OK"})).starts_with("200 ignored"));
    assert!(live.hook("post_liked", &payload).starts_with("200 ignored"));
    assert!(live.hook("topic_edited", &payload).starts_with("400"));
    assert!(live.hook("post_created", &json!({"post": {"id": "SECRET"}})).starts_with("400"));
    assert_eq!(live.alerted_posts(), NONE);
    assert!(!live.site.daemon.log().contains("SECRET"));
}

#[test]
fn without_a_list_nothing_passes_and_the_log_says_why() {
    let live = Live::with(&[]);
    let opening = live.stand_in.forum().open(1, json!({}));
    assert!(live.post_event("post_created", opening).contains("`discourse.categories` is empty"));
    assert!(live.site.daemon.log().contains("left out: `discourse.categories` is empty"));
    assert_eq!(live.site.daemon.metric("events_total"), Some(0));
}

#[test]
fn private_messages_and_categories_off_the_list_are_left_out() {
    let (live, plain) = (Live::start(), || json!({}));
    assert_left_out(&live, 1, json!({"archetype": "private_message"}), plain(), "private message");
    assert_left_out(&live, 2, json!({"archetype": null}), plain(), "not a regular thread");
    assert_left_out(&live, 3, json!({"category_id": CHAT}), plain(), "does not list");
    assert_left_out(&live, 4, json!({"category_id": null}), plain(), "does not list");
}

#[test]
fn whispers_actions_and_hidden_posts_are_left_out() {
    let (live, plain) = (Live::start(), || json!({}));
    for (id, post_type) in (1..).zip([json!(2), json!(3), json!(4), Value::Null]) {
        assert_left_out(&live, id, plain(), json!({"post_type": post_type}), "whisper");
    }
    assert_left_out(&live, 5, plain(), json!({"hidden": true}), "hidden");
    assert_left_out(&live, 6, plain(), json!({"hidden": null}), "hidden");
}

#[test]
fn what_looks_public_is_left_out_if_the_forum_does_not_show_it() {
    let (live, plain) = (Live::start(), || json!({}));
    assert_left_out(&live, 1, json!({"category_id": STAFF}), plain(), "not shown");
    assert_left_out(&live, 2, json!({"visible": false}), plain(), "unlisted");
    for (id, mood) in [(3, Mood::LoginOnly), (4, Mood::LoginByRedirect)] {
        live.stand_in.forum().mood = mood;
        assert_left_out(&live, id, plain(), plain(), "not shown");
    }
}

#[test]
fn a_post_that_its_author_deletes_is_retracted_even_if_its_stub_came_first() {
    let live = Live::start();
    let (marked, overtaken, kept) = (live.discuss(1), live.discuss(2), live.discuss(3));
    let stub = json!({"cooked": "(post deleted by author)", "updated_at": jiff::Timestamp::now()});
    live.stand_in.forum().change_post(marked, with(stub.clone(), json!({"user_deleted": true})));
    live.post_event("post_edited", marked);

    let before = live.stand_in.forum().post_payload(overtaken);
    live.stand_in.forum().change_post(overtaken, stub);
    live.post_event("post_edited", overtaken);
    live.hook("post_destroyed", &before);
    assert_eq!(live.alerted_posts(), [kept]);
}

#[test]
fn a_deletion_by_staff_is_told_by_its_name_and_holds_against_a_late_creation() {
    let live = Live::start();
    let reply = live.discuss(1);
    assert_eq!(live.alerted_posts(), [reply]);
    let late = live.stand_in.forum().reply(1, "Deleted before it arrived.", json!({}));
    for (event, id) in [("post_destroyed", reply), ("post_destroyed", late), ("post_created", late)]
    {
        assert_eq!(live.post_event(event, id), "200 accepted");
    }
    assert_eq!(live.alerted_posts(), NONE);
    live.post_event("post_recovered", late);
    assert_eq!(live.alerted_posts(), [late]);
}

#[test]
fn a_thread_that_is_deleted_moved_or_unlisted_takes_its_replies_along() {
    let live = Live::start();
    let replies = [1, 2, 3, 4].map(|thread| live.discuss(thread));
    live.stand_in.forum().change_thread(2, json!({"category_id": CHAT}));
    live.stand_in.forum().change_thread(3, json!({"visible": false}));
    live.thread_event("topic_destroyed", 1);
    live.thread_event("topic_created", 1);
    live.thread_event("topic_edited", 2);
    live.thread_event("topic_visible_status_updated", 3);
    for thread in [1, 3] {
        let reply = live.stand_in.forum().reply(thread, "Too late.", json!({}));
        live.post_event("post_created", reply);
    }
    assert_eq!(live.alerted_posts(), [replies[3]]);

    live.stand_in.forum().change_thread(3, json!({"visible": true}));
    live.thread_event("topic_visible_status_updated", 3);
    let welcome = live.answer(3, "It is listed again.");
    assert_eq!(live.alerted_posts(), [welcome, replies[3]]);
}

#[test]
fn edits_of_a_post_and_of_its_thread_update_the_alert() {
    let live = Live::start();
    let reply = live.discuss(1);
    live.stand_in.forum().change_post(reply, json!({"cooked": "<p>Take the train.</p>"}));
    live.post_event("post_edited", reply);
    live.stand_in.forum().change_thread(1, json!({"title": "To the coast", "tags": ["rail"]}));
    live.thread_event("topic_edited", 1);
    let alert = &live.alerts()[0];
    let shown = json!([alert["excerpt"], alert["title"], alert["tags"]]);
    assert_eq!(shown, json!(["Take the train.", "To the coast", ["rail"]]));
}

#[test]
fn a_reply_scores_the_same_whether_its_thread_was_imported_or_came_live() {
    let live = Live::start();
    live.stand_in.forum().open(1, json!({}));
    live.stand_in.forum().reply(1, "Take the bus.", json!({}));
    assert!(live.import(&["--send"]).says("sent 5").events.is_empty());

    let to_second = json!({"reply_to_post_number": 2, "username": "asker"});
    let reply = live.stand_in.forum().reply(1, "Which bus is that?", to_second);
    live.post_event("post_created", reply);
    assert_eq!(live.stand_in.asked("/posts/by_number/1/2.json"), 1);
    let score = |alerts: Vec<Value>| {
        let alert = alerts.into_iter().find(|alert| alert["post_id"] == "103");
        alert.unwrap()["score"].as_f64().unwrap()
    };
    let replayed = replay(&live.import(&[]).events, &["alerts.threshold=0"]);
    assert!((score(live.alerts()) - score(replayed)).abs() < 1e-4);
}

#[test]
fn a_post_is_refused_for_now_if_the_forum_does_not_say_whether_its_thread_is_public() {
    let live = Live::start();
    let [unlisted, public] = [(1, false), (2, true)].map(|(thread, visible)| {
        live.stand_in.forum().open(thread, json!({"visible": visible}));
        live.stand_in.forum().reply(thread, if visible { "Walk." } else { "SECRET" }, json!({}))
    });
    live.stand_in.forum().mood = Mood::Down;
    for post in [unlisted, public] {
        assert!(live.post_event("post_created", post).starts_with("503"));
    }
    live.stand_in.forum().mood = Mood::Busy;
    assert!(live.post_event("post_created", unlisted).contains("unlisted"));
    assert_eq!(live.post_event("post_created", public), "200 accepted");
    assert_eq!(live.alerted_posts(), [public]);
    assert!(!on_disk(&live.site.data_dir(), "SECRET"));
}

#[test]
fn a_threads_own_events_do_not_vouch_for_it() {
    let live = Live::start();
    let opening = live.stand_in.forum().open(1, json!({"category_id": STAFF}));
    for event in ["topic_created", "topic_edited"] {
        live.thread_event(event, 1);
        assert!(live.post_event("post_created", opening).contains("not shown"), "{event}");
    }
}

#[test]
fn a_thread_is_closed_for_as_long_as_its_opening_post_is_hidden() {
    let live = Live::start();
    live.discuss(1);
    live.stand_in.forum().change_post(101, json!({"hidden": true}));
    live.post_event("post_edited", 101);
    let meanwhile = live.stand_in.forum().reply(1, "Or swim.", json!({}));
    assert!(live.post_event("post_created", meanwhile).contains("hidden"));
    live.stand_in.forum().change_post(101, json!({"hidden": false}));
    live.post_event("post_edited", 101);
    let later = live.answer(1, "Or walk.");
    assert_eq!(live.alerted_posts(), [later]);
}
