//! The log without a broker: two queues beside the threads, in one SQLite file, so that input,
//! state and output change in one transaction.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rusqlite::Connection;
use tracing::info;

use super::{BATCH_BYTES, BATCH_EVENTS, Cursor, IDLE, Log, Outlet, Submission, Timer};
use crate::daemon::{Control, DataDir, Processor};
use crate::record::{Record, Stream};
use crate::settings::StateSettings;
use crate::state::{Durability, Store, decode, encode, is_damage};

/// Ids never repeat, and the name tells this log from an earlier one, so a cursor stays true.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS input (id INTEGER PRIMARY KEY, value BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS output (id INTEGER PRIMARY KEY AUTOINCREMENT, value BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS log AS SELECT 'embedded/' || hex(randomblob(8)) AS name;
";

const SCRUB_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct Embedded {
    store: Mutex<Store>,
    /// Held while waiting for the store, so that a busy processor cannot take it again and again.
    turnstile: Mutex<()>,
    appended: Condvar,
    /// Turns that were committed. Readers wait on this, so that they too pass the turnstile.
    turns: Mutex<u64>,
    published: Condvar,
    name: String,
    scrub_interval: Duration,
}

impl Embedded {
    pub fn open(data_dir: &DataDir, settings: &StateSettings) -> Result<Self> {
        let path = data_dir.private_directory("log")?.join("log.sqlite");
        let open = || {
            let mut store = Store::open(&path, Store::CACHE_BYTES, Durability::Original)?;
            let name = store.atomically(|store| {
                store.db().execute_batch(SCHEMA)?;
                Ok(store.db().query_row("SELECT name FROM log", [], |row| row.get(0))?)
            })?;
            Ok((store, name))
        };
        let (store, name) = open().map_err(|error| explain(error, data_dir))?;
        Ok(Self {
            store: Mutex::new(store),
            turnstile: Mutex::new(()),
            appended: Condvar::new(),
            turns: Mutex::new(0),
            published: Condvar::new(),
            name,
            scrub_interval: SCRUB_INTERVAL.min(settings.erase_step()),
        })
    }

    /// A panic may have left half a transaction, which nobody must commit.
    fn lock(&self) -> Result<MutexGuard<'_, Store>> {
        let _next_in_line = self.turnstile.lock();
        self.store.lock().map_err(|_| anyhow!("the embedded log was left in an unknown state"))
    }

    fn turns(&self) -> MutexGuard<'_, u64> {
        self.turns.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self, mut processor: Processor, control: &Control) -> Result<()> {
        processor.resume(&*self.lock()?)?;
        info!("ready");
        control.set_ready(true);
        let mut scrub = Timer::every(self.scrub_interval);
        while control.carries_on() {
            let mut store = self.lock()?;
            if scrub.is_due() {
                store.scrub()?;
            }
            if turn(&mut store, &mut processor)? {
                *self.turns() += 1;
                self.published.notify_all();
            } else {
                drop(self.appended.wait_timeout(store, IDLE));
            }
        }
        self.lock()?.scrub()
    }
}

/// Processes what is waiting, and says whether there was anything to do.
fn turn(store: &mut Store, processor: &mut Processor) -> Result<bool> {
    let waiting = read_queue(store.db(), "input", 0)?;
    let events = waiting.iter().map(|(_, event)| decode(event)).collect::<Result<_, _>>()?;
    let span = "SELECT (SELECT max(id) FROM input) - (SELECT min(id) FROM input) + 1";
    let lag: Option<i64> = store.db().prepare_cached(span)?.query_row([], |row| row.get(0))?;
    processor.metrics().lag.set(lag.unwrap_or(0) - waiting.len() as i64);
    let output = processor.turn(events, store)?;
    if waiting.is_empty() && output.entries.is_empty() {
        return Ok(false);
    }
    store.atomically(|store| {
        output.entries.iter().try_for_each(|entry| store.put(entry))?;
        let records = output.records.iter().filter(|record| record.stream() != Stream::Scores);
        push_queue(store.db(), "output", records.map(Record::to_json))?;
        trim_queue(store.db(), "input", waiting.last().map_or(0, |(id, _)| *id))
    })?;
    processor.settle(&output);
    Ok(true)
}

impl Log for Embedded {
    fn append(&self, events: Vec<Submission>) -> Result<()> {
        let values = events.iter().map(|submission| encode(&submission.event));
        self.lock()?.atomically(|store| push_queue(store.db(), "input", values))?;
        self.appended.notify_all();
        Ok(())
    }

    fn process(&self, processor: Processor, data_dir: &DataDir, control: &Control) -> Result<()> {
        self.run(processor, control).map_err(|error| explain(error, data_dir))
    }

    fn outlet(self: Arc<Self>, cursor: Cursor) -> Box<dyn Outlet> {
        Box::new(EmbeddedOutlet { log: self, cursor })
    }
}

struct EmbeddedOutlet {
    log: Arc<Embedded>,
    cursor: Cursor,
}

impl EmbeddedOutlet {
    fn last_read(&self) -> i64 {
        self.cursor.get(&self.log.name).copied().unwrap_or(0)
    }
}

impl Outlet for EmbeddedOutlet {
    fn read(&mut self, wait: Duration) -> Result<Vec<Record>> {
        let seen = *self.log.turns();
        let mut rows = read_queue(self.log.lock()?.db(), "output", self.last_read())?;
        if rows.is_empty() {
            drop(self.log.published.wait_timeout_while(self.log.turns(), wait, |now| *now == seen));
            rows = read_queue(self.log.lock()?.db(), "output", self.last_read())?;
        }
        let records = rows.iter().map(|(_, json)| serde_json::from_slice(json).ok());
        let records = records.collect::<Option<_>>().context("a stored record is damaged")?;
        self.cursor.extend(rows.last().map(|(id, _)| (self.log.name.clone(), *id)));
        Ok(records)
    }

    fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    fn acknowledge(&mut self) -> Result<()> {
        self.log.lock()?.atomically(|store| trim_queue(store.db(), "output", self.last_read()))
    }
}

fn push_queue(db: &Connection, queue: &str, values: impl Iterator<Item = Vec<u8>>) -> Result<()> {
    let mut insert = db.prepare_cached(&format!("INSERT INTO {queue} (value) VALUES (?1)"))?;
    for value in values {
        insert.execute([value])?;
    }
    Ok(())
}

fn read_queue(db: &Connection, queue: &str, after: i64) -> Result<Vec<(i64, Vec<u8>)>> {
    let mut select =
        db.prepare_cached(&format!("SELECT id, value FROM {queue} WHERE id > ?1 ORDER BY id"))?;
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for row in select.query_map([after], |row| <(i64, Vec<u8>)>::try_from(row))? {
        let (id, value) = row?;
        bytes += value.len();
        batch.push((id, value));
        if batch.len() >= BATCH_EVENTS || bytes >= BATCH_BYTES {
            break;
        }
    }
    Ok(batch)
}

fn trim_queue(db: &Connection, queue: &str, through: i64) -> Result<()> {
    db.prepare_cached(&format!("DELETE FROM {queue} WHERE id <= ?1"))?.execute([through])?;
    Ok(())
}

fn explain(error: anyhow::Error, data_dir: &DataDir) -> anyhow::Error {
    if is_damage(&error) {
        let directory = data_dir.path().join("log");
        error.context(format!(
            "the embedded log is damaged; restore {} from a backup, or remove it and import the forum again",
            directory.display()
        ))
    } else {
        data_dir.explain(error)
    }
}
