//! What the forum hides without an event must not reach a subscriber.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use crate::live::Live;
use crate::stand_in::{ALLOW_LIST, CHAT, Forum, Mood, STAFF};
use crate::support::receiver::Receiver;

/// Sends a reply that is public as it is sent, after `hide` has acted on the forum.
fn post_then(live: &Live, thread: u64, hide: impl FnOnce(&mut Forum, u64)) {
    let mut forum = live.stand_in.forum();
    let reply =
        forum.reply(thread, "The SECRET is to take the ferry from the old harbour.", json!({}));
    let payload = forum.post_payload(reply);
    hide(&mut forum, reply);
    drop(forum);
    assert_eq!(live.hook("post_created", &payload), "200 accepted");
}

#[test]
fn a_post_that_was_hidden_moved_or_locked_away_is_withdrawn_and_not_sent() {
    let live = Live::start();
    let first_replies = [1, 2, 3, 4, 5, 6].map(|thread| live.discuss(thread));
    assert_eq!(live.alerted_posts(), first_replies);
    let inbox = live.subscribe("reader", json!({"topic": "travel"}));

    post_then(&live, 1, |forum, post| forum.change_post(post, json!({"hidden": true})));
    post_then(&live, 2, |forum, post| forum.change_post(post, json!({"topic_id": 1})));
    post_then(&live, 3, |forum, post| {
        forum.change_post(post, json!({"deleted_at": "2024-01-01T00:00:00Z"}))
    });
    post_then(&live, 4, |forum, _| forum.change_thread(4, json!({"category_id": STAFF})));
    post_then(&live, 5, |forum, _| forum.change_thread(5, json!({"category_id": CHAT})));
    post_then(&live, 6, |forum, _| forum.change_thread(6, json!({"visible": false})));
    let public = live.answer(1, "Or walk.");

    assert_eq!(inbox.await_accepted(1)[0]["excerpt"], "Or walk.");
    assert_eq!(
        live.alerted_posts(),
        [first_replies[0], public, first_replies[1], first_replies[2]]
    );
}

#[test]
fn a_summary_is_made_again_without_a_hidden_post() {
    let live = Live::start();
    live.discuss(1);
    let inbox =
        live.subscribe("reader", json!({"thread_id": "1", "alerts": false, "summaries": true}));
    post_then(&live, 1, |forum, post| forum.change_post(post, json!({"hidden": true})));
    live.site.daemon.await_log("withdrawn: a hidden post");
    live.answer(1, "The train is faster, but it costs twice as much.");
    let summary = inbox.await_accepted(1).remove(0);
    assert!(summary["type"] == "summary" && !summary.to_string().contains("SECRET"), "{summary}");
}

#[test]
fn notifications_wait_while_the_forum_does_not_answer_for_itself() {
    std::thread::scope(|scope| {
        for mood in [Mood::Down, Mood::BehindBotFilter] {
            scope.spawn(move || {
                let live = Live::start();
                let inbox = live.subscribe("reader", json!({"thread_id": "1"}));
                let opening = live.stand_in.forum().open(1, json!({}));
                live.post_event("post_created", opening);
                live.stand_in.forum().mood = mood;
                live.answer(1, "Take the night bus.");
                live.site.daemon.await_log("all notifications wait");
                assert!(inbox.requests().is_empty());
                live.stand_in.forum().mood = Mood::Open;
                assert_eq!(inbox.await_accepted(1)[0]["post_id"], "102");
            });
        }
    });
}

#[test]
fn followers_share_the_forums_answer() {
    const FOLLOWERS: usize = 30;
    let live = Live::start();
    let follow = |reader| live.subscribe(&format!("reader{reader}"), json!({"thread_id": "1"}));
    let inboxes: Vec<_> = (0..FOLLOWERS).map(follow).collect();
    let reply = live.discuss(1);
    inboxes.iter().for_each(|inbox| drop(inbox.await_accepted(1)));
    assert!((1..FOLLOWERS / 2).contains(&live.stand_in.asked(&format!("/posts/{reply}.json"))));
}

#[test]
fn a_post_that_is_hidden_later_leaves_the_page_though_nobody_follows_it() {
    let live = Live::with(&[ALLOW_LIST[0], "discourse.recheck=1s"]);
    let (hidden, kept) = (live.discuss(1), live.discuss(2));
    assert_eq!(live.alerted_posts(), [hidden, kept]);
    live.stand_in.forum().change_post(hidden, json!({"hidden": true}));
    live.site.daemon.await_log("withdrawn: a hidden post");
    assert_eq!(live.alerted_posts(), [kept]);
}

#[test]
fn a_thread_that_is_answered_oddly_holds_up_only_its_own_notifications() {
    let live = Live::start();
    let inbox = live.subscribe("reader", json!({"topic": "travel"}));
    for (thread, mood) in [(1, Mood::Redirecting), (2, Mood::Down), (3, Mood::BehindBotFilter)] {
        let opening = live.stand_in.forum().open(thread, json!({}));
        live.post_event("post_created", opening);
        live.stand_in.forum().answer_oddly(&format!("/t/{thread}.json"), mood);
        live.answer(thread, "Take the night bus.");
    }
    live.discuss(4);
    assert_eq!(inbox.await_accepted(1)[0]["post_id"], "402");
    let log = live.site.daemon.log();
    assert!(
        log.lines().any(|line| line.contains("redirects") && line.contains("thread=\"1\"")),
        "{log}"
    );
    live.stand_in.forum().odd.clear();
    assert_eq!(inbox.await_accepted(4).len(), 4);
}

#[test]
fn the_patrol_goes_on_past_a_thread_that_is_answered_oddly() {
    let live = Live::with(&[ALLOW_LIST[0], "discourse.recheck=1s"]);
    let (odd, hidden) = (live.discuss(1), live.discuss(2));
    live.stand_in.forum().answer_oddly("/t/1.json", Mood::Redirecting);
    live.site.daemon.await_log("only its notifications wait");
    live.stand_in.forum().change_post(hidden, json!({"hidden": true}));
    live.site.daemon.await_log("withdrawn: a hidden post");
    assert_eq!(live.alerted_posts(), [odd]);
}

#[test]
fn a_thread_that_the_patrol_closed_reopens_with_its_next_public_reply() {
    let live = Live::with(&[ALLOW_LIST[0], "discourse.recheck=1s"]);
    live.discuss(1);
    live.stand_in.forum().change_thread(1, json!({"visible": false}));
    live.site.daemon.await_log("withdrawn: an unlisted thread");
    assert!(live.alerts().is_empty());
    live.stand_in.forum().change_thread(1, json!({"visible": true}));
    // The patrol's own answer stands for three seconds.
    std::thread::sleep(Duration::from_secs(3));
    let later = live.answer(1, "It is listed again.");
    assert_eq!(live.alerted_posts(), [later]);
}

#[test]
fn digests_share_their_answers_and_keep_them_through_a_failure() {
    let live = Live::start();
    let due = Timestamp::now() + Duration::from_secs(6);
    let inboxes = ["ann", "bob"].map(|reader| {
        let inbox = Receiver::accepting();
        let subscriber = json!({
            "channels": [{"kind": "ntfy", "url": inbox.url}],
            "follows": [{"topic": "travel", "pace": "daily"}],
            "digest_at": due.strftime("%H:%M:%S").to_string(),
        });
        live.site.api.put(reader, &subscriber);
        inbox
    });
    let (first, second) = (live.discuss(1), live.discuss(2));
    for path in [&format!("/posts/{second}.json"), "/site.json"] {
        live.stand_in.forum().answer_oddly(path, Mood::Down);
    }
    live.site.daemon.await_log("all notifications wait");
    live.stand_in.forum().odd.clear();
    for inbox in inboxes {
        assert!(inbox.await_accepted(1)[0].to_string().contains("2 helpful replies"));
    }
    assert_eq!(live.stand_in.asked(&format!("/posts/{first}.json")), 1);
}
