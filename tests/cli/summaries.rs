//! `eval` and `dataset` on the summariser's kinds of input.

use safetensors::SafeTensors;
use serde_json::{Value, json};

use crate::support::{fail, file_of, set, succeed, threadsift, to_lines};

const QUESTION: &str = "Which road should we take to the coast?";
const ANSWER: &str = "The northern road is quicker in summer.";

fn summarised_thread() -> Value {
    let posts = json!([{"body": QUESTION}, {"body": "Thanks!"}, {"body": ANSWER}]);
    json!({"title": "To the coast", "posts": posts, "summaries": [QUESTION, "Fly."]})
}

fn eval(lines: &[Value], arguments: &[&str]) -> Value {
    let file = file_of(to_lines(lines));
    let report = succeed(threadsift().args(["eval", "--json"]).args(arguments).arg(file.path()));
    serde_json::from_str(&report).unwrap()
}

#[test]
fn eval_gives_the_mean_rouge_over_references() {
    let report = eval(&[summarised_thread()], &set(&["summary.ratio=1"]));
    // Both sentences are quoted: 8 of their 15 words match one reference, and none the other.
    assert!((report["rouge_1"]["mean"].as_f64().unwrap() - 8.0 / 23.0).abs() < 1e-9, "{report}");
    assert_eq!(report["length"], json!({"threads": 1, "mean": 15.0 / 16.0}));
}

#[test]
fn eval_counts_the_summaries_that_quote_the_best_reply() {
    let thread = |id: &str, votes: [u32; 5], accepted: Option<usize>| {
        let bodies = [QUESTION, ANSWER, "Thanks!", "Cheers!", "Good luck!"];
        let post = |n: usize| {
            json!({
                "thread_id": id, "post_id": n, "original": n == 0, "body": bodies[n],
                "votes": votes[n], "accepted": accepted == Some(n),
            })
        };
        (0..5).map(post).collect::<Vec<_>>()
    };
    let history = [
        thread("quoted", [9, 5, 1, 0, 0], None),
        thread("accepted wins", [0, 1, 7, 0, 0], Some(1)),
        thread("missed", [0, 1, 7, 0, 0], None),
        thread("missed too", [0, 7, 1, 0, 0], Some(3)),
        thread("tied", [0, 2, 2, 0, 0], None),
        thread("too short", [0, 5, 1, 0, 0], None)[..4].to_vec(),
    ];
    let quoted = &eval(&history.concat(), &["--summaries"])["quotes_best_reply"];
    assert_eq!(quoted["threads"], 4);
    assert!((quoted["mean"].as_f64().unwrap() - 0.5).abs() < 1e-9, "{quoted}");
}

#[test]
fn dataset_writes_a_row_for_each_quotable_sentence() {
    let (input, output) = (file_of(to_lines(&[summarised_thread()])), file_of(""));
    succeed(threadsift().arg("dataset").arg(input.path()).arg("--output").arg(output.path()));
    let bytes = std::fs::read(output.path()).unwrap();
    let tensors = SafeTensors::deserialize(&bytes).unwrap();
    let thread: Value = serde_json::from_slice(tensors.tensor("threads").unwrap().data()).unwrap();
    assert_eq!((&thread["texts"], &thread["posts"]), (&json!([QUESTION, ANSWER]), &json!([0, 2])));
    assert_eq!(tensors.tensor("features").unwrap().shape()[0], 2);
    assert_eq!(tensors.tensor("tokens").unwrap().shape(), [17]);
}

#[test]
fn a_line_of_another_shape_is_named() {
    let file = file_of(to_lines(&[summarised_thread(), json!({"post_id": 1})]));
    let message = fail(threadsift().arg("eval").arg(file.path()));
    assert!(message.contains("line 2 is not a thread with `posts` and `summaries`"), "{message}");
}
