//! From the log into the database. Records, their deliveries and the cursor commit together, so
//! a crash neither loses nor repeats any.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;
use tracing::warn;

use super::matching::Item;
use super::outbox::{Kind, queue};
use super::store::{self, alerts, summaries};
use super::{Notifier, Policy, PostRef};
use crate::daemon::Control;
use crate::log::{Log, Outlet};
use crate::record::{Record, Retraction, Withdrawal};

const IDLE: Duration = Duration::from_millis(500);
const SYNC_INTERVAL: Duration = Duration::from_secs(1);
const FAILURES_PER_WARNING: u32 = 30;
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

pub(super) fn run(notifier: &Notifier, log: Arc<dyn Log>, control: &Control) -> Result<()> {
    let mut outlet = log.outlet(notifier.store.blocking_write(store::cursor)?);
    let (mut failures, mut unsynced_since) = (0u32, None);
    while if notifier.alone { control.carries_on() } else { !control.is_stopping() } {
        let read = outlet.read(IDLE);
        if notifier.alone {
            control.set_ready(read.is_ok());
        }
        let records = match read {
            Ok(records) => records,
            Err(error) => {
                if failures.is_multiple_of(FAILURES_PER_WARNING) {
                    warn!("the notifier cannot read alerts: {error:#}; trying again");
                }
                failures += 1;
                std::thread::sleep(RECONNECT_PAUSE);
                continue;
            }
        };
        failures = 0;
        if !records.is_empty() {
            notifier.store.blocking_note(|db| {
                for record in records {
                    take_in(db, record, &notifier.policy, Timestamp::now())?;
                }
                store::set_cursor(db, outlet.cursor())
            })?;
            notifier.announce_changes();
            unsynced_since.get_or_insert_with(Instant::now);
        }
        // No alert waits for the disk: until it is acknowledged, the log can give it again.
        if unsynced_since.take_if(|since| since.elapsed() >= SYNC_INTERVAL).is_some() {
            sync(notifier, &mut *outlet)?;
        }
    }
    unsynced_since.map_or(Ok(()), |_| sync(notifier, &mut *outlet))
}

fn sync(notifier: &Notifier, outlet: &mut dyn Outlet) -> Result<()> {
    notifier.store.blocking_write(|db| store::set_cursor(db, outlet.cursor()))?;
    outlet.acknowledge()
}

/// Stores a record, and queues or cancels what follows from it.
pub fn take_in(db: &Connection, record: Record, policy: &Policy, now: Timestamp) -> Result<()> {
    match record {
        Record::Alert(alert) => {
            if alerts::insert(db, &alert, now)? && policy.alerts.is_fresh(alert.created_at, now) {
                queue::offer(db, &Item::Alert(alert), policy, now)?;
            }
        }
        Record::AlertUpdated(alert) => {
            if alerts::update(db, &alert, now)? {
                queue::correct(db, Kind::AlertUpdated, &alert.id, now + policy.notify.hold)?;
            }
        }
        Record::Retraction(retraction) => {
            if alerts::retract(db, &retraction, now)? {
                for kind in [Kind::Alert, Kind::AlertUpdated] {
                    queue::cancel(db, kind, &retraction.alert_id, "the post was withdrawn", now)?;
                }
                queue::correct(db, Kind::Retraction, &retraction.alert_id, now)?;
            }
        }
        Record::Summary(summary) => {
            if summaries::put(db, &summary)? {
                let (thread_id, hold) = (summary.thread.thread_id.clone(), policy.notify.hold);
                queue::hold_summary(db, &thread_id, hold, now)?;
                queue::cancel(
                    db,
                    Kind::SummaryRemoved,
                    &thread_id,
                    "there is a summary again",
                    now,
                )?;
                if policy.alerts.is_fresh(summary.last_post_at, now) {
                    queue::offer(db, &Item::Summary(summary), policy, now)?;
                }
                // However old the thread, a copy may quote what has been withdrawn.
                queue::correct(db, Kind::Summary, &thread_id, now + hold)?;
            }
        }
        Record::SummaryRemoved { thread_id } => {
            if summaries::remove(db, &thread_id)? {
                queue::cancel(db, Kind::Summary, &thread_id, "the summary was removed", now)?;
                queue::correct(db, Kind::SummaryRemoved, &thread_id, now)?;
            }
        }
        Record::Score(_) | Record::DeadLetter(_) => {}
    }
    Ok(())
}

/// Acts on a post that turned out not to be public, without waiting for the engine to say so.
pub(super) fn withdraw(
    db: &Connection,
    post: &PostRef,
    policy: &Policy,
    now: Timestamp,
) -> Result<()> {
    for stored in alerts::of_post(db, &post.post_id, Some(&post.thread_id))? {
        if let Ok(alert) = stored.content {
            let PostRef { thread_id, post_id } = post.clone();
            let reason = Withdrawal::Private;
            let retraction = Retraction { alert_id: alert.id, post_id, thread_id, reason };
            take_in(db, Record::Retraction(retraction), policy, now)?;
        }
    }
    if let Some(mut summary) = summaries::get(db, &post.thread_id)? {
        summary.sentences.retain(|sentence| sentence.post_id != post.post_id);
        if summary.sentences.is_empty() {
            let thread_id = post.thread_id.clone();
            take_in(db, Record::SummaryRemoved { thread_id }, policy, now)?;
        } else {
            summaries::put(db, &summary)?;
        }
    }
    Ok(())
}
