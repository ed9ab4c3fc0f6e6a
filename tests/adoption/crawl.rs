//! `import` on Discourse's threads, from a file and from a stand-in for the forum.

use std::fs::{self, File};
use std::time::SystemTime;

use serde_json::json;
use tempfile::TempDir;

use crate::live::Live;
use crate::stand_in::{ALLOW_LIST, CHAT, Forum, Mood, STAFF, StandIn};
use crate::support::{file_of, set, threadsift};
use crate::{Imported, import};

fn crawl(stand_in: &StandIn, cache: &TempDir, settings: &[&str]) -> Imported {
    let mut command = threadsift();
    command.args(["import", "--discourse", &stand_in.url]).args(set(settings));
    Imported::by(command.env("XDG_CACHE_HOME", cache.path()))
}

/// Three public threads with 25, 1 and 1 posts to import, among all that must be left out.
fn busy_forum() -> StandIn {
    let stand_in = StandIn::start();
    let mut forum = stand_in.forum();
    forum.open(1, json!({}));
    for private in [
        json!({"post_type": 4}),
        json!({"post_type": 3}),
        json!({"hidden": true}),
        json!({"user_deleted": true}),
    ] {
        forum.reply(1, "SECRET", private);
    }
    for _ in 0..24 {
        forum.reply(1, "Take the bus.", json!({"reply_to_post_number": 6}));
    }
    let private = [
        json!({"category_id": CHAT}),
        json!({"category_id": STAFF}),
        json!({"visible": false}),
        json!({"archetype": "private_message"}),
    ];
    for (id, private) in (2..).zip(private) {
        forum.open(id, private);
        forum.reply(id, "SECRET", json!({}));
    }
    forum.open(8, json!({}));
    forum.open(9, json!({}));
    drop(forum);
    stand_in
}

/// To the importer, the whole forum is gone by then.
fn fail_at_thread_9(forum: &mut Forum) {
    for path in ["/t/9.json", "/site.json"] {
        forum.answer_oddly(path, Mood::BehindBotFilter);
    }
}

#[test]
fn every_page_is_read_and_only_what_is_public_and_listed_is_kept() {
    let (stand_in, cache) = (busy_forum(), TempDir::new().unwrap());
    stand_in.forum().mood = Mood::Busy;
    let posts = crawl(&stand_in, &cache, &ALLOW_LIST);
    posts.says("a hidden post").says("an unlisted thread").says("does not list").says("category 7");
    assert_eq!(posts.events.len(), 27);
    assert!(!json!(posts.events).to_string().contains("SECRET"));
    assert_eq!(posts.events[0]["tags"], json!(["bus", "coast"]));
    let last_reply =
        ["post_id", "parent_id", "topic", "votes", "url"].map(|field| &posts.events[24][field]);
    assert_eq!(
        json!(last_reply),
        json!(["129", "106", "travel", 29, format!("{}/t/question/1/29", stand_in.url)])
    );
}

#[test]
fn an_import_that_stops_carries_on_where_it_was() {
    let (stand_in, cache) = (busy_forum(), TempDir::new().unwrap());
    fail_at_thread_9(&mut stand_in.forum());
    let stopped = crawl(&stand_in, &cache, &ALLOW_LIST);
    assert!(!stopped.says("carries on").succeeded && stopped.events.is_empty());

    stand_in.forum().odd.clear();
    let resumed = crawl(&stand_in, &cache, &ALLOW_LIST);
    assert_eq!(stand_in.asked("/t/1.json"), 1);
    assert_eq!(resumed.events, crawl(&stand_in, &cache, &ALLOW_LIST).events);
    assert_eq!(stand_in.asked("/t/1.json"), 2, "a finished import starts afresh");
}

#[test]
fn without_a_list_nothing_is_read_and_the_categories_are_offered() {
    let stand_in = busy_forum();
    let posts = crawl(&stand_in, &TempDir::new().unwrap(), &[]);
    assert!(!posts.says("[discourse.categories]:\n5 = \"travel\"\n6 = \"chat\"").succeeded);
    assert_eq!(stand_in.asked("/latest.json"), 0);
}

#[test]
fn a_saved_thread_follows_the_same_rules_and_says_what_it_lacks() {
    let stand_in = busy_forum();
    let saved =
        |id| import(file_of(stand_in.forum().thread_document(id).unwrap().to_string()).path(), &[]);
    assert_eq!(saved(1).says("skipped 8: not in the file").events.len(), 17);
    assert!(saved(4).says("an unlisted thread").events.is_empty());
}

#[test]
fn an_import_that_stopped_long_ago_starts_afresh() {
    let (stand_in, cache) = (busy_forum(), TempDir::new().unwrap());
    fail_at_thread_9(&mut stand_in.forum());
    crawl(&stand_in, &cache, &ALLOW_LIST).says("carries on");
    for file in fs::read_dir(cache.path().join("threadsift")).unwrap() {
        File::open(file.unwrap().path()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    stand_in.forum().odd.clear();
    stand_in.forum().change_thread(1, json!({"category_id": STAFF}));
    assert_eq!(crawl(&stand_in, &cache, &ALLOW_LIST).column("thread_id"), json!(["8", "9"]));
}

#[test]
fn a_thread_that_is_answered_oddly_is_named_and_costs_only_itself() {
    let stand_in = busy_forum();
    stand_in.forum().answer_oddly("/t/1.json", Mood::Redirecting);
    stand_in.forum().answer_oddly("/t/8.json", Mood::LoginOnly);
    let posts = crawl(&stand_in, &TempDir::new().unwrap(), &ALLOW_LIST);
    assert!(posts.says("skipped 2: the forum gives no usable answer").says("thread 1").succeeded);
    assert_eq!(posts.column("thread_id"), json!(["9"]));
}

#[test]
fn listing_a_category_later_brings_back_what_was_refused_and_alerts_only_on_what_is_new() {
    let live = Live::with(&[ALLOW_LIST[1]]);
    let opening = live.stand_in.forum().open(1, json!({}));
    let [old, undated, new] =
        [json!("2020-01-01T00:00:00Z"), json!(null), json!(jiff::Timestamp::now())].map(|time| {
            live.stand_in.forum().reply(1, "Take the bus.", json!({"created_at": time}))
        });
    for post in [opening, old, undated, new] {
        assert!(live.post_event("post_created", post).contains("does not list"));
    }
    let live = live.crash_and_restart();
    assert!(live.import(&["--send"]).succeeded);
    assert_eq!(live.alerted_posts(), [new]);
    assert_eq!(live.alerts()[0]["thread_author"], "asker");
    live.site.api.await_answer("/v1/threads/1/summary", |summary| summary["posts"] == 4);
}

#[test]
fn an_import_does_not_undo_what_was_withdrawn_after_it_was_read() {
    let live = Live::start();
    let [deleted, hidden, _, kept] = [1, 2, 3, 4].map(|thread| live.discuss(thread));
    live.stand_in.forum().open(9, json!({}));
    fail_at_thread_9(&mut live.stand_in.forum());
    live.import(&["--send"]).says("stopped at thread 9");

    live.post_event("post_destroyed", deleted);
    let hiding = json!({"hidden": true, "updated_at": jiff::Timestamp::now()});
    live.stand_in.forum().change_post(hidden, hiding);
    live.post_event("post_edited", hidden);
    live.thread_event("topic_destroyed", 3);
    live.stand_in.forum().odd.clear();
    assert!(live.import(&["--send"]).succeeded);

    // A restored post would not alert again, but its thread's summary would count it.
    for thread in [1, 2, 4] {
        live.answer(thread, "The train is faster, but it costs twice as much.");
        live.answer(thread, "The ferry leaves from the old harbour at noon.");
    }
    live.site.api.send(&[json!({"thread_id": 3, "post_id": 303, "body": "Is it open again?"})]);
    assert_eq!(live.alerted_posts(), [103, 104, 203, 204, kept, 403, 404]);
    live.site.api.await_answer("/v1/threads/4/summary", |summary| summary["posts"] == 4);
    for thread in [1, 2] {
        assert_eq!(live.site.api.get(&format!("/v1/threads/{thread}/summary"))["posts"], 3);
    }
}
