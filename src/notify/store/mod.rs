//! The notifier's SQLite database. Unlike thread state it cannot be rebuilt, so it is migrated.

pub mod alerts;
pub mod channels;
pub(super) mod columns;
pub mod overview;
pub mod subscribers;
pub mod summaries;

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use super::random_secret;
use crate::log::Cursor;
use crate::state::is_damage;
use columns::{Json, Millis};

/// The format's version is the number of these that were applied. Never edit one; add another.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/1.sql")];

const PRUNED_AT_ONCE: u32 = 2000;

#[derive(Clone)]
pub struct Store {
    /// This lock is fair, so a flood of records cannot starve requests.
    db: Arc<Mutex<Connection>>,
    path: PathBuf,
}

/// A job for the database, run as one transaction.
pub trait Job<T>: FnOnce(&Connection) -> Result<T> + Send + 'static {}
impl<T, F: FnOnce(&Connection) -> Result<T> + Send + 'static> Job<T> for F {}

#[derive(Clone, Copy)]
enum Survives {
    PowerLoss,
    Crash,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let db = connect(path).map_err(|error| explain(error, path))?;
        Ok(Self { db: Arc::new(Mutex::new(db)), path: path.to_owned() })
    }

    /// Adds what to do, if the error came from the database.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if error.is::<rusqlite::Error>() { explain(error, &self.path) } else { error }
    }

    pub async fn read<T: Send + 'static>(&self, job: impl Job<T>) -> Result<T> {
        self.with(|db| job(db)).await
    }

    /// Returns once the change is on disk.
    pub async fn write<T: Send + 'static>(&self, job: impl Job<T>) -> Result<T> {
        self.with(|db| transact(db, Survives::PowerLoss, job)).await
    }

    /// Does not wait for the disk: for changes whose loss in a power cut only repeats some work.
    pub async fn note<T: Send + 'static>(&self, job: impl Job<T>) -> Result<T> {
        self.with(|db| transact(db, Survives::Crash, job)).await
    }

    /// [`Self::write`] for a plain thread, or for a time when nothing else runs.
    pub fn blocking_write<T>(&self, job: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        transact(&mut futures_executor::block_on(self.db.lock()), Survives::PowerLoss, job)
    }

    /// [`Self::note`] for a plain thread.
    pub fn blocking_note<T>(&self, job: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        transact(&mut futures_executor::block_on(self.db.lock()), Survives::Crash, job)
    }

    /// Empties the write-ahead log, whose older copies of pages may hold withdrawn text.
    pub async fn erase_traces(&self) -> Result<()> {
        self.with(|db| Ok(db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)).await
    }

    /// A consistent copy in an unnamed file, made without holding up deliveries.
    pub async fn back_up(&self) -> Result<File> {
        let path = self.path.clone();
        let copy = move || {
            let copy = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            let db = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            db.execute("VACUUM INTO ?1", [copy.path().to_string_lossy()])?;
            Ok(copy.into_file())
        };
        spawn_blocking(copy).await?
    }

    async fn with<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut db = self.db.clone().lock_owned().await;
        spawn_blocking(move || job(&mut db)).await?
    }
}

fn explain(error: anyhow::Error, path: &Path) -> anyhow::Error {
    let advice = if is_damage(&error) {
        "; it is damaged, so restore a backup, or move its directory away to start with no subscribers"
    } else if error.is::<rusqlite::Error>() {
        "; free some space there or mend the disk, and start again"
    } else {
        ""
    };
    error.context(format!("cannot use {}{advice}", path.display()))
}

fn connect(path: &Path) -> Result<Connection> {
    // SQLite gives its other files the permissions of this one.
    File::options().append(true).create(true).mode(0o600).open(path)?;
    let mut db = Connection::open(path)?;
    db.set_prepared_statement_cache_capacity(64);
    // Only emptying the log ever waits, for a backup that is being read; it can try again later.
    db.busy_timeout(Duration::from_millis(100))?;
    db.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA secure_delete = ON;
         PRAGMA foreign_keys = ON;
         PRAGMA temp_store = MEMORY;
         PRAGMA cache_size = -2048;",
    )?;
    transact(&mut db, Survives::PowerLoss, |db| migrate(db, &MIGRATIONS))?;
    Ok(db)
}

fn migrate(db: &Connection, migrations: &[&str]) -> Result<()> {
    let found: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let latest = migrations.len() as u32;
    ensure!(
        found <= latest,
        "it has format {found}, and this threadsift knows only up to {latest}; \
         upgrade threadsift, or restore a backup"
    );
    for migration in &migrations[found as usize..] {
        db.execute_batch(migration)?;
    }
    Ok(db.pragma_update(None, "user_version", latest)?)
}

fn transact<T>(
    db: &mut Connection,
    survives: Survives,
    job: impl FnOnce(&Connection) -> Result<T>,
) -> Result<T> {
    db.execute_batch(match survives {
        Survives::PowerLoss => "PRAGMA synchronous = FULL",
        Survives::Crash => "PRAGMA synchronous = NORMAL",
    })?;
    let transaction = db.transaction()?;
    let result = job(&transaction)?;
    transaction.commit()?;
    Ok(result)
}

pub(super) fn signing_key(db: &Connection) -> Result<String> {
    db.execute("INSERT OR IGNORE INTO meta VALUES ('signing_key', ?1)", [random_secret()])?;
    Ok(db.query_row("SELECT value FROM meta WHERE name = 'signing_key'", [], |row| row.get(0))?)
}

pub(super) fn cursor(db: &Connection) -> Result<Cursor> {
    let query = "SELECT value FROM meta WHERE name = 'cursor'";
    let stored = db.query_row(query, [], |row| row.get(0)).optional()?;
    Ok(stored.map(|Json(cursor)| cursor).unwrap_or_default())
}

pub(super) fn set_cursor(db: &Connection, cursor: &Cursor) -> Result<()> {
    db.prepare_cached("REPLACE INTO meta VALUES ('cursor', ?1)")?.execute([Json(cursor)])?;
    Ok(())
}

/// Deletes some of the alerts and finished deliveries from before these times, and says whether
/// there were any.
pub fn prune(db: &Connection, alerts: Timestamp, deliveries: Timestamp) -> Result<bool> {
    let mut pruned = 0;
    for (table, time, cutoff) in
        [("alerts", "received_at", alerts), ("outbox", "finished_at", deliveries)]
    {
        let delete = format!(
            "DELETE FROM {table} WHERE rowid IN
             (SELECT rowid FROM {table} WHERE {time} < ?1 LIMIT {PRUNED_AT_ONCE})"
        );
        pruned += db.prepare_cached(&delete)?.execute([Millis(cutoff)])?;
    }
    Ok(pruned > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_missing_migrations_run_and_a_newer_format_is_refused() {
        let db = Connection::open_in_memory().unwrap();
        migrate(&db, &MIGRATIONS).unwrap();
        let key = signing_key(&db).unwrap();

        let next = [&MIGRATIONS[..], &["ALTER TABLE meta ADD COLUMN added TEXT"]].concat();
        migrate(&db, &next).unwrap();
        migrate(&db, &next).unwrap();
        let kept: String =
            db.query_row("SELECT value, added FROM meta", [], |row| row.get(0)).unwrap();
        assert_eq!(kept, key);
        assert!(migrate(&db, &MIGRATIONS).unwrap_err().to_string().contains("upgrade threadsift"));
    }
}
