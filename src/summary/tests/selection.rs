//! The rules of selection, on scores that the tests dictate.

use serde_json::{Value, json};

use super::{Posts, files, load};
use crate::summary::select::{Scores, Selection};
use crate::summary::sentences;

/// The summary when earlier sentences are more salient, and the last reply is the answer.
fn choose(selection: Value, bodies: &[&str], budget: usize) -> Vec<String> {
    let posts = Posts::new(bodies);
    let outline = posts.outline(budget);
    let rows = sentences::rows(&mut load(&files()).unwrap().encoder, &outline.posts).unwrap();
    let scores = Scores {
        salience: (0..rows.len()).map(|index| index as f32 * -0.01).collect(),
        answer: rows.iter().map(|row| 10.0 * row.post as f32).collect(),
    };
    let selection: Selection = serde_json::from_value(selection).unwrap();
    let chosen = selection.choose(&outline, &rows, &scores).into_iter().map(|index| rows[index]);
    chosen.map(|row| outline.posts[row.post].text.prose()[row.sentence.span()].into()).collect()
}

fn built_in() -> Value {
    serde_json::from_slice::<Value>(&files().manifest).unwrap()["selection"].take()
}

#[test]
fn the_published_rule_takes_a_sentence_only_if_half_of_its_bigrams_are_new() {
    let posts =
        ["Take the night bus north.", "Take the night bus south.", "Take the night train home."];
    assert_eq!(choose(json!({"new_bigrams": 0.5}), &posts, 99), [posts[0], posts[2]]);
    assert_eq!(choose(json!({"new_bigrams": 0.0}), &posts, 99), posts);
    assert_eq!(choose(json!({"new_bigrams": 0.0}), &posts, 14), posts[..2]);
}

#[test]
fn the_question_and_the_answer_come_before_more_salient_sentences() {
    let posts = [
        "We leave in early June. Which pass should we buy?",
        "June is a fine month.",
        "Buy the regional day pass.",
    ];
    assert_eq!(choose(built_in(), &posts, 10), ["Which pass should we buy?", posts[2]]);
}

#[test]
fn the_opening_post_leaves_room_for_replies() {
    let opening = "We leave in early June. Our budget is very small. Nobody here can drive cars.";
    let posts = [
        opening,
        "Hostels fill up quite fast.",
        "Trains run every single hour.",
        "Buy the regional day pass.",
    ];
    assert_eq!(choose(built_in(), &posts, 20).iter().filter(|s| opening.contains(*s)).count(), 2);
}

#[test]
fn a_fragment_is_quoted_only_when_it_is_the_whole_answer() {
    let posts = ["How do I copy a folder?", "Try something like this:", "Me too.", "Use rsync."];
    assert_eq!(choose(built_in(), &posts, 60), [posts[0], posts[3]]);
}

#[test]
fn a_sentence_that_refers_back_yields_to_one_that_stands_alone() {
    let posts = [
        "Why is my bread flat?",
        "Hmm, yeast. That dies in hot water. Use lukewarm water next time.",
    ];
    assert_eq!(choose(built_in(), &posts, 10), [posts[0], "Use lukewarm water next time."]);
}
