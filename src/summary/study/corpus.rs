//! Replays a file of labelled threads: people's summaries, or a forum's history with its votes.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use hashlink::LinkedHashMap;
use indicatif::ProgressBar;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use crate::event::{Action, Arrival, Event, Id};
use crate::lines::Lines;
use crate::replay::Replay;
use crate::settings::Settings;
use crate::state::Thread;
use crate::summary::{Outline, Summariser};

/// In shorter threads a summary can hardly miss the best reply.
pub(super) const MIN_POSTS_FOR_BEST_REPLY: u32 = 5;

const EVENTS_PER_STEP: usize = 512;

/// A thread as the engine holds it after its last post, and what people made of it.
pub(super) struct Example<'a> {
    pub thread: &'a Thread,
    pub outline: &'a Outline<'a>,
    pub references: &'a [String],
    /// The accepted answer, or else the one reply with the most votes.
    pub best_reply: Option<&'a Id>,
}

#[derive(Default)]
struct Labels {
    references: Vec<String>,
    ballots: Vec<(Id, Ballot)>,
}

#[derive(Deserialize)]
struct Ballot {
    votes: Option<f64>,
    accepted: Option<bool>,
}

#[derive(Deserialize)]
struct SummarisedThread {
    title: Option<String>,
    topic: Option<String>,
    posts: Vec<Map<String, Value>>,
    summaries: Vec<String>,
}

/// Whether a file's lines are whole threads with their summaries, and not events.
pub fn has_references(path: &Path) -> Result<bool> {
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

/// Visits the threads of a file in their order of appearance.
pub(super) fn for_each_thread(
    path: &Path,
    settings: &Settings,
    mut visit: impl FnMut(&mut Summariser, Example<'_>) -> Result<()>,
) -> Result<()> {
    let summarised = has_references(path)?;
    let mut settings = settings.clone();
    settings.summary.enabled = true;
    if summarised {
        // ROUGE is comparable only at one ratio of the thread's length.
        (settings.summary.min_words, settings.summary.max_words) = (0, usize::MAX);
    }
    let mut replay = Replay::new(&settings)?;
    let mut lines = Lines::open(path, &ProgressBar::hidden())?;
    let mut reader = Reader::new();
    while let Some(line) = lines.next_line()? {
        if summarised {
            reader.read_thread(line).with_context(|| {
                let number = reader.labels.len() + 1;
                format!("{}: thread {number} is not valid", path.display())
            })?;
        } else {
            reader.read_event(line);
        }
        if reader.events.len() >= EVENTS_PER_STEP {
            replay.process(std::mem::take(&mut reader.events))?;
        }
    }
    replay.process(reader.events)?;
    ensure!(!reader.labels.is_empty(), "{} holds no usable thread", path.display());
    for (id, labels) in &reader.labels {
        replay.study(id, |summariser, thread, outline| {
            let (references, best_reply) = (&labels.references, labels.best_reply(thread));
            visit(summariser, Example { thread, outline, references, best_reply })
        })?;
    }
    Ok(())
}

struct Reader {
    arrival: Arrival,
    events: Vec<Event>,
    labels: LinkedHashMap<Id, Labels>,
}

impl Reader {
    fn new() -> Self {
        let arrival = Arrival { now: Timestamp::now(), recorded_at: None };
        Self { arrival, events: Vec::new(), labels: LinkedHashMap::new() }
    }

    fn read_thread(&mut self, line: &[u8]) -> Result<()> {
        let SummarisedThread { title, topic, posts, summaries } = serde_json::from_slice(line)?;
        ensure!(!posts.is_empty() && !summaries.is_empty(), "it needs a post and a summary");
        let thread_id = self.labels.len().to_string();
        for (index, post) in posts.into_iter().enumerate() {
            let mut event = json!({
                "thread_id": thread_id, "post_id": index, "original": index == 0,
                "title": title, "topic": topic, "format": "text",
            });
            for (field, value) in post.into_iter().filter(|(field, _)| field != "thread_id") {
                event[field] = value;
            }
            self.events.push(Event::parse(&serde_json::to_vec(&event)?, self.arrival)?);
        }
        self.labels.insert(thread_id.into(), Labels { references: summaries, ballots: Vec::new() });
        Ok(())
    }

    /// A line that the daemon would make a dead letter is no part of any thread.
    fn read_event(&mut self, line: &[u8]) {
        let Ok(event) = Event::parse(line, self.arrival) else { return };
        if !self.labels.contains_key(&event.thread_id) {
            self.labels.insert(event.thread_id.clone(), Labels::default());
        }
        if let (Action::Write(_, post), Ok(ballot)) = (&event.action, serde_json::from_slice(line))
        {
            self.labels[&event.thread_id].ballots.push((post.id.clone(), ballot));
        }
        self.events.push(event);
    }
}

impl Labels {
    fn best_reply(&self, thread: &Thread) -> Option<&Id> {
        if thread.tally().posts < MIN_POSTS_FOR_BEST_REPLY {
            return None;
        }
        let is_reply = |id: &Id| thread.get(id).is_some_and(|mark| mark.verdict.is_some());
        let replies = || self.ballots.iter().filter(|(id, _)| is_reply(id));
        if let Some((id, _)) = replies().find(|(_, ballot)| ballot.accepted == Some(true)) {
            return Some(id);
        }
        let most = replies().filter_map(|(_, ballot)| ballot.votes).max_by(f64::total_cmp)?;
        let mut leaders = replies().filter(|(_, ballot)| ballot.votes == Some(most));
        leaders.next().filter(|_| leaders.next().is_none()).map(|(id, _)| id)
    }
}
