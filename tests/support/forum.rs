//! A made-up forum whose members post, edit, delete and hide at random.

use fastrand::Rng;
use serde_json::{Value, json};

/// Every reply in the topic `loud` alerts and no other does, whatever the model makes of the text.
pub const THRESHOLDS: [&str; 2] = ["alerts.threshold=1", "alerts.thresholds.loud=0"];

const START: usize = 1_700_000_000;
const BUSY_THREADS: usize = 12;

pub struct Forum {
    rng: Rng,
    /// The number of posts in each thread.
    threads: Vec<usize>,
    clock: usize,
}

impl Forum {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), threads: Vec::new(), clock: START }
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn body(&mut self) -> String {
        let sentences = (0..self.rng.usize(1..4)).map(|_| {
            format!(
                "{} {} {} {} {}.",
                self.pick(&["You should", "I would", "It helps to", "Most people", "Never"]),
                self.pick(&["replace", "check", "restart", "clean", "measure", "tighten"]),
                self.pick(&["the chain", "the router", "the oven", "each valve", "the battery"]),
                self.pick(&["before winter", "when it is cold", "to avoid a fault", "with care"]),
                format_args!("for {} minutes", self.rng.u32(2..900)),
            )
        });
        sentences.collect::<Vec<_>>().join(" ")
    }

    fn post(&mut self, thread: usize, number: usize) -> Value {
        let mut post = json!({
            "thread_id": format!("t{thread}"),
            "post_id": format!("p{number}"),
            "author": format!("member{}", self.rng.u32(..9)),
            "created_at": self.clock,
            "body": self.body(),
        });
        if number == 0 {
            post["title"] = json!(format!("Question {thread}"));
            post["topic"] = json!(self.pick(&["loud", "loud", "quiet"]));
        } else if self.rng.bool() {
            post["parent_id"] = json!(format!("p{}", self.rng.usize(..number)));
        }
        post
    }

    fn change(&mut self, thread: usize) -> Value {
        // One past the last post, so that some changes overtake theirs.
        let number = self.rng.usize(..=self.threads[thread]);
        let mut event = self.post(thread, number);
        let (kind, field, value) = match self.rng.u32(..40) {
            0..10 => ("edit", "url", json!("https://forum.example/edited")),
            10..20 => ("delete", "body", Value::Null),
            20..26 => ("restore", "url", Value::Null),
            26..29 => ("post", "original", json!(self.rng.u32(..4) == 0)),
            29..32 => ("edit", "visibility", json!(self.pick(&["private", "public"]))),
            32..34 => ("thread", "topic", json!(self.pick(&["loud", "quiet"]))),
            34..39 => ("thread", "visibility", json!("public")),
            _ => (self.pick(&["thread", "delete_thread"]), "visibility", json!("private")),
        };
        (event["type"], event[field]) = (json!(kind), value);
        if self.rng.bool() {
            event["updated_at"] = json!(self.clock - self.rng.usize(..3000));
        }
        event
    }
}

impl Iterator for Forum {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        self.clock += self.rng.usize(1..120);
        if self.threads.is_empty() || self.rng.u32(..25) == 0 {
            self.threads.push(0);
        }
        // The first thread outgrows what is kept of one; old ones stir now and then.
        let thread = match self.rng.u32(..10) {
            0..2 => 0,
            2 => self.rng.usize(..self.threads.len()),
            _ => {
                self.rng.usize(self.threads.len().saturating_sub(BUSY_THREADS)..self.threads.len())
            }
        };
        if self.rng.u32(..5) == 0 {
            return Some(self.change(thread));
        }
        self.threads[thread] += 1;
        Some(self.post(thread, self.threads[thread] - 1))
    }
}
