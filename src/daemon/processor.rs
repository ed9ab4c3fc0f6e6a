//! One turn of the daemon's loop, whichever log its events come from.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::Metrics;
use crate::engine::{Engine, Step};
use crate::event::{Action, Event, Id};
use crate::record::Record;
use crate::settings::{AlertSettings, StateSettings};
use crate::state::{Archive, Entry, Store};

/// Background work in one turn: little enough not to hold up alerts, and it grows with the batch
/// so that it cannot fall behind for good.
const CHORES_PER_TURN: usize = 64;

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// The stores that hold this daemon's threads.
pub trait Stores: Archive {
    fn all(&self) -> impl Iterator<Item = &Store>;
}

impl Stores for Store {
    fn all(&self) -> impl Iterator<Item = &Store> {
        std::iter::once(self)
    }
}

/// What a turn made. The log must commit all of it, with its position, or none.
pub struct Output {
    pub records: Vec<Record>,
    pub entries: Vec<Entry>,
    events: usize,
    began: Instant,
    /// When each new post reached the log.
    arrivals: Vec<Timestamp>,
}

pub struct Processor {
    engine: Engine,
    retention: Option<Duration>,
    next_sweep: Instant,
    metrics: Arc<Metrics>,
    reloads: Option<Receiver<AlertSettings>>,
}

impl Processor {
    pub fn new(engine: Engine, settings: &StateSettings, metrics: Arc<Metrics>) -> Self {
        Self {
            engine,
            retention: settings.retention,
            next_sweep: Instant::now(),
            metrics,
            reloads: None,
        }
    }

    /// Each turn begins by taking up the thresholds that were sent since the last.
    pub fn with_reloads(self, reloads: Receiver<AlertSettings>) -> Self {
        Self { reloads: Some(reloads), ..self }
    }

    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// Discards what is in memory, and carries on from what the stores hold.
    pub fn resume(&mut self, stores: &impl Stores) -> Result<()> {
        self.engine.clear();
        for store in stores.all() {
            self.engine.resume_summaries(store.threads_awaiting_summary()?, Timestamp::now());
        }
        Ok(())
    }

    /// Forgets idle threads, processes `events` and makes the summaries that are due.
    pub fn turn(&mut self, events: Vec<Event>, stores: &impl Stores) -> Result<Output> {
        if let Some(reloaded) = self.reloads.iter().flat_map(Receiver::try_iter).last() {
            self.engine.set_thresholds(reloaded);
        }
        let (began, arrivals) = (Instant::now(), events.iter().filter_map(arrival).collect());
        let (now, count, mut records) = (Timestamp::now(), events.len(), Vec::new());
        let step = &mut Step { now, archive: stores, out: &mut records };
        let chores = CHORES_PER_TURN + count / 2;
        for id in self.idle_threads(stores, now, chores)? {
            self.engine.forget(&id, step)?;
        }
        self.engine.process(events, step)?;
        self.engine.summarise(now, chores, step)?;
        Ok(Output { records, entries: self.engine.take_entries(), events: count, began, arrivals })
    }

    /// To be called once a turn's output is committed and its entries are in the stores.
    pub fn settle(&mut self, output: &Output) {
        self.engine.keep_active_threads();
        let (threads, bytes) = self.engine.usage();
        self.metrics.threads.set(threads as i64);
        self.metrics.thread_bytes.set(bytes as i64);
        self.metrics.events.inc_by(output.events as u64);
        self.metrics.count_records(&output.records);
        self.metrics.time_batch(output.began, &output.arrivals);
    }

    fn idle_threads(
        &mut self,
        stores: &impl Stores,
        now: Timestamp,
        limit: usize,
    ) -> Result<Vec<Id>> {
        let mut idle = Vec::new();
        if let Some(retention) = self.retention.filter(|_| Instant::now() >= self.next_sweep) {
            let cutoff = now.saturating_sub(retention)?.as_second();
            for store in stores.all() {
                idle.extend(store.threads_idle_since(cutoff, (limit - idle.len()) as u32)?);
            }
            if idle.len() < limit {
                self.next_sweep = Instant::now() + SWEEP_INTERVAL;
            }
        }
        Ok(idle)
    }
}

fn arrival(event: &Event) -> Option<Timestamp> {
    match &event.action {
        Action::Write(_, post) => post.recorded_at,
        _ => None,
    }
}
