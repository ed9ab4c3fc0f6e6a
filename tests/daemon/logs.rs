//! Both logs, through the interface that the rest of the daemon uses.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde_json::Value;
use threadsift::daemon::{Control, DataDir, Processor};
use threadsift::log::{self, Cursor, Submission};
use threadsift::models::load_engine;
use threadsift::settings::Settings;

use crate::eventually;
use crate::site::Site;
use crate::support::forum::{Forum, THRESHOLDS};
use crate::support::{Outcome, replay};

/// Opens the log three times, and carries nothing over but the outlet's cursor.
fn gives_what_replay_gives(site: &Site, assignments: &[String]) {
    let quick = ["alerts.max_age=100years", "summary.interval=200ms", "state.memory=64KiB"];
    let assignments: Vec<_> =
        assignments.iter().map(String::as_str).chain(quick).chain(THRESHOLDS).collect();
    let settings = Settings::with(&assignments).unwrap();
    let events: Vec<_> = Forum::new(20).take(600).collect();
    let (mut cursor, mut records) = (Cursor::new(), Vec::<Value>::new());
    for end in [200, 400, 600] {
        let expected = Outcome::of(replay(&events[..end], &THRESHOLDS));
        let data_dir = DataDir::open(Some(&site.data_dir(0))).unwrap();
        let log = log::open(&settings, &data_dir).unwrap();
        let submit = |event: &Value| Submission::parse(event.to_string().as_bytes()).unwrap();
        log.append(events[end - 200..end].iter().map(submit).collect()).unwrap();

        let control = Arc::new(Control::default());
        let processor =
            Processor::new(load_engine(&settings).unwrap(), &settings.state, Arc::default());
        let mut outlet = log.clone().outlet(cursor);
        let worker = thread::spawn({
            let control = control.clone();
            move || log.process(processor, &data_dir, &control)
        });
        eventually(|| {
            let read = outlet.read(Duration::from_millis(100)).unwrap();
            records.extend(
                read.iter()
                    .map(|record| serde_json::from_slice(&record.to_json()).unwrap())
                    .collect::<Vec<Value>>(),
            );
            Outcome::of(records.clone()).difference(&expected).map_or(Ok(()), Err)
        });
        cursor = outlet.cursor().clone();
        if end == 400 {
            outlet.acknowledge().unwrap();
        }
        control.stop();
        worker.join().unwrap().unwrap();
    }
}

#[test]
fn the_embedded_log_gives_what_replay_gives() {
    gives_what_replay_gives(&Site::new(), &[]);
}

#[test]
fn kafka_gives_what_replay_gives() {
    let site = Site::new();
    let topics = ["posts", "alerts", "summaries", "dead_letters"];
    let mut assignments =
        topics.map(|name| format!("kafka.topics.{name}={}", site.topic(name))).to_vec();
    assignments.push(format!("kafka.brokers={}", site.broker.address));
    assignments.push(format!("kafka.group={}", site.group));
    gives_what_replay_gives(&site, &assignments);
}
