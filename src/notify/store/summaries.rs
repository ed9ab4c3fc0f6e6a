//! Every thread's current summary.

use anyhow::Result;
use rusqlite::Connection;

use super::columns::{Json, Queries};
use crate::record::Summary;

pub fn get(db: &Connection, thread_id: &str) -> Result<Option<Summary>> {
    let stored = db.value("SELECT record FROM summaries WHERE thread_id = ?1", [thread_id])?;
    Ok(stored.map(|Json(summary)| summary))
}

/// Says whether it differs from the one before.
pub(in crate::notify) fn put(db: &Connection, summary: &Summary) -> Result<bool> {
    let upsert = "INSERT INTO summaries VALUES (?1, ?2)
                  ON CONFLICT DO UPDATE SET record = ?2 WHERE record != ?2";
    Ok(db.run(upsert, (&summary.thread.thread_id, Json(summary)))? > 0)
}

/// Says whether there was one.
pub(in crate::notify) fn remove(db: &Connection, thread_id: &str) -> Result<bool> {
    Ok(db.run("DELETE FROM summaries WHERE thread_id = ?1", [thread_id])? > 0)
}
