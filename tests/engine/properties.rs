//! What must hold for any input. The cases are seeded, so every run tries the same ones.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use threadsift::event::{Arrival, Event};

use crate::rig::Rig;
use crate::support::Outcome;
use crate::support::forum::{Forum, THRESHOLDS};

#[track_caller]
fn for_all<S: Strategy>(cases: u32, rig: Rig, strategy: S, check: impl Fn(&mut Rig, S::Value)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    };
    let rig = RefCell::new(rig);
    let result = TestRunner::new(config).run(&strategy, |value| {
        rig.borrow_mut().reset();
        check(&mut rig.borrow_mut(), value);
        Ok(())
    });
    result.unwrap();
}

fn to_the_end(rig: &mut Rig, events: &[Value]) -> Vec<Value> {
    [rig.process(events), rig.wait(60)].concat()
}

#[test]
fn batching_restarts_and_summary_times_change_nothing() {
    let pauses = prop::collection::vec((1..40_usize, any::<bool>(), 0..50_i64), 20);
    for_all(16, Rig::new(&THRESHOLDS), (any::<u64>(), pauses), |rig, (seed, pauses)| {
        let events: Vec<_> = Forum::new(seed).take(400).collect();
        let expected = Outcome::of(to_the_end(rig, &events));
        rig.reset();
        let (mut rest, mut records) = (&events[..], Vec::new());
        for (size, restart, seconds) in pauses {
            records.extend(rig.process(rest.split_off(..size.min(rest.len())).unwrap()));
            if restart {
                rig.restart();
            }
            records.extend(rig.wait(seconds));
        }
        records.extend(to_the_end(rig, rest));
        assert_eq!(Outcome::of(records).difference(&expected), None);
    });
}

#[test]
fn sending_everything_twice_scores_and_alerts_nothing_twice() {
    for_all(8, Rig::new(&THRESHOLDS), any::<u64>(), |rig, seed| {
        let events: Vec<_> = Forum::new(seed).take(300).collect();
        let records = [rig.process(&events), rig.process(&events)].concat();
        let mut seen = BTreeSet::new();
        for record in
            records.iter().filter(|record| record["type"] == "score" || record["type"] == "alert")
        {
            let key = ["type", "thread_id", "post_id"].map(|field| record[field].to_string());
            assert!(seen.insert(key), "{record}");
        }
        assert!(seen.len() > 50);
    });
}

#[test]
fn a_deleted_post_is_in_no_later_record_and_no_current_entry() {
    for_all(
        8,
        Rig::new(&["alerts.threshold=0", "summary.min_words=250"]),
        any::<u64>(),
        |rig, seed| {
            let mut events: Vec<_> = Forum::new(seed).take(300).collect();
            let mut deletes = Vec::new();
            for event in events
                .iter_mut()
                .filter(|event| event["post_id"].as_str().unwrap().ends_with(['0', '3']))
            {
                event["body"] =
                    json!("The best way to mend it is to use the MARKER tool twice a year.");
                deletes.push(json!({"type": "delete", "thread_id": event["thread_id"], "post_id": event["post_id"]}));
            }
            let before = to_the_end(rig, &events);
            assert!(format!("{:?}", Outcome::of(before.clone()).summaries).contains("MARKER"));
            rig.restart();

            let after = rig.process(&deletes);
            assert!(!format!("{after:?}").contains("MARKER"));
            assert!(
                !format!("{:?}", Outcome::of([before, after].concat()).summaries)
                    .contains("MARKER")
            );
            let current: BTreeMap<_, _> =
                rig.changelog.iter().map(|e| ((&e.thread_id, &e.post_id), &e.value)).collect();
            assert!(
                current.values().all(|value| !String::from_utf8_lossy(value).contains("MARKER"))
            );
        },
    );
}

/// Scores `body` as a reply in every format, and summarises the thread.
fn score_in_every_format(rig: &mut Rig, body: &str) {
    let post =
        |id: &str, format| json!({"thread_id": "t", "post_id": id, "body": body, "format": format});
    let mut posts =
        [post("t", "text"), post("1", "text"), post("2", "markdown"), post("3", "html")];
    posts[0]["title"] = json!(body);
    let records = to_the_end(rig, &posts);
    let scores = records.iter().filter(|record| record["type"] == "score");
    assert_eq!(
        scores
            .filter(|record| record["score"].as_f64().is_some_and(|s| (0.0..=1.0).contains(&s)))
            .count(),
        3
    );
}

#[test]
fn any_text_gets_a_score() {
    let piece = prop_oneof![
        "\\PC{0,8}",
        any::<char>().prop_map(String::from),
        "[ \n\t.>*`|#_\\[\\]()&<\u{301}\u{200d}\u{fe0f}İßǅ]{1,4}",
        "</?(p|a href=http://a.b|code|pre|br|blockquote|script|img|li|s)>",
        "\\[/?quote\\]|&#x?[0-9]{1,7};|https?://[a-z.]{1,9}|\\[(PAD|UNK|CLS)\\]| It is a word\\. ",
    ];
    let bodies = prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat());
    for_all(400, Rig::new(&["alerts.threshold=0"]), bodies, |rig, body| {
        score_in_every_format(rig, &body)
    });
}

#[test]
fn empty_foreign_and_huge_posts_get_a_score() {
    let mut rig = Rig::new(&["alerts.threshold=0"]);
    let huge = [
        "Many words. ".repeat(12_500),
        "x".repeat(150_000),
        "字".repeat(150_000),
        "http://a.b ".repeat(9000),
    ];
    for body in ["", " ", "👍🏽🎉", "夜行バスは半額です。", "الحافلة الليلية أرخص."]
        .into_iter()
        .chain(huge.iter().map(String::as_str))
    {
        rig.reset();
        score_in_every_format(&mut rig, body);
    }
}

#[test]
fn damaged_bytes_are_an_event_or_a_rejection() {
    let damage = prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4);
    for_all(1000, Rig::new(&[]), (any::<u64>(), damage), |rig, (seed, damage)| {
        let mut bytes = Forum::new(seed).nth(3).unwrap().to_string().into_bytes();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        match Event::parse(&bytes, Arrival { now: Timestamp::now(), recorded_at: None }) {
            Ok(event) => drop(rig.step(|engine, step| engine.process(vec![event], step))),
            Err(rejection) => assert!(!rejection.to_string().contains("minutes"), "{rejection}"),
        }
    });
}
