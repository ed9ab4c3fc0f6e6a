//! Gives each channel that has something due a task of its own, so that none waits for another.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::{Channel, Gates, Notifier, outbox};

/// Messages on their way at once. A slow server can fill only its own share of the total, which
/// stays well under the usual limit of 1,024 open files.
const PER_ADDRESS: usize = 16;
const PER_HOST: usize = 64;
const BY_MAIL: usize = 8;
const IN_ALL: usize = 512;

/// How long the messages on their way may take after a signal.
const STOP_GRACE: Duration = Duration::from_secs(3);

/// Timers stand still while a machine is suspended, and ignore changes to its clock.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

pub(super) async fn run(notifier: &Arc<Notifier>) -> Result<()> {
    let (gates, mut couriers) = (Gates::default(), JoinSet::new());
    let (mut busy, mut finished) = (HashSet::new(), Vec::new());
    loop {
        let returned = std::mem::take(&mut finished);
        let round = move |db: &rusqlite::Connection| {
            for channel in returned {
                outbox::reschedule(db, channel)?;
            }
            Ok((outbox::take_due(db, Timestamp::now())?, outbox::next_wake(db)?))
        };
        let (due, next) = notifier.store.note(round).await?;
        // A busy channel is rescheduled when its courier returns.
        for channel in due.into_iter().filter(|channel| busy.insert(channel.id)) {
            couriers.spawn(courier(notifier.clone(), channel.id, gates_for(&gates, &channel)));
        }

        let sleep = next.map_or(LONGEST_SLEEP, |next| {
            Duration::try_from(next.duration_since(Timestamp::now())).unwrap_or_default()
        });
        tokio::select! {
            Some(channel) = couriers.join_next() => finished.push(channel??),
            () = notifier.stopping.notified() => break,
            () = notifier.outbox_changed.notified() => {}
            () = tokio::time::sleep(sleep.min(LONGEST_SLEEP)) => {}
        }
        while let Some(channel) = couriers.try_join_next() {
            finished.push(channel??);
        }
        for channel in &finished {
            busy.remove(channel);
        }
    }
    gates.get("all", IN_ALL).close();
    let _ = tokio::time::timeout(STOP_GRACE, couriers.join_all()).await;
    Ok(())
}

/// The narrowest first, so that waiting at one holds no place in a wider one.
fn gates_for(gates: &Gates, channel: &Channel) -> [Arc<Semaphore>; 3] {
    let server = match channel.host() {
        Some(host) => gates.get(&format!("host {host}"), PER_HOST),
        None => gates.get("mail", BY_MAIL),
    };
    [gates.get(&format!("to {}", channel.address), PER_ADDRESS), server, gates.get("all", IN_ALL)]
}

async fn courier(notifier: Arc<Notifier>, channel: i64, gates: [Arc<Semaphore>; 3]) -> Result<i64> {
    let mut permits = Vec::new();
    for gate in gates {
        permits.push(gate.acquire_owned().await?);
    }
    // Boxed, so that the many couriers that only wait stay small.
    Box::pin(notifier.deliver_next(channel)).await?;
    Ok(channel)
}
