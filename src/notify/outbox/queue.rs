//! Putting deliveries into the outbox, and taking them back.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;

use super::{Delivery, Kind, State};
use crate::notify::matching::{Follower, Interest, Item};
use crate::notify::store::columns::{Millis, Queries};
use crate::notify::store::{channels, subscribers};
use crate::notify::{ChannelKind, Pace, Policy};

/// Queues an item on the channels of everyone who wants it.
pub fn offer(db: &Connection, item: &Item, policy: &Policy, now: Timestamp) -> Result<()> {
    let earliest = now + policy.notify.hold;
    for follower in subscribers::followers(db, item.thread())? {
        let Ok(interest) = follower.interest(item, policy) else { continue };
        for (channel, kind) in channels::active(db, follower.key)? {
            Offer { db, channel, kind, follower: &follower, interest }
                .queue(item, earliest, now)?;
        }
    }
    Ok(())
}

struct Offer<'a> {
    db: &'a Connection,
    channel: i64,
    kind: ChannelKind,
    follower: &'a Follower,
    interest: Interest,
}

impl Offer<'_> {
    fn queue(&self, item: &Item, mut earliest: Timestamp, now: Timestamp) -> Result<()> {
        let (kind, subject) = match item {
            Item::Alert(alert) => (Kind::Alert, alert.id.as_str()),
            Item::Summary(summary) => (Kind::Summary, &*summary.thread.thread_id),
        };
        if let Some(last) = Delivery::latest(self.db, self.channel, kind, subject)? {
            // What still waits will have the newest text when it leaves.
            if kind == Kind::Alert || (last.state == State::Waiting && last.attempts == 0) {
                return Ok(());
            } else if self.kind.is_for_programs() {
                last.finish(self.db, State::Cancelled, "a newer summary replaced it", now)?;
            } else if let Some(sent_at) = last.finished_at {
                // Counting from the moment of sending would just miss the next daily digest.
                let since = if last.digest { last.due_at } else { sent_at };
                let gap = Duration::from_hours(self.interest.summary_hours.into());
                earliest = earliest.max(since + gap);
            } else {
                return Ok(());
            }
        }
        let pace = if self.kind.is_for_programs() { Pace::Instant } else { self.interest.pace };
        let due = self.follower.preferences.slot(pace, earliest);
        insert(self.db, self.channel, kind, subject, pace != Pace::Instant, due)
    }
}

/// Tells the programs that may hold a copy of `subject` what has happened to it.
pub fn correct(db: &Connection, kind: Kind, subject: &str, due: Timestamp) -> Result<()> {
    let original = if kind == Kind::SummaryRemoved { Kind::Summary } else { Kind::Alert };
    let query = "SELECT DISTINCT channel FROM outbox JOIN channels ON channels.id = channel
                 WHERE subject = ?1 AND outbox.kind = ?2 AND attempts > 0
                 AND channels.kind = ?3 AND status = 'active'";
    for channel in db.all(query, (subject, original, ChannelKind::Webhook), |row| row.get(0))? {
        if Delivery::latest(db, channel, kind, subject)?.is_none_or(|last| last.attempts > 0) {
            insert(db, channel, kind, subject, false, due)?;
        }
    }
    Ok(())
}

/// Cancels the waiting deliveries of one kind about `subject`.
pub fn cancel(db: &Connection, kind: Kind, subject: &str, why: &str, now: Timestamp) -> Result<()> {
    let update = "UPDATE outbox INDEXED BY outbox_by_subject
                  SET state = 'cancelled', note = ?3, finished_at = ?4
                  WHERE subject = ?1 AND kind = ?2 AND finished_at IS NULL";
    db.run(update, (subject, kind, why, Millis(now))).map(drop)
}

fn insert(
    db: &Connection,
    channel: i64,
    kind: Kind,
    subject: &str,
    digest: bool,
    due: Timestamp,
) -> Result<()> {
    db.run(
        "INSERT INTO outbox (channel, kind, subject, digest, due_at, next_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?5)",
        (channel, kind, subject, digest, Millis(due)),
    )?;
    db.run(
        "UPDATE channels SET wake_at = max(paused_until, ?2)
         WHERE id = ?1 AND (wake_at IS NULL OR wake_at > ?2)",
        (channel, Millis(due)),
    )?;
    Ok(())
}
