//! Files of whole threads, each with summaries that people wrote.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use crate::event::{Arrival, Event, Id};
use crate::lines::Lines;

pub struct Summarised {
    pub(super) id: Id,
    pub(super) events: Vec<Event>,
    pub(super) references: Vec<String>,
}

#[derive(Deserialize)]
struct Wire {
    title: Option<String>,
    topic: Option<String>,
    posts: Vec<Map<String, Value>>,
    summaries: Vec<String>,
}

impl Summarised {
    /// Whether a file's first line is such a thread, and not an event.
    pub fn fills(path: &Path) -> Result<bool> {
        #[derive(Deserialize)]
        struct Shape {
            posts: Option<IgnoredAny>,
            summaries: Option<IgnoredAny>,
        }
        // A pipe can be read only once.
        if !path.is_file() {
            return Ok(false);
        }
        let mut lines = Lines::open(path, &ProgressBar::hidden())?;
        let shape = lines.next_line()?.and_then(|line| serde_json::from_slice::<Shape>(line).ok());
        Ok(shape.is_some_and(|shape| shape.posts.and(shape.summaries).is_some()))
    }

    pub fn read(files: &[PathBuf]) -> Result<Vec<Self>> {
        let mut threads = Vec::new();
        for file in files {
            let mut lines = Lines::open(file, &ProgressBar::hidden())?;
            while let Some(line) = lines.next_line()? {
                // Numbered afresh, since two collections may use the same ids.
                let thread = Self::parse(line, threads.len().to_string());
                threads.push(thread.with_context(|| {
                    format!("{} is not a thread with `posts` and `summaries`", lines.origin())
                })?);
            }
        }
        Ok(threads)
    }

    fn parse(line: &[u8], id: String) -> Result<Self> {
        let Wire { title, topic, posts, summaries } = serde_json::from_slice(line)?;
        ensure!(!posts.is_empty() && !summaries.is_empty(), "one of them is empty");
        let arrival = Arrival { now: Timestamp::now(), recorded_at: None };
        let event = |(index, post): (usize, Map<String, Value>)| {
            let mut event = json!({
                "thread_id": id, "post_id": index, "original": index == 0,
                "title": title, "topic": topic, "format": "text",
            });
            for (field, value) in post.into_iter().filter(|(field, _)| field != "thread_id") {
                event[field] = value;
            }
            Ok(Event::parse(&serde_json::to_vec(&event)?, arrival)?)
        };
        let events = posts.into_iter().enumerate().map(event).collect::<Result<_>>()?;
        Ok(Self { id: id.into(), events, references: summaries })
    }
}
