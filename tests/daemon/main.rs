//! The daemon as a process, on Apache Kafka.

#[path = "../support/mod.rs"]
mod support;

mod broker;
mod chaos;
mod daemon;
mod site;

mod logs;
mod operation;
mod producers;
mod recovery;
mod removal;
mod security;

use std::thread::sleep;
use std::time::{Duration, Instant};

/// Far longer than anything should take: it ends a hang, and measures nothing.
const PATIENCE: Duration = Duration::from_secs(120);

/// Repeats `attempt` until it succeeds.
#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(problem) if Instant::now() > deadline => panic!("{problem}"),
            Err(_) => sleep(Duration::from_millis(100)),
        }
    }
}
