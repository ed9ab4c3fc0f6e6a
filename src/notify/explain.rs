//! Why a post did or did not reach a subscriber.

use anyhow::Result;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::matching::Item;
use super::outbox::{Delivery, State};
use super::store::alerts::{self, Stored};
use super::store::channels;
use super::store::columns::Queries;
use super::store::subscribers::{self, Account};
use super::{Policy, Refusal, Status};

const NO_ALERT: &str = "the post raised no alert that is still kept: it scored under the threshold, \
                        opened its thread, was private or too old, or never arrived";

#[derive(Debug, Serialize, Deserialize)]
pub struct Explanation {
    /// It was sent on at least one channel.
    pub reached: bool,
    /// One sentence, or one for each channel.
    pub reasons: Vec<String>,
}

pub fn explain(
    db: &Connection,
    account: &Account,
    post_id: &str,
    thread_id: Option<&str>,
    policy: &Policy,
) -> Result<Explanation> {
    let stored = match &alerts::of_post(db, post_id, thread_id)?[..] {
        [] => return Ok(unreached(NO_ALERT.to_owned())),
        [stored] => stored.clone(),
        _ => {
            let problem = "several threads have a post of that id; name the thread too";
            return Err(Refusal::Invalid(problem.to_owned()).into());
        }
    };
    let alert_id = stored.content.as_ref().map_or_else(|gone| &gone.alert_id, |alert| &alert.id);
    let query = "SELECT * FROM outbox WHERE subject = ?1 AND channel = ?2 AND kind = 'alert'";
    let mut fates = Vec::new();
    for channel in channels::of(db, account.key)? {
        fates.push((db.all(query, (alert_id, channel.id), Delivery::read)?.pop(), channel));
    }
    if fates.iter().all(|(delivery, _)| delivery.is_none())
        && let Some(why) = obstacle(db, account, &stored, policy)?
    {
        return Ok(unreached(why));
    }
    if fates.is_empty() {
        return Ok(unreached("the subscriber has no channel".to_owned()));
    }
    let reasons = fates.iter().map(|(delivery, channel)| {
        let fate = match (delivery, channel.health.status) {
            (Some(delivery), _) => describe(delivery),
            (None, Status::Active) => "the follow or the channel came after the alert".to_owned(),
            (None, status) => format!("the channel is {status}"),
        };
        format!("{}: {fate}", channel.label())
    });
    let mut deliveries = fates.iter().filter_map(|(delivery, _)| delivery.as_ref());
    let reached = deliveries.any(|delivery| delivery.state == State::Sent);
    Ok(Explanation { reached, reasons: reasons.collect() })
}

/// What keeps an alert from being queued, by the subscriber's present settings.
fn obstacle(
    db: &Connection,
    account: &Account,
    stored: &Stored,
    policy: &Policy,
) -> Result<Option<String>> {
    let Ok(alert) = &stored.content else { return Ok(Some("the post was withdrawn".to_owned())) };
    if !policy.alerts.is_fresh(alert.created_at, stored.received_at) {
        return Ok(Some("it was older than `alerts.max_age` when the notifier read it".to_owned()));
    }
    let follower = subscribers::follower(db, account, &alert.thread)?;
    Ok(follower.interest(&Item::Alert(alert.clone()), policy).err().map(|why| why.to_string()))
}

fn describe(delivery: &Delivery) -> String {
    let Delivery { state, digest, next_at, finished_at, attempts, note, .. } = delivery;
    let mut text = match finished_at {
        Some(time) => format!("{state} at {time:.0}"),
        None => format!("waiting until {next_at:.0}"),
    };
    if *digest {
        text += ", in a digest";
    }
    if *attempts > u32::from(*state == State::Sent) {
        text += &format!(", attempts: {attempts}");
    }
    note.as_ref().map_or_else(|| text.clone(), |note| format!("{text} ({note})"))
}

fn unreached(reason: String) -> Explanation {
    Explanation { reached: false, reasons: vec![reason] }
}
