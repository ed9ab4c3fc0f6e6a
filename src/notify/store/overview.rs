//! How the notifier is doing, for its operator.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;
use serde::Serialize;

use super::channels;
use super::columns::{Millis, Queries};
use crate::notify::Status;

const HOUR: Duration = Duration::from_hours(1);

#[derive(Debug, Serialize)]
pub struct Overview {
    pub subscribers: u32,
    /// From a post's date to its alert's arrival, for the latest alert.
    pub alert_lag_seconds: Option<f64>,
    /// How long the oldest delivery that is due has waited.
    pub delivery_lag_seconds: f64,
    pub waiting_deliveries: u32,
    /// For each of the last 24 hours, the latest last.
    pub alerts_per_hour: Vec<u32>,
    pub failing_channels: Vec<Failing>,
}

#[derive(Debug, Serialize)]
pub struct Failing {
    pub subscriber: String,
    pub channel: String,
    pub status: Status,
    pub problem: String,
    pub since: Option<Timestamp>,
}

pub fn overview(db: &Connection, now: Timestamp) -> Result<Overview> {
    let count = |query| anyhow::Ok(db.value(query, [])?.unwrap_or(0));
    let alerts_in_hour = |ago: u32| {
        let end = now - HOUR * ago;
        let query = "SELECT count(*) FROM alerts WHERE received_at > ?1 AND received_at <= ?2";
        Ok(db.value(query, [Millis(end - HOUR), Millis(end)])?.unwrap_or(0))
    };
    let alert_lag =
        "SELECT max(received_at - created_at, 0) / 1e3 FROM alerts ORDER BY key DESC LIMIT 1";
    let delivery_lag =
        "SELECT max(?1 - min(due_at), 0) / 1e3 FROM outbox WHERE finished_at IS NULL";
    Ok(Overview {
        subscribers: count("SELECT count(*) FROM subscribers")?,
        alert_lag_seconds: db.value(alert_lag, [])?,
        delivery_lag_seconds: db.value(delivery_lag, [Millis(now)])?.unwrap_or(0.0),
        waiting_deliveries: count("SELECT count(*) FROM outbox WHERE finished_at IS NULL")?,
        alerts_per_hour: (0..24).rev().map(alerts_in_hour).collect::<Result<_>>()?,
        failing_channels: failing_channels(db)?,
    })
}

fn failing_channels(db: &Connection) -> Result<Vec<Failing>> {
    let query = "SELECT channels.*, subscribers.id AS owner
                 FROM channels JOIN subscribers ON key = subscriber
                 WHERE problem IS NOT NULL ORDER BY failing_since DESC LIMIT 200";
    db.all(query, [], |row| {
        let channel = channels::read(row)?;
        Ok(Failing {
            subscriber: row.get("owner")?,
            channel: channel.label(),
            status: channel.health.status,
            problem: channel.health.problem.unwrap_or_default(),
            since: channel.health.failing_since,
        })
    })
}
