//! Events on disk, waiting to be sorted. SQLite sorts in files what does not fit in its cache.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Connection, params};

const SCHEMA: &str = "
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA cache_size = -16384;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS events (time INTEGER, opens INTEGER, json BLOB);
    CREATE TABLE IF NOT EXISTS finished_threads (id INTEGER PRIMARY KEY);
";

const ADVICE: &str = "cannot sort the events on disk; set TMPDIR to a directory with more room";

pub struct Spool {
    db: Connection,
}

impl Spool {
    /// A spool in an unnamed file that goes when it is dropped.
    pub fn temporary() -> Result<Self> {
        Self::open(Path::new(""))
    }

    pub(super) fn open(path: &Path) -> Result<Self> {
        let db = Connection::open(path)?;
        db.execute_batch(SCHEMA)?;
        Ok(Self { db })
    }

    pub(super) fn push(&self, time: Timestamp, opens_thread: bool, json: &[u8]) -> Result<()> {
        let mut insert = self.db.prepare_cached("INSERT INTO events VALUES (?, ?, ?)")?;
        insert.execute(params![time.as_microsecond(), opens_thread, json]).context(ADVICE)?;
        Ok(())
    }

    /// Saves what was pushed, so that a later run need not read this thread again.
    pub(super) fn finish_thread(&self, id: u64) -> Result<()> {
        self.db.execute("INSERT INTO finished_threads VALUES (?)", [id.cast_signed()])?;
        Ok(self.db.execute_batch("COMMIT; BEGIN")?)
    }

    pub(super) fn has_thread(&self, id: u64) -> Result<bool> {
        let mut find = self.db.prepare_cached("SELECT 1 FROM finished_threads WHERE id = ?")?;
        Ok(find.exists([id.cast_signed()])?)
    }

    pub fn count(&self) -> Result<u64> {
        let count: i64 = self.db.query_row("SELECT count(*) FROM events", [], |row| row.get(0))?;
        Ok(count.cast_unsigned())
    }

    /// Oldest first. Within one instant, opening posts come first, and then the order of reading.
    pub fn for_each(&self, mut emit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut sorted =
            self.db.prepare("SELECT json FROM events ORDER BY time, opens DESC, rowid")?;
        let mut rows = sorted.query([])?;
        while let Some(row) = rows.next().context(ADVICE)? {
            emit(row.get_ref(0)?.as_blob()?)?;
        }
        Ok(())
    }
}
