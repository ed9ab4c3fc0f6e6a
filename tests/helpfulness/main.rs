//! The built-in helpfulness model, and the commands that measure, calibrate and train it.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod features;
mod model;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/made-up-threads.jsonl");

fn samples() -> Vec<serde_json::Value> {
    support::from_lines(&std::fs::read_to_string(SAMPLES).unwrap())
}
