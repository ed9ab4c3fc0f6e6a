//! Where events wait and records go: Kafka, or a log in `data_dir` when no brokers are set.

mod embedded;
pub mod kafka;
mod submission;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use embedded::Embedded;
use kafka::Kafka;
pub use submission::Submission;

use crate::daemon::{Control, DataDir, Processor};
use crate::record::Record;
use crate::settings::{Misconfigured, Settings};

/// A batch is whatever is waiting, up to these limits. It never waits to fill.
const BATCH_EVENTS: usize = 1000;
const BATCH_BYTES: usize = 1 << 20;

/// The longest sleep of a processing loop. An event that arrives ends it at once.
const IDLE: Duration = Duration::from_millis(100);

/// Every method blocks.
pub trait Log: Send + Sync {
    /// Returns once all of the events are durable. After an error, some of them may be.
    fn append(&self, events: Vec<Submission>) -> Result<()>;

    /// Feeds events to the processor and commits its output, until told to stop.
    fn process(&self, processor: Processor, data_dir: &DataDir, control: &Control) -> Result<()>;

    /// Reads the records that follow `cursor`; with an empty one, all that are still there.
    fn outlet(self: Arc<Self>, cursor: Cursor) -> Box<dyn Outlet>;
}

/// How far an [`Outlet`] has read each part of its log. The reader stores it with its own data.
pub type Cursor = BTreeMap<String, i64>;

/// Committed alerts, updates, retractions, summaries and removals, from every partition.
///
/// A thread's alert records are in order, and so are its summary records, but either kind may
/// overtake the other.
pub trait Outlet: Send {
    /// Waits up to `wait` for the first record. After an error, calling again reconnects.
    fn read(&mut self, wait: Duration) -> Result<Vec<Record>>;

    /// Just past the last record that was returned.
    fn cursor(&self) -> &Cursor;

    /// Says that the cursor is stored, so the log may drop what lies before it.
    fn acknowledge(&mut self) -> Result<()>;
}

pub fn open(settings: &Settings, data_dir: &DataDir) -> Result<Arc<dyn Log>> {
    Ok(match settings.kafka.brokers {
        Some(_) => Arc::new(Kafka::new(settings).map_err(Misconfigured)?),
        None => Arc::new(Embedded::open(data_dir, &settings.state)?),
    })
}

/// Whether a periodic job should run now. The first call says yes.
struct Timer {
    interval: Duration,
    last: Option<Instant>,
}

impl Timer {
    fn every(interval: Duration) -> Self {
        Self { interval, last: None }
    }

    fn is_due(&mut self) -> bool {
        let due = self.last.is_none_or(|last| last.elapsed() >= self.interval);
        if due {
            self.last = Some(Instant::now());
        }
        due
    }
}
