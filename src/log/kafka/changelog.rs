//! The records of the compacted changelog: thread entries, and one position for each partition.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::event::Id;
use crate::state::{Entry, Unreadable, decode};

/// Keys have no format byte: compaction must match a new value with the old one.
#[derive(Serialize, Deserialize)]
enum Key {
    Position,
    Entry { thread_id: Id, post_id: Option<Id> },
}

/// How far a partition's state reaches. It is the last record of every transaction.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// Chosen at random for an empty changelog, to tell it from any other of the same name.
    pub lineage: u64,
    /// The partitions that state is spread over.
    pub homes: i32,
    pub posts_topic: String,
    pub next_post: i64,
    /// The latest time on any record that was applied, in Unix milliseconds.
    pub latest_post: i64,
    pub next_rerouted: i64,
    /// The last event that came from each partition that was added later, and so has no position.
    pub added: BTreeMap<i32, Source>,
}

/// Where an event was in the posts topic. It travels with a rerouted event, as a header.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub partition: i32,
    pub offset: i64,
    pub time: i64,
}

pub enum Logged {
    Position(Position),
    Entry(Entry),
}

impl Position {
    /// Notes a record of this partition, unless the state already holds it, as after a rewind. Its
    /// time tells that from a new record at an old offset, in a topic that was made again.
    pub fn admit(&mut self, Source { offset, time, .. }: Source) -> bool {
        let new = offset >= self.next_post || time > self.latest_post;
        if new {
            (self.next_post, self.latest_post) = (offset + 1, self.latest_post.max(time));
        }
        new
    }

    /// The same for a rerouted event, unless the position of its own partition has admitted it.
    pub fn admit_rerouted(&mut self, source: Source) -> bool {
        if source.partition < self.homes {
            return true;
        }
        let last = self.added.entry(source.partition).or_insert(Source { offset: -1, ..source });
        let new = source.offset > last.offset || source.time > last.time;
        if new {
            *last = Source { time: source.time.max(last.time), ..source };
        }
        new
    }
}

pub fn position_key() -> Vec<u8> {
    Key::Position.to_bytes()
}

pub fn entry_key(entry: &Entry) -> Vec<u8> {
    Key::Entry { thread_id: entry.thread_id.clone(), post_id: entry.post_id.clone() }.to_bytes()
}

pub fn read(key: &[u8], value: &[u8]) -> Result<Logged, Unreadable> {
    let key = postcard::from_bytes(key)
        .map_err(|_| Unreadable::Damaged("a changelog key does not parse"))?;
    Ok(match key {
        Key::Position => Logged::Position(decode(value)?),
        Key::Entry { thread_id, post_id } => {
            Logged::Entry(Entry { thread_id, post_id, value: value.to_vec() })
        }
    })
}

impl Key {
    fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a key is only strings")
    }
}
