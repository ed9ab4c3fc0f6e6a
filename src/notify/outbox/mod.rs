//! What waits to be sent, and what became of it. Every function takes the time as an argument.
//!
//! A delivery is `queue`d, `claim`ed when it is due, and `settle`d by the outcome of sending it.

mod claim;
pub(super) mod queue;
mod settle;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, Row};
use serde::Serialize;

pub use claim::{Claim, Content, Parcel, claim};
pub use settle::settle;
pub(super) use settle::settle_trial;

use super::Channel;
use super::store::channels;
use super::store::columns::{Millis, Queries, optional_time};

/// The type of the record that a delivery tells of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Alert,
    AlertUpdated,
    Retraction,
    Summary,
    SummaryRemoved,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Waiting,
    Sent,
    Cancelled,
    Expired,
    Failed,
}

/// One record for one channel.
#[derive(Debug, Clone)]
pub(super) struct Delivery {
    pub id: i64,
    pub kind: Kind,
    /// An alert's id, or a summary's thread id.
    pub subject: String,
    pub digest: bool,
    pub due_at: Timestamp,
    pub next_at: Timestamp,
    pub attempts: u32,
    pub message_id: Option<String>,
    pub state: State,
    pub note: Option<String>,
    pub finished_at: Option<Timestamp>,
}

impl Delivery {
    /// The latest of its kind about `subject` that was sent on `channel`, or waits to be.
    pub fn latest(
        db: &Connection,
        channel: i64,
        kind: Kind,
        subject: &str,
    ) -> Result<Option<Self>> {
        let query = "SELECT * FROM outbox INDEXED BY outbox_by_subject
                     WHERE subject = ?1 AND channel = ?2 AND kind = ?3
                     AND state IN ('waiting', 'sent') ORDER BY id DESC LIMIT 1";
        Ok(db.all(query, (subject, channel, kind), Self::read)?.pop())
    }

    pub fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (Millis(due_at), Millis(next_at)) = (row.get("due_at")?, row.get("next_at")?);
        Ok(Self {
            id: row.get("id")?,
            kind: row.get("kind")?,
            subject: row.get("subject")?,
            digest: row.get("digest")?,
            due_at,
            next_at,
            attempts: row.get("attempts")?,
            message_id: row.get("message_id")?,
            state: row.get("state")?,
            note: row.get("note")?,
            finished_at: optional_time(row, "finished_at")?,
        })
    }

    fn finish(&self, db: &Connection, state: State, note: &str, now: Timestamp) -> Result<()> {
        // What was cancelled while on its way may still arrive, and then counts as sent.
        let update = "UPDATE outbox SET state = ?2, note = nullif(?3, ''), finished_at = ?4
                      WHERE id = ?1 AND (finished_at IS NULL OR ?2 = 'sent')";
        db.run(update, (self.id, state, note, Millis(now))).map(drop)
    }
}

/// Schedules every channel with something waiting, but not before `earliest`:
/// a deletion that happened while the daemon was down gets its hold too.
pub fn resume(db: &Connection, earliest: Timestamp) -> Result<()> {
    let update = "UPDATE channels SET paused_until = max(paused_until, ?1)
                  WHERE id IN (SELECT channel FROM outbox WHERE finished_at IS NULL) RETURNING id";
    let channels = db.all(update, [Millis(earliest)], |row| row.get(0))?;
    channels.into_iter().try_for_each(|channel| reschedule(db, channel))
}

/// The channels that have something due. Each stays asleep until it is [`reschedule`]d.
pub fn take_due(db: &Connection, now: Timestamp) -> Result<Vec<Channel>> {
    let update = "UPDATE channels SET wake_at = NULL WHERE wake_at <= ?1 RETURNING *";
    db.all(update, [Millis(now)], channels::read)
}

pub fn reschedule(db: &Connection, channel: i64) -> Result<()> {
    let update = "UPDATE channels SET wake_at = max(paused_until,
                      (SELECT min(next_at) FROM outbox WHERE channel = ?1 AND finished_at IS NULL))
                  WHERE id = ?1";
    db.run(update, [channel]).map(drop)
}

pub fn next_wake(db: &Connection) -> Result<Option<Timestamp>> {
    let next = db.value("SELECT min(wake_at) FROM channels WHERE wake_at IS NOT NULL", [])?;
    Ok(next.map(|Millis(time)| time))
}
