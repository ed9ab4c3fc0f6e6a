//! Entries on disk, in SQLite. A transaction is always open, so writes are saved in bulk.

use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Archive, Entry, Unreadable};
use crate::event::Id;

const FORMAT: u8 = 1;

/// A head has the empty string for its `post`, which no post id can be.
const SCHEMA: &str = "
    CREATE TABLE entries (
        thread TEXT NOT NULL,
        post TEXT NOT NULL,
        summary_pending INTEGER NOT NULL,
        active_at INTEGER,
        checksum INTEGER NOT NULL,
        value BLOB NOT NULL,
        UNIQUE (thread, post)
    );
    CREATE INDEX pending ON entries (thread) WHERE summary_pending;
    CREATE TABLE checkpoint (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, value BLOB NOT NULL);
";

/// What a power cut may cost.
#[derive(Debug, Clone, Copy)]
pub enum Durability {
    /// The last commits, since they can be read again from elsewhere.
    Copy,
    /// Nothing that was committed.
    Original,
}

pub struct Store {
    db: Connection,
}

impl Store {
    /// SQLite's page cache, for all of a daemon's stores together. The system's cache is behind it.
    pub const CACHE_BYTES: usize = 4 << 20;

    pub fn open(path: &Path, cache_bytes: usize, durability: Durability) -> Result<Self> {
        let db = Connection::open(path)?;
        // Without `secure_delete`, removed text would linger in free pages.
        db.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE;
             PRAGMA journal_mode = WAL;
             PRAGMA secure_delete = ON;",
        )?;
        let synchronous = match durability {
            Durability::Copy => "NORMAL",
            Durability::Original => "FULL",
        };
        db.pragma_update(None, "synchronous", synchronous)?;
        db.pragma_update(None, "cache_size", -(cache_bytes as i64 / 1024))?;
        Self::prepare(db)
    }

    /// A store in an unnamed file that goes when it is dropped.
    pub fn temporary() -> Result<Self> {
        Self::prepare(Connection::open("")?)
    }

    fn prepare(db: Connection) -> Result<Self> {
        db.execute_batch("BEGIN")?;
        match db.pragma_query_value(None, "user_version", |row| row.get(0))? {
            FORMAT => {}
            0 => {
                db.execute_batch(SCHEMA)?;
                db.pragma_update(None, "user_version", FORMAT)?;
            }
            other => return Err(Unreadable::Format(other).into()),
        }
        Ok(Self { db })
    }

    /// Visible to [`Archive::load`] at once, and durable after [`Self::save`].
    pub fn put(&mut self, entry: &Entry) -> Result<()> {
        let (schedule, post) = (entry.schedule()?, entry.post_id.as_deref().unwrap_or_default());
        let mut upsert = self.db.prepare_cached(
            "INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
             SET summary_pending = ?3, active_at = ?4, checksum = ?5, value = ?6",
        )?;
        upsert.execute(params![
            &*entry.thread_id,
            post,
            schedule.summary_pending,
            schedule.active_at,
            checksum(&[entry.thread_id.as_bytes(), post.as_bytes(), &entry.value]),
            entry.value,
        ])?;
        Ok(())
    }

    /// Commits what was put, together with the caller's note of how far that reaches.
    pub fn save(&mut self, checkpoint: &[u8]) -> Result<()> {
        let note = params![checksum(&[checkpoint]), checkpoint];
        self.db.execute("REPLACE INTO checkpoint VALUES (0, ?1, ?2)", note)?;
        self.scrub()
    }

    /// Commits `work`, or none of it.
    pub fn atomically<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result =
            work(self).and_then(|value| Ok(self.db.execute_batch("COMMIT").map(|()| value)?));
        // SQLite rolls back by itself after some errors.
        self.db.execute_batch(if self.db.is_autocommit() { "BEGIN" } else { "ROLLBACK; BEGIN" })?;
        result
    }

    /// For tables that must change together with the entries.
    pub fn db(&self) -> &Connection {
        &self.db
    }

    /// Commits, and removes the older copies of pages, with the text in them.
    pub fn scrub(&mut self) -> Result<()> {
        Ok(self.db.execute_batch("COMMIT; PRAGMA wal_checkpoint(TRUNCATE); BEGIN")?)
    }

    pub fn checkpoint(&self) -> Result<Option<Vec<u8>>> {
        let query = "SELECT checksum, value FROM checkpoint";
        let stored =
            self.db.query_row(query, [], |row| <(i64, Vec<u8>)>::try_from(row)).optional()?;
        stored.map(|(sum, value)| verify(sum, &[&value]).map(|()| value)).transpose()
    }

    pub fn threads_awaiting_summary(&self) -> Result<Vec<Id>> {
        self.thread_ids("SELECT thread FROM entries WHERE summary_pending", [])
    }

    /// Up to `limit` threads that last changed before the Unix time `cutoff`.
    pub fn threads_idle_since(&self, cutoff: i64, limit: u32) -> Result<Vec<Id>> {
        // Made on first use, so that only those who set a retention pay for its upkeep.
        self.db.execute_batch(
            "CREATE INDEX IF NOT EXISTS active ON entries (active_at) WHERE active_at IS NOT NULL",
        )?;
        self.thread_ids("SELECT thread FROM entries WHERE active_at < ?1 LIMIT ?2", (cutoff, limit))
    }

    fn thread_ids(&self, query: &str, parameters: impl rusqlite::Params) -> Result<Vec<Id>> {
        let mut query = self.db.prepare_cached(query)?;
        Ok(query.query_map(parameters, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}

impl Archive for Store {
    fn load(&self, thread_id: &Id) -> Result<Vec<Entry>> {
        let mut query = self
            .db
            .prepare_cached("SELECT post, checksum, value FROM entries WHERE thread = ?1")?;
        let rows = query.query_map([&**thread_id], |row| <(Id, i64, Vec<u8>)>::try_from(row))?;
        rows.map(|row| {
            let (post, sum, value) = row?;
            verify(sum, &[thread_id.as_bytes(), post.as_bytes(), &value])?;
            let post_id = Some(post).filter(|post| !post.is_empty());
            Ok(Entry { thread_id: thread_id.clone(), post_id, value })
        })
        .collect()
    }
}

/// SQLite notices damage to its structure, but not to the values within.
fn checksum(parts: &[&[u8]]) -> i64 {
    parts.iter().fold(0, |seed, part| xxh3_64_with_seed(part, seed)).cast_signed()
}

fn verify(sum: i64, parts: &[&[u8]]) -> Result<()> {
    anyhow::ensure!(sum == checksum(parts), Unreadable::Damaged("a checksum does not match"));
    Ok(())
}

/// Whether an error means that a store's content cannot be trusted, rather than that its disk
/// is full or failing.
pub fn is_damage(error: &anyhow::Error) -> bool {
    match (error.downcast_ref(), error.downcast_ref::<rusqlite::Error>()) {
        (Some(Unreadable::Damaged(_)), _) => true,
        (_, Some(error)) => error.sqlite_error_code().is_none_or(|code| {
            matches!(
                code,
                ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown
            )
        }),
        _ => false,
    }
}
