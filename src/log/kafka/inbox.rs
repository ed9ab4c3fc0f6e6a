//! Reads a batch of events, and sorts out those that are bad, known or on the wrong partition.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{BorrowedMessage, Headers};
use rdkafka::{Message, Offset, TopicPartitionList};
use tracing::{error, warn};

use super::REQUEST_TIMEOUT;
use super::changelog::Source;
use super::clients::Probe;
use super::homes::{Homes, home_of};
use super::membership::{Assignment, Membership};
use super::polling::drain;
use crate::daemon::Metrics;
use crate::event::{Arrival, Event};
use crate::record::{DeadLetter, Origin, Record};
use crate::settings::Topics;
use crate::state::decode;

#[derive(Default)]
pub(super) struct Batch {
    pub events: Vec<Event>,
    /// Events whose thread has another home.
    pub strays: Vec<(Source, Event)>,
    pub dead_letters: Vec<Record>,
    /// The partitions that were read from.
    pub moved: BTreeSet<i32>,
}

pub(super) struct Inbox<'a> {
    group: &'a BaseConsumer<Membership>,
    /// Reads the rerouted events of our homes, so that they always go with their state.
    reader: &'a BaseConsumer,
    probe: &'a Probe,
    topics: &'a Topics,
    /// The next offset of each assigned partition of the posts topic.
    next: BTreeMap<i32, i64>,
}

impl<'a> Inbox<'a> {
    /// Starts reading, once `homes` are restored.
    pub fn open(
        (group, reader, probe): (&'a BaseConsumer<Membership>, &'a BaseConsumer, &'a Probe),
        topics: &'a Topics,
        assignment: &Assignment,
        homes: &mut Homes,
        metrics: &Metrics,
    ) -> Result<Self> {
        let mut inbox = Self { group, reader, probe, topics, next: BTreeMap::new() };
        let mut rerouted = TopicPartitionList::new();
        if assignment.partitions.count() > 0 {
            let committed =
                group.committed_offsets(assignment.partitions.clone(), REQUEST_TIMEOUT)?;
            for partition in committed.elements() {
                partition.error()?;
                let committed = partition.offset().to_raw().filter(|&offset| offset >= 0);
                inbox.find_start(partition.partition(), committed, homes, metrics)?;
            }
        }
        for (&partition, home) in &mut homes.held {
            let next = home.position.next_rerouted;
            let (first, end) =
                probe.fetch_watermarks(&topics.rerouted, partition, REQUEST_TIMEOUT)?;
            // A fresh changelog has missed nothing, and the offset after an event is its marker.
            if home.checkpoint.is_some() {
                note_loss(&topics.rerouted, partition, next + 1, first, metrics);
            }
            let start = if (first..=end).contains(&next) { next } else { first };
            home.position.next_rerouted = start;
            rerouted.add_partition_offset(&topics.rerouted, partition, Offset::Offset(start))?;
        }
        reader.assign(&rerouted)?;
        group.resume(&assignment.partitions)?;
        Ok(inbox)
    }

    fn find_start(
        &mut self,
        partition: i32,
        committed: Option<i64>,
        homes: &mut Homes,
        metrics: &Metrics,
    ) -> Result<()> {
        let posts = &self.topics.posts;
        let (first, end) = self.probe.fetch_watermarks(posts, partition, REQUEST_TIMEOUT)?;
        let mut applied = None;
        match homes.held.get_mut(&partition).map(|home| &mut home.position) {
            Some(position) if position.next_post > end || position.posts_topic != *posts => {
                warn!(
                    "partition {partition} of {posts} is not the one that was read before; reading it from its start"
                );
                (position.next_post, position.posts_topic) = (0, posts.clone());
            }
            Some(position) => applied = Some(position.next_post).filter(|&next| next > 0),
            None => warn!(
                "the partition count of {posts} has grown past {}; events on partition {partition} are \
                 rerouted, so that every thread keeps its home",
                homes.count
            ),
        }
        note_loss(posts, partition, committed.max(applied).unwrap_or(first), first, metrics);
        self.next.insert(
            partition,
            committed.filter(|next| (first..=end).contains(next)).unwrap_or(first),
        );
        Ok(())
    }

    /// What is at hand; `None` if the group rebalanced meanwhile.
    pub fn read(&mut self, homes: &mut Homes, metrics: &Metrics) -> Result<Option<Batch>> {
        let mut batch = Batch::default();
        let now = Timestamp::now();
        let mut gaps = BTreeMap::new();
        drain(self.group, Duration::ZERO, |record| {
            let expected = self.next.insert(record.partition(), record.offset() + 1);
            // A gap of one is a transaction's marker.
            if let Some(expected) = expected.filter(|expected| record.offset() > expected + 1) {
                gaps.entry(record.partition()).or_insert((expected, record.offset()));
            }
            batch.take_post(record, homes, now);
            Ok(())
        })?;
        if self.group.context().has_changed() {
            return Ok(None);
        }
        drain(self.reader, Duration::ZERO, |record| {
            batch.moved.insert(record.partition());
            let position = &mut homes.of(record.partition())?.position;
            position.next_rerouted = record.offset() + 1;
            let source = record.headers().and_then(|headers| headers.try_get(0)?.value).map(decode);
            if source.transpose()?.is_none_or(|source| position.admit_rerouted(source)) {
                batch.events.push(decode(record.payload().unwrap_or_default())?);
            }
            Ok(())
        })?;
        for (partition, (expected, found)) in gaps {
            let (first, _) =
                self.probe.fetch_watermarks(&self.topics.posts, partition, REQUEST_TIMEOUT)?;
            note_loss(&self.topics.posts, partition, expected, first.min(found), metrics);
        }
        Ok(Some(batch))
    }

    pub fn lag(&self) -> i64 {
        self.next.iter().map(|(&partition, &next)| self.group.context().lag(partition, next)).sum()
    }

    /// The group's offsets, for every assigned partition.
    pub fn offsets(&self) -> Result<TopicPartitionList> {
        let mut offsets = TopicPartitionList::new();
        for (&partition, &next) in &self.next {
            offsets.add_partition_offset(&self.topics.posts, partition, Offset::Offset(next))?;
        }
        Ok(offsets)
    }
}

impl Batch {
    fn take_post(&mut self, record: &BorrowedMessage<'_>, homes: &mut Homes, now: Timestamp) {
        let (partition, offset, time) =
            (record.partition(), record.offset(), record.timestamp().to_millis());
        self.moved.insert(partition);
        let source = Source { partition, offset, time: time.unwrap_or(i64::MIN) };
        if homes.held.get_mut(&partition).is_some_and(|home| !home.position.admit(source)) {
            return;
        }
        let recorded_at = time.and_then(|millis| Timestamp::from_millisecond(millis).ok());
        let arrival =
            Arrival { now, recorded_at: Some(recorded_at.map_or(now, |time| time.min(now))) };
        match Event::parse(record.payload().unwrap_or_default(), arrival) {
            Ok(event) if home_of(&event.thread_id, homes.count) == partition => {
                self.events.push(event)
            }
            Ok(event) => self.strays.push((source, event)),
            Err(rejection) => self.dead_letters.push(Record::DeadLetter(DeadLetter {
                reason: rejection.to_string(),
                origin: Origin::Kafka { partition, offset },
            })),
        }
    }
}

fn note_loss(topic: &str, partition: i32, wanted: i64, first: i64, metrics: &Metrics) {
    if wanted < first {
        error!(
            "input was lost to retention: offsets {wanted} to {} of {topic}, partition {partition}, \
             were deleted before they were read; raise that topic's retention, and send them again",
            first - 1
        );
        metrics.lost.inc_by((first - wanted) as u64);
    }
}
