//! One test's own group, Kafka topics and data directories.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use futures_executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::OwnedMessage;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::broker::Broker;
use crate::daemon::Daemon;
use crate::support::forum::THRESHOLDS;
use crate::support::{Outcome, replay, set, threadsift};
use crate::{PATIENCE, eventually};

pub const PARTITIONS: i32 = 4;

const QUICK: [&str; 7] = [
    "http.listen=127.0.0.1:0",
    "alerts.max_age=100years",
    "summary.interval=500ms",
    "kafka.partitions=4",
    "kafka.properties.session.timeout.ms=3000",
    "kafka.properties.heartbeat.interval.ms=300",
    "kafka.properties.transaction.timeout.ms=5000",
];

pub struct Site {
    pub broker: Arc<Broker>,
    pub group: String,
    directory: TempDir,
}

impl Site {
    pub fn new() -> Self {
        Self::on(Broker::shared())
    }

    pub fn on(broker: Arc<Broker>) -> Self {
        let group = format!("test-{:x}", fastrand::u64(..));
        Self { broker, group, directory: TempDir::new().unwrap() }
    }

    pub fn topic(&self, name: &str) -> String {
        format!("{}.{name}", self.group)
    }

    pub fn data_dir(&self, instance: usize) -> PathBuf {
        self.directory.path().join(instance.to_string())
    }

    pub fn command(&self, verb: &str, instance: usize, settings: &[&str]) -> Command {
        let mut command = threadsift();
        command.arg(verb).env("THREADSIFT_DATA_DIR", self.data_dir(instance));
        command.env("THREADSIFT_KAFKA__BROKERS", &self.broker.address);
        command.env("THREADSIFT_KAFKA__GROUP", &self.group);
        for name in ["posts", "alerts", "summaries", "dead_letters"] {
            command.env(
                format!("THREADSIFT_KAFKA__TOPICS__{}", name.to_uppercase()),
                self.topic(name),
            );
        }
        command.args(set(&QUICK)).args(set(&THRESHOLDS)).args(set(settings));
        command
    }

    pub fn spawn(&self, instance: usize, settings: &[&str]) -> Daemon {
        Daemon::spawn(&mut self.command("run", instance, settings))
    }

    #[track_caller]
    pub fn start(&self, settings: &[&str]) -> Daemon {
        self.spawn(0, settings).ready()
    }

    pub fn client(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.broker.address).set("group.id", &self.group);
        config
    }

    pub fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.client().create().unwrap()
    }

    pub fn create_topic(&self, name: &str, partitions: i32) {
        let name = self.topic(name);
        let topic = NewTopic::new(&name, partitions, TopicReplication::Fixed(1));
        block_on(self.admin().create_topics([&topic], &AdminOptions::new()))
            .unwrap()
            .remove(0)
            .unwrap();
    }

    /// `murmur2_random` is Java's partitioner, and `consistent_random` is librdkafka's.
    pub fn producer(&self, partitioner: &str) -> BaseProducer {
        let mut config = self.client();
        config.set("partitioner", partitioner).set("enable.idempotence", "true");
        config.set("message.max.bytes", "4000000").set("sticky.partitioning.linger.ms", "0");
        config.create().unwrap()
    }

    pub fn enqueue(&self, producer: &BaseProducer, key: Option<&str>, payload: &str) {
        let topic = self.topic("posts");
        let mut record = BaseRecord::to(&topic).payload(payload);
        record.key = key;
        producer.send(record).unwrap();
        producer.poll(Duration::ZERO);
    }

    pub fn send(&self, events: &[Value]) {
        self.send_keyed("murmur2_random", "thread_id", events);
    }

    /// Keys each event by `field`, or not at all if it has no such field.
    pub fn send_keyed(&self, partitioner: &str, field: &str, events: &[Value]) {
        let producer = self.producer(partitioner);
        for event in events {
            self.enqueue(&producer, event[field].as_str(), &event.to_string());
        }
        producer.flush(PATIENCE).unwrap();
    }

    /// All that a topic holds now.
    pub fn read(&self, name: &str, isolation: &str) -> Vec<OwnedMessage> {
        let topic = self.topic(name);
        let mut config = self.client();
        config.set("isolation.level", isolation).set("enable.partition.eof", "true");
        config.set("enable.auto.commit", "false").set("fetch.wait.max.ms", "10");
        let consumer: BaseConsumer = config.create().unwrap();
        let mut unfinished =
            consumer.fetch_metadata(Some(&topic), PATIENCE).unwrap().topics()[0].partitions().len();
        let mut partitions = TopicPartitionList::new();
        for partition in 0..unfinished {
            partitions.add_partition_offset(&topic, partition as i32, Offset::Beginning).unwrap();
        }
        consumer.assign(&partitions).unwrap();
        let (mut messages, mut finished) = (Vec::new(), Vec::new());
        while unfinished > 0 {
            match consumer.poll(PATIENCE).expect("the broker answers") {
                Err(KafkaError::PartitionEOF(partition)) if !finished.contains(&partition) => {
                    finished.push(partition);
                    unfinished -= 1;
                }
                Err(KafkaError::PartitionEOF(_)) => {}
                message => messages.push(message.unwrap().detach()),
            }
        }
        messages
    }

    /// A topic's committed records, with tombstones as `replay` prints them.
    pub fn records(&self, name: &str) -> Vec<Value> {
        let record = |message: OwnedMessage| {
            let key = message.key_view::<str>().map(Result::unwrap);
            let record = match message.payload() {
                Some(json) => serde_json::from_slice(json).unwrap(),
                None => json!({"type": "summary_removed", "thread_id": key}),
            };
            assert_eq!(record["thread_id"].as_str(), key);
            record
        };
        self.read(name, "read_committed").into_iter().map(record).collect()
    }

    /// Waits until a topic has `count` records, and returns them.
    #[track_caller]
    pub fn await_records(&self, name: &str, count: usize) -> Vec<Value> {
        let records = eventually(|| match self.records(name) {
            records if records.len() < count => Err(format!("{name} has only {records:#?}")),
            records => Ok(records),
        });
        assert_eq!(records.len(), count, "{records:#?}");
        records
    }

    /// Waits until readers have exactly what an undisturbed `replay` of `events` gives.
    #[track_caller]
    pub fn await_replay_of(&self, events: &[Value]) -> Outcome {
        let expected = Outcome::of(replay(events, &THRESHOLDS));
        assert!(!expected.notices.is_empty() && !expected.summaries.is_empty());
        eventually(|| {
            let outcome =
                Outcome::of(self.records("alerts").into_iter().chain(self.records("summaries")));
            outcome.difference(&expected).map_or(Ok(outcome), Err)
        })
    }
}

/// A post in the topic where every reply alerts. Post 0 opens the thread.
pub fn post(thread: &str, number: usize, body: &str) -> Value {
    json!({
        "thread_id": thread, "post_id": format!("p{number}"), "original": number == 0,
        "topic": "loud", "created_at": 1_700_000_000 + number * 60, "body": body,
    })
}
