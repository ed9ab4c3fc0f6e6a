//! A forum's past posts and their votes, for the commands that measure, calibrate and train.

mod afterthought;
pub mod calibration;
pub mod dataset;
pub mod evaluation;
mod metrics;
mod omission;
pub mod plot;
mod swap;
mod trials;
mod votes;

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

pub use omission::Field;
pub use votes::Votes;

use crate::event::{Action, Arrival, Event, Id, Post};
use crate::lines::Lines;
use crate::record::{Record, Score};
use crate::replay::Replay;

const EVENTS_PER_STEP: usize = 512;

/// Whether to read the "Edit: …" that authors add to a post later.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Afterthoughts {
    Keep,
    /// They often thank for votes, and a post has none when it is scored.
    Cut,
}

#[derive(Default)]
pub struct History {
    events: Vec<Event>,
    /// In order of first appearance, as are the topics.
    pub threads: Vec<Thread>,
    /// `None` gathers the threads that name no topic.
    pub topics: Vec<Option<String>>,
    thread_numbers: HashMap<Id, usize>,
    pub bad_lines: u64,
    /// Where the first bad line is, and why it is bad.
    pub first_bad_line: Option<String>,
}

#[derive(Default)]
pub struct Thread {
    pub id: Id,
    /// An index into [`History::topics`].
    pub topic: usize,
    pub posts: HashMap<Id, Votes>,
}

/// A reply as the engine scored it.
pub struct Scored {
    pub record: Score,
    /// An index into [`History::threads`].
    pub thread: usize,
    pub topic: usize,
    pub votes: Votes,
}

impl History {
    /// `progress` advances by the bytes of the files.
    pub fn read(
        files: &[PathBuf],
        afterthoughts: Afterthoughts,
        progress: &ProgressBar,
    ) -> Result<Self> {
        let mut history = Self::default();
        let arrival = Arrival { now: Timestamp::now(), recorded_at: None };
        for file in files {
            let mut lines = Lines::open(file, progress)?;
            while let Some(line) = lines.next_line()? {
                let cut = (afterthoughts == Afterthoughts::Cut).then(|| afterthought::cut(line));
                match Event::parse(cut.flatten().as_deref().unwrap_or(line), arrival) {
                    Ok(event) => history.add(event, Votes::parse(line)),
                    Err(rejection) => {
                        history.bad_lines += 1;
                        let describe = || format!("{}: {rejection}", lines.origin());
                        history.first_bad_line.get_or_insert_with(describe);
                    }
                }
            }
        }
        if history.events.is_empty() {
            let cause = history.first_bad_line.unwrap_or("it is empty".into());
            bail!("the input has no usable event ({cause})");
        }
        history.assign_topics();
        votes::derive_labels(&mut history);
        Ok(history)
    }

    fn add(&mut self, event: Event, votes: Votes) {
        let number = *self.thread_numbers.entry(event.thread_id.clone()).or_insert_with(|| {
            self.threads.push(Thread { id: event.thread_id.clone(), ..Thread::default() });
            self.threads.len() - 1
        });
        if let Action::Write(_, post) = &event.action {
            self.threads[number].posts.entry(post.id.clone()).or_default().update(votes);
        }
        self.events.push(event);
    }

    /// A thread belongs to the first topic that it names. As in the settings, case is ignored.
    fn assign_topics(&mut self) {
        let mut named = vec![None; self.threads.len()];
        for event in &self.events {
            let details = match &event.action {
                Action::Write(_, post) => &post.details,
                Action::Thread { details, .. } => details,
                Action::Delete { .. } | Action::DeleteThread => continue,
            };
            let topic = &mut named[self.thread_numbers[&event.thread_id]];
            *topic = topic.or(details.topic.as_deref());
        }
        let mut numbers = HashMap::new();
        for (thread, topic) in self.threads.iter_mut().zip(named) {
            thread.topic = *numbers.entry(topic.map(str::to_lowercase)).or_insert_with_key(|key| {
                self.topics.push(key.clone());
                self.topics.len() - 1
            });
        }
    }

    /// The posts that do not open their thread, each with its topic and its votes.
    fn replies(&self) -> impl Iterator<Item = (&Post, usize, Votes)> {
        self.events.iter().filter_map(|event| {
            let Action::Write(_, post) = &event.action else { return None };
            let thread = &self.threads[self.thread_numbers[&event.thread_id]];
            (!opens(&event.thread_id, post))
                .then(|| (&**post, thread.topic, thread.posts[&post.id]))
        })
    }

    /// Keeps the threads whose id hashes to one of these hundredths, so that a history splits the
    /// same way every time.
    pub fn keep_part(&mut self, part: &Range<u64>) {
        self.events.retain(|event| part.contains(&(xxh3_64(event.thread_id.as_bytes()) % 100)));
    }

    pub fn events(&self) -> usize {
        self.events.len()
    }

    /// Runs the history through the engine, and shows each reply to `visit`.
    ///
    /// `omit` names the fields that a thread goes without, or skips the thread with `None`.
    /// `progress` advances by events.
    pub fn replay(
        &self,
        replay: &mut Replay,
        omit: impl Fn(usize) -> Option<Vec<Field>>,
        progress: &ProgressBar,
        mut visit: impl FnMut(&mut Replay, Scored) -> Result<()>,
    ) -> Result<()> {
        replay.reset()?;
        for batch in self.events.chunks(EVENTS_PER_STEP) {
            let events = batch.iter().filter_map(|event| {
                let fields = omit(self.thread_numbers[&event.thread_id])?;
                omission::without(&fields, event.clone())
            });
            for record in replay.process(events.collect())? {
                let Record::Score(record) = record else { continue };
                let thread = self.thread_numbers[&record.thread_id];
                let Thread { topic, posts, .. } = &self.threads[thread];
                let votes = posts[&record.post_id];
                visit(replay, Scored { record, thread, topic: *topic, votes })?;
            }
            progress.inc(batch.len() as u64);
        }
        Ok(())
    }
}

/// Whether a post looks like an opening post, without the thread's state that the engine has.
fn opens(thread_id: &Id, post: &Post) -> bool {
    post.original.unwrap_or(post.id == *thread_id || (post.titled && post.parent_id.is_none()))
}
