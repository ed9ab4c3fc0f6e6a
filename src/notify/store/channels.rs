//! Channels and their health.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, Row};
use secrecy::{ExposeSecret, SecretString};

use super::columns::{Millis, Queries, optional_time};
use crate::notify::{Channel, ChannelKind, Health, Status};

pub fn get(db: &Connection, id: i64) -> Result<Option<Channel>> {
    Ok(db.all("SELECT * FROM channels WHERE id = ?1", [id], read)?.pop())
}

pub(in crate::notify) fn of(db: &Connection, subscriber: i64) -> Result<Vec<Channel>> {
    db.all("SELECT * FROM channels WHERE subscriber = ?1 ORDER BY id", [subscriber], read)
}

pub(in crate::notify) fn active(
    db: &Connection,
    subscriber: i64,
) -> Result<Vec<(i64, ChannelKind)>> {
    let query = "SELECT id, kind FROM channels WHERE subscriber = ?1 AND status = 'active'";
    db.all(query, [subscriber], |row| row.try_into())
}

/// Stores `new` in place of `old`, and gives ids to those that lack one.
pub(super) fn replace(
    db: &Connection,
    subscriber: i64,
    old: &[Channel],
    new: &mut [Channel],
) -> Result<()> {
    for dropped in old.iter().filter(|old| new.iter().all(|new| new.id != old.id)) {
        db.run("DELETE FROM channels WHERE id = ?1", [dropped.id])?;
    }
    for channel in new {
        let secret = channel.secret.as_ref().map(ExposeSecret::expose_secret);
        if channel.id == 0 {
            db.run(
                "INSERT INTO channels (subscriber, kind, address, secret, trusted)
                 VALUES (?1, ?2, ?3, ?4, ?5)",
                (subscriber, channel.kind, &channel.address, secret, channel.trusted),
            )?;
            channel.id = db.last_insert_rowid();
        } else {
            db.run("UPDATE channels SET secret = ?2 WHERE id = ?1", (channel.id, secret))?;
        }
        set_health(db, channel.id, &channel.health)?;
    }
    Ok(())
}

pub(in crate::notify) fn set_health(db: &Connection, id: i64, health: &Health) -> Result<()> {
    let Health { status, problem, failing_since, failures } = health;
    db.run(
        "UPDATE channels SET status = ?2, problem = ?3, failing_since = ?4, failures = ?5
         WHERE id = ?1",
        (id, status, problem, failing_since.map(Millis), failures),
    )?;
    Ok(())
}

/// Confirms an address or unsubscribes it.
pub fn set_status(db: &Connection, id: i64, status: Status) -> Result<()> {
    set_health(db, id, &Health { status, ..Health::default() })
}

pub(in crate::notify) fn pause(db: &Connection, id: i64, until: Timestamp) -> Result<()> {
    db.run("UPDATE channels SET paused_until = ?2 WHERE id = ?1", (id, Millis(until))).map(drop)
}

pub(in crate::notify) fn read(row: &Row<'_>) -> rusqlite::Result<Channel> {
    Ok(Channel {
        id: row.get("id")?,
        kind: row.get("kind")?,
        address: row.get("address")?,
        secret: row.get::<_, Option<String>>("secret")?.map(SecretString::from),
        trusted: row.get("trusted")?,
        health: Health {
            status: row.get("status")?,
            problem: row.get("problem")?,
            failing_since: optional_time(row, "failing_since")?,
            failures: row.get("failures")?,
        },
        reveals_secret: false,
    })
}
