//! What each kind of event does, as scripts.
//!
//! A line is `event => records`. An event is its type, its post id if it has one, and fields as
//! `name=value`; `wait` lets a summary interval pass, and `forget` the retention.
//! Every reply alerts, and its text is named
//! by the `text` field.

use std::sync::{LazyLock, Mutex, PoisonError};

use serde_json::{Value, json};

use crate::rig::Rig;

static RIG: LazyLock<Mutex<Rig>> = LazyLock::new(|| {
    Mutex::new(Rig::new(&[
        "alerts.threshold=0",
        "summary.min_posts=2",
        "summary.min_words=250",
        "window.k=2",
    ]))
});

fn event(script: &str) -> Value {
    let mut words = script.split_whitespace();
    let mut event = json!({"type": words.next(), "thread_id": "t", "text": "plain"});
    for word in words {
        let (name, value) = word.split_once('=').unwrap_or(("post_id", word));
        event[name] = serde_json::from_str(value).unwrap_or(json!(value));
    }
    let (text, id) = (event["text"].as_str().unwrap(), event["post_id"].to_string());
    event["body"] = json!(format!("Mechanics{} prefer {text} oil.", id.trim_matches('"')));
    event
}

/// `kind:post`, and the fields that `expected` asks for.
fn describe(record: &Value, expected: &str) -> String {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let mut words = vec![text(&record["type"])];
    words.extend(record.get("post_id").map(text));
    for (name, _) in expected.split_whitespace().filter_map(|word| word.split_once('=')) {
        let value = match name {
            "text" => text(&record["excerpt"]).split(' ').nth(2).unwrap().to_owned(),
            _ => text(&record[name]),
        };
        words.push(format!("{name}={value}"));
    }
    words.join(" ")
}

#[track_caller]
fn check(script: &str) {
    let mut rig = RIG.lock().unwrap_or_else(PoisonError::into_inner);
    rig.reset();
    for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (input, expected) = line.split_once("=>").unwrap_or((line, ""));
        let mut records = match input.trim() {
            "wait" => rig.wait(60),
            "forget" => rig.step(|engine, step| engine.forget(&"t".into(), step)),
            input => rig.process(&[event(input)]),
        };
        records.retain(|record| record["type"] != "score");
        let expected: Vec<_> =
            expected.split(',').map(str::trim).filter(|record| !record.is_empty()).collect();
        let wanted = expected.iter().copied().chain(std::iter::repeat(""));
        let found: Vec<_> =
            records.iter().zip(wanted).map(|(record, wanted)| describe(record, wanted)).collect();
        assert_eq!(found, expected, "{line}");
    }
}

#[test]
fn replies_alert_and_changed_threads_are_summarised_once() {
    check(
        "
        post t title=Chain topic=bikes author=op
        wait
        post 1 author=a => alert 1 title=Chain topic=bikes author=a thread_author=op
        wait => summary posts=2 version=1
        wait
        post 1 text=different
        edit 1
        wait
        post 2 => alert 2
        wait => summary posts=3 version=2
    ",
    );
}

#[test]
fn the_opening_post_may_be_guessed_stated_late_or_absent() {
    check("post 1 title=Guess \n post 2 title=Other => alert 2 title=Guess");
    check("post 1 title=Reply parent_id=0 => alert 1");
    check("post t original=false => alert t");
    check(
        "
        post 1 => alert 1 title=null
        post 0 original=true title=Late author=op
        post 2 => alert 2 title=Late thread_author=op
    ",
    );
    check(
        "
        post 1 title=Guess author=a
        post 0 original=true title=Stated author=op => alert 1 title=Stated thread_author=op
        post 2 original=true => alert 2
    ",
    );
}

#[test]
fn an_edit_updates_the_alert_and_the_summary_at_once() {
    check(
        "
        post t
        post 1 author=a => alert 1 text=plain
        wait => summary
        edit 1 text=new updated_at=20 => alert_updated 1 text=new author=a, summary version=2
        edit 1 text=older updated_at=10
        delete 1 updated_at=10
        edit t title=Renamed => alert_updated 1 title=Renamed, summary title=Renamed
    ",
    );
}

#[test]
fn an_edit_that_overtakes_its_post_wins() {
    check("edit 1 text=new => alert 1 text=new \n post 1 text=old");
}

#[test]
fn only_restore_undoes_a_delete_and_it_does_not_alert_again() {
    check(
        "
        post t
        post 1 => alert 1
        wait => summary
        delete 1 => retraction 1 reason=deleted, summary_removed
        delete 1
        post 1
        edit 1 visibility=public
        wait
        restore 1
        wait => summary posts=2 version=3
        edit 1 text=new => summary
        delete 1 => summary_removed
    ",
    );
}

#[test]
fn a_delete_that_overtakes_its_post_wins() {
    check("delete 1 \n post 1 \n restore 1 => alert 1");
    check("delete t \n post t title=Kept \n post 1 => alert 1 title=Kept \n wait");
}

#[test]
fn a_change_from_the_far_future_does_not_block_a_delete() {
    check("edit 1 updated_at=2999-01-01 => alert 1 \n delete 1 updated_at=5 => retraction 1");
}

#[test]
fn deleting_the_opening_post_keeps_the_title_and_the_replies() {
    check(
        "
        post t title=Kept
        post 1 => alert 1
        delete t
        post 2 => alert 2 title=Kept
        wait => summary posts=2 title=Kept
    ",
    );
}

#[test]
fn a_private_post_returns_only_when_it_is_said_to_be_public() {
    check(
        "
        post 1 => alert 1
        post 1 visibility=staff => retraction 1 reason=private
        post 2 visibility=staff
        edit 2
        edit 2 visibility=public => alert 2
        post 2 visibility=staff
    ",
    );
}

#[test]
fn a_move_updates_every_alert() {
    check(
        "
        post 1 topic=old => alert 1
        post 2 topic=ignored => alert 2 topic=old
        thread topic=new updated_at=20 => alert_updated 1 topic=new, alert_updated 2 topic=new
        thread topic=new
        thread topic=older updated_at=10
        post t topic=old title=Late
        post 3 => alert 3 topic=new title=Late
    ",
    );
}

#[test]
fn an_old_edit_of_the_opening_post_does_not_undo_a_move() {
    check(
        "
        post t topic=old
        thread topic=new updated_at=20
        edit t topic=old updated_at=10
        post 1 => alert 1 topic=new
    ",
    );
}

#[test]
fn nothing_stops_a_private_opening_post_from_closing_its_thread() {
    check(
        "
        post 1 => alert 1
        thread updated_at=20
        edit t visibility=staff updated_at=10 => retraction 1
    ",
    );
    check(
        "
        post 1 => alert 1
        post 2 => alert 2
        edit 1 original=true visibility=staff => retraction 1, retraction 2
    ",
    );
    check(
        "
        post 0 title=Guess
        post 1 => alert 1
        forget
        post 2 title=Reply => alert 2
        edit 0 visibility=staff => retraction 1, retraction 2
    ",
    );
}

#[test]
fn a_bad_optional_field_does_not_stop_a_withdrawal() {
    for withdrawal in [
        "delete 1",
        "delete_thread",
        "edit 1 visibility=staff title={} original=maybe parent_id=[]",
    ] {
        check(&format!("post 1 => alert 1 \n {withdrawal} updated_at=02/01/2027 => retraction 1"));
    }
}

#[test]
fn a_closed_thread_keeps_nothing_until_it_is_reopened_and_restored() {
    for (close, reason) in
        [("delete_thread", "thread_deleted"), ("thread visibility=staff", "thread_private")]
    {
        check(&format!(
            "
            post t title=Gone
            post 1 => alert 1
            wait => summary
            {close} => retraction 1 reason={reason}, summary_removed
            post 2
            restore 1
            thread title=Hidden
            thread visibility=public
            post t title=Gone
            post 2
            post 3 => alert 3 title=null
            wait
            restore 1
            restore 2 => alert 2
            wait => summary posts=3
        "
        ));
    }
}

#[test]
fn a_private_opening_post_closes_its_thread_even_when_it_comes_late() {
    check(
        "
        post 1 => alert 1
        post t visibility=staff => retraction 1 reason=thread_private
        post 2
        thread visibility=public
        post t visibility=staff
        post 3 => alert 3
    ",
    );
}
