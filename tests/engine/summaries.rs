//! Summaries of threads that grow without end, are busy, or lose their posts.

use serde_json::{Value, json};
use threadsift::summary::CANDIDATE_REPLIES;

use crate::rig::Rig;

const QUESTION: &str = "My sourdough loaf comes out dense and flat. How do I get it to rise?";
const ANSWER: &str = "A dense sourdough loaf usually means that the starter is too weak to make \
    it rise. Feed the starter twice a day for a week, and bake only when it doubles in six hours. \
    Keep the dough at about 26 degrees, because a cold kitchen slows the rise to a crawl.";

fn post(thread: &str, number: usize, body: &str) -> Value {
    json!({
        "thread_id": thread, "post_id": number, "original": number == 0,
        "author": format!("member{number}"), "body": body,
    })
}

fn chatter(number: usize) -> &'static str {
    ["lol same here", "haha yes, me too", "this, so much", "ok wow, just wow"][number % 4]
}

fn quoted_posts(summary: &Value) -> Vec<usize> {
    let sentences = summary["sentences"].as_array().unwrap();
    sentences
        .iter()
        .map(|sentence| sentence["post_id"].as_str().unwrap().parse().unwrap())
        .collect()
}

#[test]
fn the_best_of_ten_thousand_replies_is_quoted_from_bounded_candidates() {
    let mut rig = Rig::new(&[]);
    for best in [3, 9_000] {
        rig.reset();
        let body = |number| match number {
            0 => QUESTION,
            _ if number == best => ANSWER,
            _ => chatter(number),
        };
        let posts: Vec<_> = (0..10_000).map(|number| post("t", number, body(number))).collect();
        let most_candidates = 1 + CANDIDATE_REPLIES + 7 + rig.engine.k();
        let mut summary = Value::Null;
        for batch in posts.chunks(1_000) {
            rig.process(batch);
            summary = rig.wait(60).remove(0);
            let held = rig.engine.study(&"t".into(), &rig.store, |_, _, outline| {
                let bytes = (outline.posts.iter())
                    .map(|post| post.text.heap_bytes() + post.sentences.heap_bytes());
                Ok((outline.posts.len(), bytes.sum::<usize>()))
            });
            let (candidates, bytes) = held.unwrap();
            assert!(candidates <= most_candidates && bytes < 8 * 1024, "{candidates}, {bytes}");
        }
        assert_eq!(summary["posts"], 10_000);
        let quoted = quoted_posts(&summary);
        assert!(quoted.contains(&0) && quoted.contains(&best), "{summary}");
    }
}

#[test]
fn a_busy_thread_waits_its_turn() {
    let mut rig = Rig::new(&[]);
    for thread in ["busy", "calm", "quiet"] {
        rig.process(&[post(thread, 0, QUESTION), post(thread, 1, ANSWER), post(thread, 2, "Yes.")]);
    }
    let turn = |number| {
        rig.process(&[post("busy", number, chatter(number))]);
        let records = rig.step(|engine, step| engine.summarise(jiff::Timestamp::MAX, 1, step));
        records[0]["thread_id"].clone()
    };
    assert_eq!((3..7).map(turn).collect::<Vec<_>>(), ["busy", "calm", "quiet", "busy"]);
}

#[test]
fn deleting_every_candidate_shortens_the_summary_to_the_question() {
    let mut rig = Rig::new(&[]);
    let reply = |number| format!("Let batch {number} of the dough rest for {number} more minutes.");
    rig.process(&[post("t", 0, QUESTION)]);
    rig.process(&(1..100).map(|number| post("t", number, &reply(number))).collect::<Vec<_>>());
    let mut summary = rig.wait(60).remove(0);
    let mut deleted = Vec::new();
    while let Some(&number) = quoted_posts(&summary).last().filter(|&&number| number > 0) {
        assert!(!deleted.contains(&number), "{summary}");
        deleted.push(number);
        let records =
            rig.process(&[json!({"type": "delete", "thread_id": "t", "post_id": number})]);
        summary = records.into_iter().find(|record| record["type"] == "summary").unwrap();
    }
    assert!((CANDIDATE_REPLIES..=CANDIDATE_REPLIES + 4 + rig.engine.k()).contains(&deleted.len()));
    assert_eq!(summary["posts"], 100 - deleted.len());
}
