//! Reads the alerts and summaries topics outside any group, so that no two readers can ever
//! split them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rdkafka::consumer::{BaseConsumer, Consumer, DefaultConsumerContext};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};
use tracing::warn;

use super::clients::create;
use super::polling::drain;
use super::{Kafka, REQUEST_TIMEOUT};
use crate::log::{Cursor, Outlet, Timer};
use crate::record::Record;

/// How often to look for partitions that were added.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct KafkaOutlet {
    kafka: Arc<Kafka>,
    cursor: Cursor,
    connection: Option<(BaseConsumer, Timer)>,
}

impl KafkaOutlet {
    pub fn new(kafka: Arc<Kafka>, cursor: Cursor) -> Self {
        Self { kafka, cursor, connection: None }
    }

    fn connect(&self) -> Result<(BaseConsumer, Timer)> {
        let mut config = self.kafka.clients.consumer("outlet");
        let consumer = create(config.remove("group.instance.id"), DefaultConsumerContext)?;
        Ok((consumer, Timer::every(DISCOVERY_INTERVAL)))
    }

    /// Says whether both topics exist yet.
    fn assign_all(&self, consumer: &BaseConsumer) -> Result<bool> {
        let topics = &self.kafka.settings.kafka.topics;
        let mut starts = TopicPartitionList::new();
        for topic in [&topics.alerts, &topics.summaries] {
            let metadata = consumer.fetch_metadata(Some(topic), REQUEST_TIMEOUT)?;
            let partitions = metadata.topics().first().context("no metadata")?.partitions();
            if partitions.is_empty() {
                return Ok(false);
            }
            for partition in partitions {
                let next = self.cursor.get(&part(topic, partition.id()));
                let start = next.map_or(Offset::Beginning, |&next| Offset::Offset(next));
                starts.add_partition_offset(topic, partition.id(), start)?;
            }
        }
        if starts.count() != consumer.assignment()?.count() {
            consumer.assign(&starts)?;
        }
        Ok(true)
    }
}

impl Outlet for KafkaOutlet {
    fn read(&mut self, wait: Duration) -> Result<Vec<Record>> {
        // Put back only on success, so that a failure leads to a new connection at the cursor.
        let (consumer, mut discovery) =
            self.connection.take().map_or_else(|| self.connect(), Ok)?;
        let (mut records, mut cursor) = (Vec::new(), Cursor::new());
        if discovery.is_due() && !self.assign_all(&consumer)? {
            discovery = Timer::every(DISCOVERY_INTERVAL);
            std::thread::sleep(wait);
        } else {
            drain(&consumer, wait, |message| {
                let part = part(message.topic(), message.partition());
                match read_record(message) {
                    Some(record) => records.push(record),
                    None => warn!(
                        "skipped offset {} of {part}: it is not one of our records",
                        message.offset()
                    ),
                }
                cursor.insert(part, message.offset() + 1);
                Ok(())
            })?;
        }
        self.cursor.append(&mut cursor);
        self.connection = Some((consumer, discovery));
        Ok(records)
    }

    fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    fn acknowledge(&mut self) -> Result<()> {
        Ok(())
    }
}

fn part(topic: &str, partition: i32) -> String {
    format!("{topic}/{partition}")
}

fn read_record(message: &BorrowedMessage<'_>) -> Option<Record> {
    match message.payload() {
        Some(json) => serde_json::from_slice(json).ok(),
        None => Some(Record::SummaryRemoved { thread_id: message.key_view::<str>()?.ok()?.into() }),
    }
}
