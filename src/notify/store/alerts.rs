//! Recent alerts as they now read, and the journal of their changes.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, Row, params};

use super::columns::{Json, Millis, Queries};
use crate::notify::Topics;
use crate::notify::outbox::Kind;
use crate::record::{Alert, Record, Retraction};

#[derive(Clone)]
pub struct Stored {
    pub received_at: Timestamp,
    pub changed_at: Timestamp,
    pub content: Result<Alert, Retraction>,
}

pub struct Filter {
    pub topics: Topics,
    pub thread_id: Option<String>,
    /// Only those that came before the alert with this id.
    pub before: Option<String>,
    pub limit: u32,
}

/// Says whether the alert is news, rather than a repeat.
pub(in crate::notify) fn insert(db: &Connection, alert: &Alert, now: Timestamp) -> Result<bool> {
    let key = db.value(
        "INSERT INTO alerts
             (id, thread_id, post_id, topic, created_at, received_at, changed_at, record)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7)
         ON CONFLICT DO UPDATE SET topic = ?4, changed_at = ?6, record = ?7, retracted = 0
         WHERE retracted RETURNING key",
        params![
            alert.id,
            alert.thread.thread_id,
            alert.post_id,
            topic(alert),
            alert.created_at.map(Millis),
            Millis(now),
            Json(alert)
        ],
    )?;
    note(db, key, Kind::Alert)
}

/// Says whether a standing alert changed.
pub(in crate::notify) fn update(db: &Connection, alert: &Alert, now: Timestamp) -> Result<bool> {
    let key = db.value(
        "UPDATE alerts SET topic = ?2, changed_at = ?3, record = ?4
         WHERE id = ?1 AND NOT retracted AND record != ?4 RETURNING key",
        (&alert.id, topic(alert), Millis(now), Json(alert)),
    )?;
    note(db, key, Kind::AlertUpdated)
}

/// Says whether the alert was standing.
pub(in crate::notify) fn retract(
    db: &Connection,
    retraction: &Retraction,
    now: Timestamp,
) -> Result<bool> {
    let key = db.value(
        "UPDATE alerts SET retracted = 1, changed_at = ?2, record = ?3
         WHERE id = ?1 AND NOT retracted RETURNING key",
        (&retraction.alert_id, Millis(now), Json(retraction)),
    )?;
    note(db, key, Kind::Retraction)
}

fn note(db: &Connection, key: Option<i64>, kind: Kind) -> Result<bool> {
    let insert = "INSERT INTO journal (alert, kind, topic)
                  SELECT key, ?2, topic FROM alerts WHERE key = ?1";
    Ok(db.run(insert, (key, kind))? > 0)
}

pub(in crate::notify) fn get(db: &Connection, id: &str) -> Result<Option<Stored>> {
    Ok(db.all("SELECT * FROM alerts WHERE id = ?1", [id], read)?.pop())
}

/// Several, if threads share post ids and none is named.
pub(in crate::notify) fn of_post(
    db: &Connection,
    post_id: &str,
    thread_id: Option<&str>,
) -> Result<Vec<Stored>> {
    let query = "SELECT * FROM alerts WHERE post_id = ?1 AND (?2 IS NULL OR thread_id = ?2)";
    db.all(query, (post_id, thread_id), read)
}

/// Standing alerts, the newest first.
pub fn recent(db: &Connection, filter: &Filter) -> Result<Vec<Stored>> {
    let Filter { topics, thread_id, before, limit } = filter;
    // Separate statements let SQLite choose the index that suits each.
    let scope = match (thread_id, topics.names()) {
        (Some(_), _) => {
            "thread_id = ?1 AND (?2 IS NULL OR topic IN (SELECT value FROM json_each(?2)))"
        }
        (None, Some(_)) => "topic IN (SELECT value FROM json_each(?2))",
        (None, None) => "TRUE",
    };
    let query = format!(
        "SELECT * FROM alerts WHERE NOT retracted AND {scope}
         AND key < iif(?3 IS NULL, 1 << 62, (SELECT key FROM alerts WHERE id = ?3))
         ORDER BY key DESC LIMIT ?4"
    );
    db.all(&query, (thread_id, topics.names().map(Json), before, limit), read)
}

/// The topics that have standing alerts.
pub fn topics(db: &Connection, limit: u32) -> Result<Vec<String>> {
    // Steps from each name to the next, rather than through every alert.
    let query = "WITH RECURSIVE names (name) AS (
                     SELECT '' UNION ALL
                     SELECT (SELECT min(topic) FROM alerts WHERE NOT retracted AND topic > name)
                     FROM names WHERE name IS NOT NULL)
                 SELECT name FROM names WHERE name != '' LIMIT ?1";
    db.all(query, [limit], |row| row.get(0))
}

pub fn journal_end(db: &Connection) -> Result<i64> {
    let end = db.value("SELECT seq FROM sqlite_sequence WHERE name = 'journal'", [])?;
    Ok(end.unwrap_or(0))
}

/// A step of the journal, as one reader may see it.
pub enum Change {
    Record(Box<Record>),
    /// The alert with this id has moved out of the reader's topics.
    Moved(String),
}

/// Up to `limit` steps after `after`, with their ids. An alert always has its present text,
/// and a step that the reader may not see is `None`.
pub fn changes(
    db: &Connection,
    after: i64,
    topics: &Topics,
    limit: u32,
) -> Result<Vec<(i64, Option<Change>)>> {
    let query = "SELECT journal.id AS step, kind, alerts.*,
                     (SELECT topic FROM journal AS earlier WHERE alert = key AND id < journal.id
                      ORDER BY id DESC LIMIT 1) AS earlier_topic
                 FROM journal JOIN alerts ON key = alert
                 WHERE journal.id > ?1 ORDER BY journal.id LIMIT ?2";
    let shown = |record| Some(Change::Record(Box::new(record)));
    db.all(query, (after, limit), |row| {
        let allows = |column| row.get(column).map(|t: Option<String>| topics.allows(t.as_deref()));
        let (kind, visible) = (row.get("kind")?, allows("topic")?);
        let change = match (kind, read(row)?.content) {
            (Kind::AlertUpdated, _) if !visible && allows("earlier_topic")? => {
                Some(Change::Moved(row.get("id")?))
            }
            _ if !visible => None,
            (Kind::Alert, Ok(alert)) => shown(Record::Alert(alert)),
            (Kind::AlertUpdated, Ok(alert)) => shown(Record::AlertUpdated(alert)),
            (Kind::Retraction, Err(gone)) => shown(Record::Retraction(gone)),
            _ => None,
        };
        Ok((row.get("step")?, change))
    })
}

fn topic(alert: &Alert) -> Option<String> {
    alert.thread.topic.as_deref().map(str::to_lowercase)
}

fn read(row: &Row<'_>) -> rusqlite::Result<Stored> {
    let content = match row.get("retracted")? {
        false => Ok(row.get::<_, Json<_>>("record")?.0),
        true => Err(row.get::<_, Json<_>>("record")?.0),
    };
    let (Millis(received_at), Millis(changed_at)) =
        (row.get("received_at")?, row.get("changed_at")?);
    Ok(Stored { received_at, changed_at, content })
}
