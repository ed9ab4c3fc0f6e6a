//! `import` on Discourse's threads, from a file and from a stand-in for the forum.

use std::fs::{self, File};
use std::time::SystemTime;

use serde_json::json;
use tempfile::TempDir;

use crate::stand_in::{ALLOW_LIST, CHAT, Mood, STAFF, StandIn};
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
    stand_in.forum().blocked = Some("/t/9.json".into());
    let stopped = crawl(&stand_in, &cache, &ALLOW_LIST);
    assert!(!stopped.says("carries on").succeeded && stopped.events.is_empty());

    stand_in.forum().blocked = None;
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
    stand_in.forum().blocked = Some("/t/9.json".into());
    crawl(&stand_in, &cache, &ALLOW_LIST).says("carries on");
    for file in fs::read_dir(cache.path().join("threadsift")).unwrap() {
        File::open(file.unwrap().path()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    stand_in.forum().blocked = None;
    stand_in.forum().change_thread(1, json!({"category_id": STAFF}));
    assert_eq!(crawl(&stand_in, &cache, &ALLOW_LIST).column("thread_id"), json!(["8", "9"]));
}
