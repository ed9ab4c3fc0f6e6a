use std::fs;

use serde_json::{Value, json};

use crate::samples;
use crate::support::{fail, from_lines, replay, threadsift};

const FIGURES: [&str; 3] = ["score", "relevance", "novelty"];
const EVERY_REPLY: [&str; 2] = ["alerts.threshold=0", "summary.enabled=false"];

const QUESTION: &str = "My bicycle chain slips when I pedal hard uphill. How do I fix the gears?";
const ANSWER: &str = "A chain that slips under load is usually worn, and has worn the cassette with \
    it. Measure it with a chain checker, and replace both if it has stretched. If it is fine, turn \
    the barrel adjuster on the derailleur until each gear sits quietly.";
const OTHER_ANSWER: &str = "Check whether the hanger behind the rear wheel is bent, since a knock \
    there makes a bicycle jump between gears on a climb. Any bike shop can straighten it.";
const OFF_TOPIC: &str = "Soak the beans overnight, then simmer them with an onion and a bay leaf \
    for two hours. Add the salt and the tomatoes only at the end, because acid keeps the skins \
    tough. The stew tastes even better on the next day.";

/// A figure for the last post of each thread. Posts come ten minutes apart.
fn last_posts<const N: usize>(figure: &str, threads: [&[&str]; N]) -> [f64; N] {
    let mut events = Vec::new();
    for (thread, posts) in threads.iter().enumerate() {
        events.extend(posts.iter().enumerate().map(|(n, body)| {
            json!({
                "thread_id": thread, "post_id": n, "original": n == 0, "body": body,
                "author": format!("member{n}"), "created_at": 1_700_000_000 + 600 * n,
            })
        }));
    }
    let alerts = replay(&events, &EVERY_REPLY);
    std::array::from_fn(|thread| {
        let id = json!(thread.to_string());
        alerts.iter().rfind(|alert| alert["thread_id"] == id).unwrap()[figure].as_f64().unwrap()
    })
}

/// `docs/training.md` has the command that writes the fixture.
#[test]
fn verdicts_equal_the_trainers() {
    let expected = from_lines(include_str!("trainer-verdicts.jsonl"));
    let alerts = replay(&samples(), &EVERY_REPLY);
    assert_eq!(alerts.len(), expected.len());
    for (alert, expected) in alerts.iter().zip(&expected) {
        for figure in FIGURES {
            let gap = alert[figure].as_f64().unwrap() - expected[figure].as_f64().unwrap();
            assert!(gap.abs() <= 1e-4, "{figure} of {} is off by {gap}", alert["post_id"]);
        }
    }
}

#[test]
fn the_samples_alert_on_answers_and_not_on_filler_or_copies() {
    let alerts = replay(&samples(), &["summary.enabled=false"]);
    let alerted = |id: &str| alerts.iter().any(|alert| alert["post_id"] == id);
    for answer in ["1.3", "2.3", "3.2"] {
        assert!(alerted(answer), "{answer} is an answer");
    }
    for filler_or_copy in ["1.2", "1.4", "1.6", "2.2", "2.6", "3.5", "3.6"] {
        assert!(!alerted(filler_or_copy), "{filler_or_copy} adds nothing");
    }
}

#[test]
fn the_text_decides_when_author_and_time_are_the_same() {
    let threads = [ANSWER, OTHER_ANSWER, "Thanks, following!", OFF_TOPIC]
        .map(|text| [QUESTION, OTHER_ANSWER, text]);
    let [answer, shams @ ..] = last_posts("score", threads.each_ref().map(|posts| &posts[..]));
    assert!(shams.iter().all(|&sham| sham < answer * 0.7), "{answer} against {shams:?}");
}

#[test]
fn a_copy_scores_too_little_for_even_a_low_threshold() {
    let [copy] = last_posts("score", [&[QUESTION, ANSWER, ANSWER]]);
    assert!(copy < 0.05, "{copy}");
}

#[test]
fn relevance_rises_with_the_bearing_on_the_opening_post() {
    let half_on_topic = format!("{OFF_TOPIC} Also oil the chain of your bicycle.");
    let [off, half, on, at_home] = last_posts(
        "relevance",
        [
            &[QUESTION, OFF_TOPIC],
            &[QUESTION, &half_on_topic],
            &[QUESTION, ANSWER],
            &["How long do I cook dried beans for a stew?", OFF_TOPIC],
        ],
    );
    assert!(off < half && half < on && off + 0.2 < on.min(at_home), "{off} {half} {on} {at_home}");
}

#[test]
fn novelty_falls_as_more_was_said_before() {
    let threads =
        [ANSWER, &ANSWER[..ANSWER.len() / 2], OTHER_ANSWER].map(|said| [QUESTION, said, ANSWER]);
    let [all, half, none] = last_posts("novelty", threads.each_ref().map(|posts| &posts[..]));
    assert!(all < half && half < none && all + 0.5 < none, "{all} {half} {none}");
}

#[test]
fn any_text_gets_figures_from_0_to_1() {
    let (long_word, many_words) = ("a".repeat(50_000), "no? ".repeat(50_000));
    let bodies =
        ["", "🚲🚲", "自転車のチェーンが滑ります", "[PAD]", "> quote", &long_word, &many_words];
    let times = [json!(null), json!("1971-01-01T00:00:00Z"), json!("2025-01-01T00:00:00Z")];
    let posts = bodies.iter().cycle().zip(times.iter().cycle()).take(21).enumerate();
    let events = posts.map(|(n, (body, time))| {
        json!({"post_id": n, "thread_id": "no opening post", "body": body, "created_at": time})
    });
    let alerts = replay(&events.collect::<Vec<_>>(), &EVERY_REPLY);
    assert_eq!(alerts.len(), 21);
    for (alert, figure) in alerts.iter().flat_map(|alert| FIGURES.map(|figure| (alert, figure))) {
        assert!((0.0..=1.0).contains(&alert[figure].as_f64().unwrap()), "{alert}");
    }
}

#[test]
fn a_score_depends_on_neither_padding_nor_other_threads() {
    let scores = |events: &[Value], k: &str| -> Vec<f64> {
        let alerts = replay(events, &[EVERY_REPLY[0], EVERY_REPLY[1], k]);
        let of_thread = alerts.iter().filter(|alert| alert["thread_id"] == "2.1");
        of_thread.map(|alert| alert["score"].as_f64().unwrap()).collect()
    };
    let alone: Vec<_> = samples().into_iter().filter(|post| post["thread_id"] == "2.1").collect();
    let (together, alone) = (scores(&samples(), "window.k=6"), scores(&alone, "window.k=200"));
    assert_eq!((together.len(), alone.len()), (5, 5));
    assert!(
        together.iter().zip(&alone).all(|(a, b)| (a - b).abs() < 1e-5),
        "{together:?} {alone:?}"
    );
}

#[test]
fn a_manifest_that_does_not_fit_stops_the_start() {
    let built_in = concat!(env!("CARGO_MANIFEST_DIR"), "/models/helpfulness");
    let directory = tempfile::tempdir().unwrap();
    for file in fs::read_dir(built_in).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), directory.path().join(file.file_name())).unwrap();
    }
    let path = directory.path().join("manifest.json");
    let manifest: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    for (key, value, advice) in [
        ("features", json!(["karma"]), "the feature `karma`, which this version lacks"),
        ("features", json!(["words"]), "fails on a trial reply"),
        ("threshold", json!(7), "`threshold` in manifest.json"),
        ("k", json!(0), "`k` in manifest.json"),
    ] {
        let mut changed = manifest.clone();
        changed[key] = value;
        fs::write(&path, changed.to_string()).unwrap();
        let setting = format!("model.helpfulness={}", directory.path().display());
        let message = fail(threadsift().args(["check", "--set", &setting]));
        assert!(message.contains(advice), "{message}");
    }
}
