//! Brings local copies up to the end of their changelog partitions.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};
use tracing::warn;

use super::REQUEST_TIMEOUT;
use super::changelog::{self, Logged};
use super::clients::Probe;
use super::homes::{Checkpoint, Homes};
use super::polling::drain;
use crate::state::Unreadable;

/// Longer than an open transaction of ours can live.
const STALL: Duration = Duration::from_secs(40);

const FOREIGN_COPY: Unreadable = Unreadable::Damaged("the local copy is of another changelog");

pub(super) struct Restore<'a> {
    reader: &'a BaseConsumer,
    topic: &'a str,
    /// Where each unfinished partition ends. The previous owner's open transaction lies before
    /// that, so the reader waits for its outcome.
    ends: BTreeMap<i32, i64>,
    /// Partitions whose local copy has yet to be matched with the changelog.
    unmatched: Vec<i32>,
    last_progress: Instant,
}

impl<'a> Restore<'a> {
    pub fn begin(
        reader: &'a BaseConsumer,
        probe: &Probe,
        topic: &'a str,
        homes: &Homes,
    ) -> Result<Self> {
        let (mut ends, mut unmatched) = (BTreeMap::new(), Vec::new());
        let mut starts = TopicPartitionList::new();
        for (&partition, home) in &homes.held {
            let (first, end) = probe.fetch_watermarks(topic, partition, REQUEST_TIMEOUT)?;
            let start = home.checkpoint.map_or(first, |checkpoint| checkpoint.offset);
            if home.checkpoint.is_some() {
                ensure!(start < end, FOREIGN_COPY);
                unmatched.push(partition);
            }
            if start < end {
                starts.add_partition_offset(topic, partition, Offset::Offset(start))?;
                ends.insert(partition, end);
            }
        }
        reader.assign(&starts)?;
        Ok(Self { reader, topic, ends, unmatched, last_progress: Instant::now() })
    }

    pub fn is_done(&self) -> bool {
        self.ends.is_empty()
    }

    /// Applies the records at hand, and returns how many there were.
    pub fn step(&mut self, homes: &mut Homes) -> Result<usize> {
        let read = drain(self.reader, Duration::ZERO, |record| self.apply(record, homes))?;
        self.note_finished()?;
        if read > 0 {
            self.last_progress = Instant::now();
        } else if self.last_progress.elapsed() > STALL {
            self.last_progress = Instant::now();
            warn!(
                "the restore waits for an open transaction in partitions {:?} of {}; if that lasts, \
                 find it with `kafka-transactions.sh find-hanging`, and abort it",
                self.ends.keys(),
                self.topic
            );
        }
        Ok(read)
    }

    fn apply(&mut self, record: &BorrowedMessage<'_>, homes: &mut Homes) -> Result<()> {
        let (partition, count) = (record.partition(), homes.count);
        let home = homes.of(partition)?;
        let position = match changelog::read(
            record.key().unwrap_or_default(),
            record.payload().unwrap_or_default(),
        )? {
            Logged::Entry(entry) => return home.store.put(&entry),
            Logged::Position(position) => position,
        };
        ensure!(
            position.homes == count,
            "the partition count of {} went from {} to {count}, which strands thread state: start \
             afresh with a new `kafka.group`",
            self.topic,
            position.homes
        );
        let lineage = position.lineage;
        ensure!(home.checkpoint.is_none_or(|own| own.lineage == lineage), FOREIGN_COPY);
        self.unmatched.retain(|&unmatched| unmatched != partition);
        home.checkpoint = Some(Checkpoint { lineage, offset: record.offset() });
        home.position = position;
        Ok(())
    }

    /// Goes by the reader's position, because the last offset is usually an invisible marker.
    fn note_finished(&mut self) -> Result<()> {
        for reached in self.reader.position()?.elements() {
            if let Offset::Offset(next) = reached.offset() {
                self.ends
                    .retain(|&partition, &mut end| partition != reached.partition() || next < end);
            }
        }
        ensure!(!self.is_done() || self.unmatched.is_empty(), FOREIGN_COPY);
        Ok(())
    }
}
