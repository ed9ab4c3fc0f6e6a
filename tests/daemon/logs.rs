//! Both logs, through the interface that the rest of the daemon uses.

use std::fs;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rdkafka::producer::{BaseRecord, Producer};
use serde_json::{Value, json};
use threadsift::daemon::{Control, DataDir, Processor};
use threadsift::log::kafka::Kafka;
use threadsift::log::{self, Cursor, Log, Submission};
use threadsift::models::load_engine;
use threadsift::settings::Settings;

use crate::site::{Site, post};
use crate::support::forum::{Forum, THRESHOLDS};
use crate::support::{Outcome, from_lines, replay};
use crate::{PATIENCE, eventually};

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/state-1");

/// A reader of one log, which keeps nothing between runs but its cursor and what it has read.
struct Reader {
    site: Site,
    settings: Settings,
    cursor: Cursor,
    records: Vec<Value>,
}

impl Reader {
    fn new(on_kafka: bool, assignments: &[&str]) -> Self {
        let site = Site::new();
        let topics = ["posts", "alerts", "summaries", "dead_letters"];
        let mut own =
            topics.map(|name| format!("kafka.topics.{name}={}", site.topic(name))).to_vec();
        own.push(format!("kafka.group={}", site.group));
        own.extend(on_kafka.then(|| format!("kafka.brokers={}", site.broker.address)));
        let quick = ["alerts.max_age=100years", "summary.interval=200ms", "state.memory=64KiB"];
        let own: Vec<_> = own.iter().map(String::as_str).collect();
        let settings =
            Settings::with(&[&own[..], &quick, &THRESHOLDS, assignments].concat()).unwrap();
        Self { site, settings, cursor: Cursor::new(), records: Vec::new() }
    }

    /// Opens the log, appends `events`, and processes until `done` accepts the records.
    fn run(&mut self, events: &[Value], done: impl Fn(&[Value]) -> Result<(), String>) {
        let settings = &self.settings;
        let data_dir = DataDir::open(Some(&self.site.data_dir(0))).unwrap();
        let log = log::open(settings, &data_dir).unwrap();
        let submit = |event: &Value| Submission::parse(event.to_string().as_bytes()).unwrap();
        log.append(events.iter().map(submit).collect()).unwrap();

        let control = Arc::new(Control::default());
        let processor =
            Processor::new(load_engine(settings).unwrap(), &settings.state, Arc::default());
        let mut outlet = log.clone().outlet(self.cursor.clone());
        let worker = thread::spawn({
            let control = control.clone();
            move || log.process(processor, &data_dir, &control)
        });
        eventually(|| {
            for record in outlet.read(Duration::from_millis(100)).unwrap() {
                self.records.push(serde_json::from_slice(&record.to_json()).unwrap());
            }
            done(&self.records)
        });
        self.cursor = outlet.cursor().clone();
        control.stop();
        worker.join().unwrap().unwrap();
    }
}

fn gives_what_replay_gives(mut reader: Reader) {
    let events: Vec<_> = Forum::new(20).take(600).collect();
    for end in [300, 600] {
        let expected = Outcome::of(replay(&events[..end], &THRESHOLDS));
        reader.run(&events[end - 300..end], |records| {
            Outcome::of(records.to_vec()).difference(&expected).map_or(Ok(()), Err)
        });
    }
}

#[test]
fn the_embedded_log_gives_what_replay_gives() {
    gives_what_replay_gives(Reader::new(false, &[]));
}

#[test]
fn kafka_gives_what_replay_gives() {
    gives_what_replay_gives(Reader::new(true, &[]));
}

/// The fixture was made with another model and another k.
fn carries_on_from_the_fixture(mut reader: Reader) {
    let until = |kind: &'static str, field: &'static str, value: Value| {
        move |records: &[Value]| {
            let found =
                records.iter().any(|record| record["type"] == kind && record[field] == value);
            found.then_some(()).ok_or(format!("{records:#?}"))
        }
    };
    reader.run(&[], until("alert_updated", "post_id", json!("2")));

    let stored = from_lines(&fs::read_to_string(format!("{FORMAT_1}/events.jsonl")).unwrap());
    let mut new = vec![
        post("t", 6, "A stainless chain costs more, but it does not rust."),
        post("closed", 1, "No."),
    ];
    new.extend(
        ["3", "4", "5"]
            .map(|id| json!({"type": "edit", "thread_id": "t", "post_id": id, "body": "No."})),
    );
    new.push(json!({"type": "delete", "thread_id": "t", "post_id": "1"}));
    reader.run(&[&stored[..], &new].concat(), |records| {
        until("retraction", "post_id", json!("1"))(records)?;
        until("summary", "last_post_at", json!("2023-11-14T22:19:20Z"))(records)
    });

    let mut outcome = Outcome::of(reader.records);
    let mut expected = Outcome::of(replay(&[stored, new].concat(), &THRESHOLDS));
    let (notices, expected_notices) =
        (outcome.notices.get_mut("t").unwrap(), expected.notices.get_mut("t").unwrap());
    // The pending edit updates an alert that the old model raised.
    let (updated, first) = (notices.remove(0), expected_notices.drain(..5).next_back().unwrap());
    for field in ["type", "id", "author", "title", "tags", "excerpt"] {
        assert_eq!(updated[field], first[field]);
    }
    assert_eq!(updated["model"], "helpfulness-07223f64");
    assert_eq!(outcome.summaries["t"]["posts"], 3);
    (outcome.summaries, expected.summaries) = Default::default();
    assert_eq!(outcome.difference(&expected), None);
}

#[test]
fn an_embedded_log_in_format_1_opens() {
    let reader = Reader::new(false, &[]);
    let directory = reader.site.data_dir(0).join("log");
    fs::create_dir_all(&directory).unwrap();
    fs::copy(format!("{FORMAT_1}/log.sqlite"), directory.join("log.sqlite")).unwrap();
    carries_on_from_the_fixture(reader);
}

#[test]
fn a_changelog_in_format_1_opens() {
    let reader = Reader::new(true, &["kafka.partitions=1"]);
    // Appending creates the topics.
    Kafka::new(&reader.settings).unwrap().append(Vec::new()).unwrap();
    let producer = reader.site.producer("murmur2_random");
    for record in from_lines(&fs::read_to_string(format!("{FORMAT_1}/kafka.jsonl")).unwrap()) {
        let topic = reader.site.topic(record["topic"].as_str().unwrap());
        let [key, value] =
            ["key", "value"].map(|part| hex::decode(record[part].as_str().unwrap()).unwrap());
        producer.send(BaseRecord::to(&topic).key(&key).payload(&value)).unwrap();
    }
    producer.flush(PATIENCE).unwrap();
    carries_on_from_the_fixture(reader);
}
