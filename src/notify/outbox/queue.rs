//! Putting deliveries into the outbox, and taking them back.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;

use super::{Delivery, Kind, State};
use crate::notify::matching::Item;
use crate::notify::store::columns::{Millis, Queries};
use crate::notify::store::{channels, subscribers};
use crate::notify::{ChannelKind, Pace, Policy};
use crate::record::{Alert, Summary};

const MOST_HOLDS: u32 = 5;

/// Queues an item on the channels of everyone who wants it.
pub fn offer(db: &Connection, item: &Item, policy: &Policy, now: Timestamp) -> Result<()> {
    for follower in subscribers::followers(db, item.thread())? {
        let Ok(interest) = follower.interest(item, policy) else { continue };
        for (channel, kind) in channels::active(db, follower.key)? {
            let for_program = kind.is_for_programs();
            let offer = Offer { db, channel, for_program, policy, now };
            let (kind, subject, earliest) = match item {
                Item::Alert(alert) => (Kind::Alert, &*alert.id, offer.earliest_alert(alert)?),
                Item::Summary(summary) => {
                    let gap = Duration::from_hours(interest.summary_hours.into());
                    (
                        Kind::Summary,
                        &*summary.thread.thread_id,
                        offer.earliest_summary(summary, gap)?,
                    )
                }
            };
            if let Some(earliest) = earliest {
                let pace = if for_program { Pace::Instant } else { interest.pace };
                let due = follower.preferences.slot(pace, earliest);
                insert(db, channel, kind, subject, pace != Pace::Instant, due)?;
            }
        }
    }
    Ok(())
}

/// Says how soon one channel may be told, or `None` if it needs no new delivery.
struct Offer<'a> {
    db: &'a Connection,
    channel: i64,
    for_program: bool,
    policy: &'a Policy,
    now: Timestamp,
}

impl Offer<'_> {
    fn earliest_alert(&self, alert: &Alert) -> Result<Option<Timestamp>> {
        let told = Delivery::latest(self.db, self.channel, Kind::Alert, &alert.id)?;
        Ok(told.is_none().then(|| self.after_hold()))
    }

    fn earliest_summary(&self, summary: &Summary, gap: Duration) -> Result<Option<Timestamp>> {
        let last =
            Delivery::latest(self.db, self.channel, Kind::Summary, &summary.thread.thread_id)?;
        let Some(last) = last else { return Ok(Some(self.after_hold())) };
        if self.for_program && last.attempts > 0 {
            // A program may know the old message's id, and would drop new text under it.
            last.finish(self.db, State::Cancelled, "a newer summary replaced it", self.now)?;
            return Ok(Some(self.after_hold()));
        }
        // What still waits will have the newest text when it leaves.
        let Some(sent_at) = last.finished_at else { return Ok(None) };
        // Counting from the moment of sending would just miss the next daily digest.
        let allowed = if last.digest { last.due_at } else { sent_at } + gap;
        let still_news = self.policy.alerts.is_fresh(summary.last_post_at, allowed);
        Ok(still_news.then(|| allowed.max(self.after_hold())))
    }

    fn after_hold(&self) -> Timestamp {
        self.now + self.policy.notify.hold
    }
}

/// Tells the programs that may hold a copy of `subject` what has happened to it.
pub fn correct(db: &Connection, kind: Kind, subject: &str, due: Timestamp) -> Result<()> {
    for channel in holders(db, kind, subject)? {
        if Delivery::latest(db, channel, kind, subject)?.is_none_or(|last| last.attempts > 0) {
            insert(db, channel, kind, subject, false, due)?;
        }
    }
    Ok(())
}

/// Has one program drop its copy of a summary that it will not be sent again.
pub(super) fn recall_summary(
    db: &Connection,
    channel: i64,
    thread_id: &str,
    now: Timestamp,
) -> Result<()> {
    if holders(db, Kind::Summary, thread_id)?.contains(&channel) {
        insert(db, channel, Kind::SummaryRemoved, thread_id, false, now)?;
    }
    Ok(())
}

/// The programs that may have got what `kind` corrects, and were not told since to drop it.
fn holders(db: &Connection, kind: Kind, subject: &str) -> Result<Vec<i64>> {
    let (copy, recall) = match kind {
        Kind::Summary | Kind::SummaryRemoved => (Kind::Summary, Kind::SummaryRemoved),
        _ => (Kind::Alert, Kind::Retraction),
    };
    let query = "SELECT channel FROM outbox JOIN channels ON channels.id = channel
                 WHERE subject = ?1 AND channels.kind = ?4 AND status = 'active' GROUP BY channel
                 HAVING max(iif(outbox.kind = ?2 AND attempts > 0, outbox.id, 0))
                      > max(iif(outbox.kind = ?3 AND state = 'sent', outbox.id, 0))";
    db.all(query, (subject, copy, recall, ChannelKind::Webhook), |row| row.get(0))
}

/// Gives a waiting summary's new text its own hold, but lets no busy thread put it off for ever.
pub fn hold_summary(
    db: &Connection,
    thread_id: &str,
    hold: Duration,
    now: Timestamp,
) -> Result<()> {
    let update = "UPDATE outbox INDEXED BY outbox_by_subject
                  SET next_at = max(next_at, min(?3, due_at + ?4))
                  WHERE subject = ?1 AND kind = ?2 AND finished_at IS NULL AND attempts = 0";
    let longest = (hold * MOST_HOLDS).as_millis() as i64;
    db.run(update, (thread_id, Kind::Summary, Millis(now + hold), longest)).map(drop)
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
