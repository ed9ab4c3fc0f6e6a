//! What an attempt's outcome means for its deliveries and its channel.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;
use tracing::warn;

use super::{Parcel, State, reschedule};
use crate::notify::store::channels;
use crate::notify::store::columns::{Millis, Queries};
use crate::notify::{Channel, ChannelKind, Health, Outcome, Policy, Status};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_hours(1);

/// A channel that has failed this often in a row when a delivery expires is taken for dead.
const FAILURES_OF_THE_DEAD: u32 = 5;

pub fn settle(db: &Connection, parcel: &Parcel, outcome: &Outcome, now: Timestamp) -> Result<()> {
    let Some(channel) = channels::get(db, parcel.channel.id)? else { return Ok(()) };
    for delivery in &parcel.deliveries {
        let retry = |wait: Duration, note: &str| {
            let update = "UPDATE outbox SET next_at = ?2, note = ?3
                          WHERE id = ?1 AND finished_at IS NULL";
            db.run(update, (delivery.id, Millis(now + wait), note)).map(drop)
        };
        match outcome {
            Outcome::Sent { .. } => delivery.finish(
                db,
                State::Sent,
                delivery.note.as_deref().unwrap_or_default(),
                now,
            )?,
            Outcome::Throttled { .. } => {}
            // Not jittered, so that a digest's parts stay together; the channel's pause is.
            Outcome::Failed { problem, retry_after } => {
                retry(back_off(delivery.attempts).max(*retry_after), problem)?;
            }
            Outcome::Refused(problem) | Outcome::Dead(problem) => {
                delivery.finish(db, State::Failed, problem, now)?;
            }
        }
    }
    let pause = match outcome {
        Outcome::Sent { pause } | Outcome::Throttled { pause } => *pause,
        Outcome::Failed { retry_after, .. } => {
            let jittered =
                back_off(channel.health.failures + 1).mul_f32(1.0 + fastrand::f32() / 4.0);
            jittered.max(*retry_after)
        }
        Outcome::Refused(_) | Outcome::Dead(_) => Duration::ZERO,
    };
    channels::pause(db, channel.id, now + pause)?;
    record_health(db, &channel, outcome, now)
}

/// A test message that arrives brings a disabled channel back, and ends any back-off.
pub fn settle_trial(db: &Connection, id: i64, outcome: &Outcome, now: Timestamp) -> Result<()> {
    let Some(channel) = channels::get(db, id)? else { return Ok(()) };
    match (outcome, channel.health.status) {
        (Outcome::Sent { pause }, Status::Active | Status::Disabled) => {
            channels::set_status(db, id, Status::Active)?;
            channels::pause(db, id, now + *pause)?;
            let update = "UPDATE outbox SET next_at = min(next_at, ?2)
                          WHERE channel = ?1 AND finished_at IS NULL AND attempts > 0";
            db.run(update, (id, Millis(now)))?;
            reschedule(db, id)
        }
        _ => record_health(db, &channel, outcome, now),
    }
}

fn record_health(
    db: &Connection,
    channel: &Channel,
    outcome: &Outcome,
    now: Timestamp,
) -> Result<()> {
    let old = &channel.health;
    let health = match outcome {
        Outcome::Throttled { .. } => return Ok(()),
        Outcome::Sent { .. } => Health { status: old.status, ..Health::default() },
        Outcome::Failed { problem, .. } | Outcome::Refused(problem) | Outcome::Dead(problem) => {
            let dies = matches!(outcome, Outcome::Dead(_)) && old.status == Status::Active;
            if dies {
                warn!(id = channel.id, kind = %channel.kind, "disabled a channel: {problem}");
                abandon(db, channel.id, "the channel is disabled", now)?;
            } else if old.failures == 0 {
                warn!(id = channel.id, kind = %channel.kind, "a channel is failing: {problem}");
            }
            Health {
                status: if dies { Status::Disabled } else { old.status },
                problem: Some(problem.clone()),
                failing_since: old.failing_since.or(Some(now)),
                failures: old.failures + 1,
            }
        }
    };
    if health == *old { Ok(()) } else { channels::set_health(db, channel.id, &health) }
}

/// Gives up on what has waited too long, and on the channel if that is its fault.
pub(super) fn expire(
    db: &Connection,
    channel: &Channel,
    policy: &Policy,
    now: Timestamp,
) -> Result<()> {
    let update = "UPDATE outbox SET state = 'expired', finished_at = ?3
                  WHERE channel = ?1 AND finished_at IS NULL AND due_at < ?2";
    // Stored times are whole milliseconds, and the caller's are not.
    let cutoff = now - policy.notify.expire_after + Duration::from_millis(1);
    db.run(update, (channel.id, Millis(cutoff), Millis(now)))?;
    // Mail that keeps failing is the fault of the operator's server, not of one address.
    if channel.health.failures >= FAILURES_OF_THE_DEAD && channel.kind != ChannelKind::Email {
        let problem = channel.health.problem.clone().unwrap_or_default();
        record_health(db, channel, &Outcome::Dead(problem), now)?;
    }
    Ok(())
}

pub(super) fn abandon(db: &Connection, channel: i64, why: &str, now: Timestamp) -> Result<()> {
    let update = "UPDATE outbox SET state = 'cancelled', note = ?2, finished_at = ?3
                  WHERE channel = ?1 AND finished_at IS NULL";
    db.run(update, (channel, why, Millis(now))).map(drop)
}

/// The wait after this many failures.
fn back_off(failures: u32) -> Duration {
    (FIRST_RETRY * 2u32.pow(failures.clamp(1, 20) - 1)).min(SLOWEST_RETRY)
}
