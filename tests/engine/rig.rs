//! An engine with a store behind it and a clock that tests move.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use threadsift::engine::{Engine, Step};
use threadsift::event::{Arrival, Event};
use threadsift::models::load_engine;
use threadsift::record::Record;
use threadsift::settings::Settings;
use threadsift::state::{Entry, Store};

use crate::support::threadsift;

pub struct Rig {
    pub engine: Engine,
    pub store: Store,
    /// Every entry that was written, in order.
    pub changelog: Vec<Entry>,
    now: Timestamp,
}

impl Rig {
    pub fn new(assignments: &[&str]) -> Self {
        // For the runtime that it installs.
        threadsift();
        let mut settings = Settings::with(assignments).unwrap();
        settings.alerts.max_age = None;
        let (engine, store) = (load_engine(&settings).unwrap(), Store::temporary().unwrap());
        Self {
            engine,
            store,
            changelog: Vec::new(),
            now: Timestamp::from_second(1_800_000_000).unwrap(),
        }
    }

    /// Starts again with no threads, which is quicker than loading the models again.
    pub fn reset(&mut self) {
        (self.store, self.changelog) = (Store::temporary().unwrap(), Vec::new());
        self.engine.clear();
    }

    /// Loses everything but the store.
    pub fn restart(&mut self) {
        self.engine.clear();
        self.engine.resume_summaries(self.store.threads_awaiting_summary().unwrap(), self.now);
    }

    pub fn process(&mut self, events: &[Value]) -> Vec<Value> {
        let arrival = Arrival { now: self.now, recorded_at: None };
        let parse = |event: &Value| Event::parse(event.to_string().as_bytes(), arrival).unwrap();
        let events = events.iter().map(parse).collect();
        self.step(|engine, step| engine.process(events, step))
    }

    /// Lets time pass, and makes the summaries that fall due.
    pub fn wait(&mut self, seconds: i64) -> Vec<Value> {
        self.now += SignedDuration::from_secs(seconds);
        self.step(|engine, step| engine.summarise(step.now, usize::MAX, step))
    }

    pub fn step<T>(
        &mut self,
        work: impl FnOnce(&mut Engine, &mut Step<'_>) -> anyhow::Result<T>,
    ) -> Vec<Value> {
        let mut out = Vec::new();
        work(&mut self.engine, &mut Step { now: self.now, archive: &self.store, out: &mut out })
            .unwrap();
        for entry in self.engine.take_entries() {
            self.store.put(&entry).unwrap();
            self.changelog.push(entry);
        }
        self.engine.make_room();
        out.iter().map(Record::to_json).map(|json| serde_json::from_slice(&json).unwrap()).collect()
    }
}
