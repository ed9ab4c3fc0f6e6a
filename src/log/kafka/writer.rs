//! Writes one turn's records, entries and offsets as a transaction.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::error::KafkaError;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Message, TopicPartitionList};

use super::REQUEST_TIMEOUT;
use super::changelog::{self, Position, Source};
use super::clients::create;
use super::homes::home_of;
use crate::event::Event;
use crate::record::{Record, Stream};
use crate::settings::Topics;
use crate::state::{Entry, encode};

const DELIVERY_CHECK: Duration = Duration::from_micros(500);

/// Tags a position record, whose offset becomes the local copy's checkpoint.
const POSITION: usize = 1;
const OTHER: usize = 0;

#[derive(Default)]
struct Receipts {
    position_offsets: BTreeMap<i32, i64>,
    failure: Option<(KafkaError, String)>,
}

#[derive(Default)]
struct Deliveries(Mutex<Receipts>);

pub(super) struct Writer {
    producer: BaseProducer<Deliveries>,
    topics: Topics,
    homes: i32,
}

/// An open transaction. If it is dropped, the next producer with our id aborts it.
pub(super) struct Transaction<'a>(&'a Writer);

impl Writer {
    /// Fences any earlier producer with the same id, and settles its last transaction.
    pub fn open(config: &ClientConfig, topics: &Topics, homes: i32) -> Result<Self> {
        let producer: BaseProducer<_> = create(config, Deliveries::default())?;
        producer.init_transactions(REQUEST_TIMEOUT).context("cannot start transactions")?;
        Ok(Self { producer, topics: topics.clone(), homes })
    }

    pub fn begin(&self) -> Result<Transaction<'_>> {
        self.producer.begin_transaction()?;
        Ok(Transaction(self))
    }

    /// Serves events, which would otherwise pile up while there is nothing to write.
    pub fn idle(&self) {
        self.producer.poll(Duration::ZERO);
    }
}

impl Transaction<'_> {
    pub fn record(&self, record: &Record) -> Result<()> {
        let topics = &self.0.topics;
        let topic = match record.stream() {
            Stream::Scores => return Ok(()),
            Stream::Alerts => &topics.alerts,
            Stream::Summaries => &topics.summaries,
            Stream::DeadLetters => &topics.dead_letters,
        };
        let json = (!matches!(record, Record::SummaryRemoved { .. })).then(|| record.to_json());
        let mut message = BaseRecord::with_opaque_to(topic, OTHER);
        (message.key, message.payload) =
            (record.thread_id().map(|id| id.as_bytes()), json.as_deref());
        self.send(message)
    }

    pub fn reroute(&self, source: Source, event: &Event) -> Result<()> {
        let source =
            OwnedHeaders::new().insert(Header { key: "source", value: Some(&encode(&source)) });
        let message = BaseRecord::with_opaque_to(&self.0.topics.rerouted, OTHER).headers(source);
        let home = home_of(&event.thread_id, self.0.homes);
        self.send(
            message.partition(home).key(event.thread_id.as_bytes()).payload(&encode(event)[..]),
        )
    }

    pub fn entry(&self, entry: &Entry) -> Result<()> {
        let home = home_of(&entry.thread_id, self.0.homes);
        self.log(home, &changelog::entry_key(entry), &entry.value, OTHER)
    }

    pub fn position(&self, home: i32, position: &Position) -> Result<()> {
        self.log(home, &changelog::position_key(), &encode(position), POSITION)
    }

    /// Returns the offset of each position record.
    pub fn commit(
        self,
        offsets: &TopicPartitionList,
        generation: &ConsumerGroupMetadata,
    ) -> Result<BTreeMap<i32, i64>> {
        // The broker checks our membership when it gets the offsets. Everything is written before
        // that, so a successor that restores to the changelog's end cannot miss any of it.
        let receipts = self.await_deliveries();
        if let Some((error, topic)) = receipts.failure {
            return Err(error).with_context(|| format!("cannot write to {topic}"));
        }
        let producer = &self.0.producer;
        (producer.send_offsets_to_transaction(offsets, generation, REQUEST_TIMEOUT))
            .and_then(|()| producer.commit_transaction(REQUEST_TIMEOUT))
            .context("a transaction did not commit")?;
        Ok(receipts.position_offsets)
    }

    /// rdkafka's own flush waits in steps of 100 ms. The transaction's time-out bounds this one.
    fn await_deliveries(&self) -> Receipts {
        let producer = &self.0.producer;
        while let waiting @ 1.. = producer.in_flight_count() {
            producer.poll(Duration::ZERO);
            if producer.in_flight_count() >= waiting {
                thread::sleep(DELIVERY_CHECK);
            }
        }
        std::mem::take(&mut producer.context().receipts())
    }

    fn log(&self, home: i32, key: &[u8], value: &[u8], tag: usize) -> Result<()> {
        let message = BaseRecord::with_opaque_to(&self.0.topics.changelog, tag);
        self.send(message.partition(home).key(key).payload(value))
    }

    fn send(&self, message: BaseRecord<'_, [u8], [u8], usize>) -> Result<()> {
        let topic = message.topic;
        self.0
            .producer
            .send(message)
            .map_err(|(error, _)| error)
            .with_context(|| format!("cannot write to {topic}"))
    }
}

impl Deliveries {
    fn receipts(&self) -> MutexGuard<'_, Receipts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Deliveries {}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, tag: usize) {
        match result {
            Ok(message) if tag == POSITION => {
                self.receipts().position_offsets.insert(message.partition(), message.offset());
            }
            Ok(_) => {}
            Err((error, message)) => {
                self.receipts()
                    .failure
                    .get_or_insert_with(|| (error.clone(), message.topic().to_owned()));
            }
        }
    }
}
