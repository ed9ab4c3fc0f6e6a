//! From an alert to a person: subscriptions, delivery, every channel, the API and the page.

#[path = "../support/mod.rs"]
mod support;

mod browser;
mod rig;
mod tools;

mod access;
mod api;
mod chat;
mod commands;
mod delivery;
mod mail;
mod page;
mod rules;

use serde_json::{Value, json};

use support::standalone::{reply, with};

fn column(records: &[Value], field: &str) -> Value {
    records.iter().map(|record| record[field].clone()).collect()
}

fn delete(id: &str) -> Value {
    json!({"type": "delete", "thread_id": "t", "post_id": id})
}

fn edit(id: &str, body: &str) -> Value {
    with(reply(id, body), json!({"type": "edit"}))
}

/// A thread long enough for a summary, whose three replies each say `marker`.
fn thread(marker: &str) -> Vec<Value> {
    let question = "Which train should I take from the airport to the old town?";
    let opening =
        with(reply("t", question), json!({"original": true, "title": "Trains", "author": "asker"}));
    let advice = |(id, text): (&str, &str)| reply(id, &text.replace("{}", marker));
    let replies = [
        ("1", "Take the {} express, which leaves the airport every twenty minutes."),
        ("2", "Buy a {} ticket at the machine, because the conductor charges double."),
        ("3", "At night only the {} bus runs, and it stops beside the old town hall."),
    ];
    [opening].into_iter().chain(replies.map(advice)).collect()
}
