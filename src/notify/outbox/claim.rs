//! Deciding what a channel sends next, by the follows, texts and clock of this moment.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;
use xxhash_rust::xxh3::xxh3_128;

use super::{Delivery, Kind, State, queue, settle};
use crate::notify::matching::Item;
use crate::notify::message::Message;
use crate::notify::store::columns::{Millis, Queries};
use crate::notify::store::subscribers::{self, Account};
use crate::notify::store::{alerts, channels, summaries};
use crate::notify::{Channel, Pace, Policy, PostRef, Status};
use crate::record::{Alert, Record, Retraction, Withdrawal};

/// Beyond this, a digest continues in a second message.
const DIGEST_ITEMS: u32 = 5000;

pub enum Claim {
    /// Nothing can leave now, though something may have been put off or cancelled.
    Nothing,
    /// The next message quotes these posts. Claim again once they are known to be public.
    Unchecked(Vec<PostRef>),
    Ready(Box<Parcel>),
}

/// One message on its way.
pub struct Parcel {
    /// The same on every attempt.
    pub id: String,
    pub channel: Channel,
    pub owner: Account,
    pub content: Content,
    pub(super) deliveries: Vec<Delivery>,
}

pub enum Content {
    Record(Box<Record>),
    Message(Message),
}

/// Takes a channel's next message, if `is_cleared` holds for every post that it quotes.
pub fn claim(
    db: &Connection,
    channel: i64,
    policy: &Policy,
    now: Timestamp,
    is_cleared: impl Fn(&PostRef) -> bool,
) -> Result<Claim> {
    let found = channels::get(db, channel)?.zip(subscribers::owner(db, channel)?);
    let Some((channel, owner)) = found else { return Ok(Claim::Nothing) };
    let desk = Desk { db, channel, owner, policy, now };
    if !desk.sweep()? {
        return Ok(Claim::Nothing);
    }
    let (mut deliveries, mut records) = (Vec::new(), Vec::new());
    for delivery in desk.next_deliveries()? {
        match desk.record_for(&delivery)? {
            Ok(record) => {
                deliveries.push(delivery);
                records.push(record);
            }
            Err(why) => delivery.finish(db, State::Cancelled, &why, now)?,
        }
    }
    let Some(first) = deliveries.first() else { return Ok(Claim::Nothing) };
    let id = first.message_id.clone().unwrap_or_else(|| desk.message_id(first));
    let quoted: Vec<_> = records.chunks(1).map(PostRef::quoted_in).collect();
    let (posts, content) = if desk.channel.kind.is_for_programs() {
        (PostRef::quoted_in(&records), Content::Record(records.remove(0).into()))
    } else {
        let (message, posts) = Message::compose(records, desk.channel.kind);
        (posts, Content::Message(message))
    };
    if !posts.iter().all(is_cleared) {
        return Ok(Claim::Unchecked(posts));
    }
    for (delivery, quoted) in deliveries.iter_mut().zip(quoted) {
        let shown = quoted.iter().all(|post| posts.contains(post));
        delivery.note = (!shown).then(|| "only counted, since the digest was full".to_owned());
        delivery.attempts += 1;
        let update = "UPDATE outbox SET attempts = ?2, message_id = ?3 WHERE id = ?1";
        db.run(update, (delivery.id, delivery.attempts, &id))?;
    }
    let Desk { channel, owner, .. } = desk;
    Ok(Claim::Ready(Box::new(Parcel { id, channel, owner, content, deliveries })))
}

struct Desk<'a> {
    db: &'a Connection,
    channel: Channel,
    owner: Account,
    policy: &'a Policy,
    now: Timestamp,
}

impl Desk<'_> {
    /// Ends or puts off what cannot leave, and says whether the channel may send now.
    fn sweep(&self) -> Result<bool> {
        let Self { db, channel, now, .. } = self;
        let status = channel.health.status;
        if status != Status::Active {
            settle::abandon(db, channel.id, &format!("the channel is {status}"), *now)?;
            return Ok(false);
        }
        let quiet = self.owner.preferences.quiet_until(*now);
        if let Some(end) = quiet.filter(|_| !channel.kind.is_for_programs()) {
            self.defer(end, true, "deferred by quiet hours")?;
            return Ok(false);
        }
        Ok(true)
    }

    /// One delivery, or all that make up one digest.
    fn next_deliveries(&self) -> Result<Vec<Delivery>> {
        let Some(first) = self.due("TRUE", None, 1)?.pop() else { return Ok(Vec::new()) };
        if first.due_at + self.policy.notify.expire_after < self.now {
            settle::expire(self.db, &self.channel, self.policy, self.now)?;
            Ok(Vec::new())
        } else if first.digest {
            self.due("digest AND message_id IS ?3", first.message_id.as_deref(), DIGEST_ITEMS)
        } else if first.attempts == 0 && self.is_at_cap()? {
            let hour = self.owner.preferences.slot(Pace::Hourly, self.now + Duration::from_secs(1));
            self.defer(hour, false, "folded into a digest by the hourly cap")?;
            Ok(Vec::new())
        } else {
            Ok(vec![first])
        }
    }

    fn due(&self, condition: &str, message_id: Option<&str>, limit: u32) -> Result<Vec<Delivery>> {
        let query = format!(
            "SELECT * FROM outbox WHERE channel = ?1 AND finished_at IS NULL AND next_at <= ?2
             AND {condition} ORDER BY next_at, id LIMIT ?4"
        );
        self.db.all(&query, (self.channel.id, Millis(self.now), message_id, limit), Delivery::read)
    }

    /// Moves what is due into a digest at `until`. What was tried before keeps its message, and
    /// is moved only if `everything` must wait.
    fn defer(&self, until: Timestamp, everything: bool, why: &str) -> Result<()> {
        let update = "UPDATE outbox
                      SET due_at = iif(attempts, due_at, ?3), next_at = ?3, note = ?5,
                          digest = digest OR NOT attempts
                      WHERE channel = ?1 AND finished_at IS NULL AND next_at <= ?2
                      AND (?4 OR NOT (digest OR attempts))";
        let values = (self.channel.id, Millis(self.now), Millis(until), everything, why);
        self.db.run(update, values).map(drop)
    }

    fn is_at_cap(&self) -> Result<bool> {
        if self.channel.kind.is_for_programs() {
            return Ok(false);
        }
        let query = "SELECT count(*) FROM outbox
                     WHERE channel = ?1 AND finished_at > ?2 AND state = 'sent' AND NOT digest";
        let since = Millis(self.now - Duration::from_hours(1));
        let sent: u32 = self.db.value(query, (self.channel.id, since))?.unwrap_or(0);
        Ok(sent
            >= self.owner.preferences.hourly_cap.unwrap_or(self.policy.notify.hourly_cap as u32))
    }

    /// The record as it now reads, or why it is no longer to be sent.
    fn record_for(&self, delivery: &Delivery) -> Result<Result<Record, String>> {
        let (db, subject) = (self.db, delivery.subject.as_str());
        let item = match delivery.kind {
            Kind::SummaryRemoved => {
                return Ok(Ok(Record::SummaryRemoved { thread_id: subject.into() }));
            }
            Kind::Summary => summaries::get(db, subject)?.map(Item::Summary),
            kind => match (kind, alerts::get(db, subject)?.map(|stored| stored.content)) {
                (Kind::Retraction, Some(Err(gone))) => return Ok(Ok(Record::Retraction(gone))),
                (Kind::Alert | Kind::AlertUpdated, Some(Ok(alert))) => Some(Item::Alert(alert)),
                _ => None,
            },
        };
        let Some(item) = item else { return Ok(Err("its text is no longer kept".to_owned())) };
        let follower = subscribers::follower(db, &self.owner, item.thread())?;
        Ok(match (follower.interest(&item, self.policy), item) {
            (Ok(_), Item::Summary(summary)) => Ok(Record::Summary(summary)),
            (Err(why), Item::Summary(_)) => {
                queue::recall_summary(db, self.channel.id, subject, self.now)?;
                Err(why.to_string())
            }
            (Ok(_), Item::Alert(alert)) if delivery.kind == Kind::Alert => Ok(Record::Alert(alert)),
            (Err(why), _) if delivery.kind == Kind::Alert => Err(why.to_string()),
            (Ok(_), Item::Alert(alert)) => Ok(Record::AlertUpdated(alert)),
            // The program may not see the new text, and must not keep the old.
            (Err(_), Item::Alert(Alert { id: alert_id, post_id, thread, .. })) => {
                let (thread_id, reason) = (thread.thread_id, Withdrawal::Private);
                Ok(Record::Retraction(Retraction { alert_id, post_id, thread_id, reason }))
            }
        })
    }

    /// An alert's message has the same id from any notifier, even one restored from a backup.
    fn message_id(&self, first: &Delivery) -> String {
        let once = first.kind == Kind::Alert && !first.digest;
        let occasion = (!once).then_some((first.id, first.due_at));
        let key = serde_json::json!([self.owner.id, self.channel.address, first.subject, occasion]);
        format!("msg_{:032x}", xxh3_128(key.to_string().as_bytes()))
    }
}
