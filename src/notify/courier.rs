//! Sending one message: the next from a channel's outbox, or one that somebody asked for.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::channels::Envelope;
use super::message::Message;
use super::outbox::{self, Claim, Content, Kind, Parcel};
use super::store::columns::{Millis, Queries};
use super::store::{alerts, channels, subscribers};
use super::{Channel, Notifier, Outcome, PostRef, Standing, Status, intake, random_secret};

/// What quotes an unclear post is put off for as long as it has waited already, within these.
const SHORTEST_DELAY: Duration = Duration::from_secs(10);
const LONGEST_DELAY: Duration = Duration::from_hours(1);

/// How a test message fared on one channel.
#[derive(Debug, Serialize, Deserialize)]
pub struct Trial {
    pub channel: String,
    pub sent: bool,
    pub detail: String,
}

impl Notifier {
    pub(super) async fn deliver_next(&self, channel: i64) -> Result<()> {
        let Some(parcel) = self.claim_checked(channel).await? else { return Ok(()) };
        let Parcel { id, channel, owner, content, .. } = &*parcel;
        let outcome = self.send(Envelope { id, channel, owner, links: &self.links }, content).await;
        self.store.note(move |db| outbox::settle(db, &parcel, &outcome, Timestamp::now())).await
    }

    /// The message is composed anew after each check, since the check takes time.
    async fn claim_checked(&self, channel: i64) -> Result<Option<Box<Parcel>>> {
        let mut cleared = Vec::new();
        loop {
            let (policy, known) = (self.policy.clone(), cleared.clone());
            let trusting = self.public_check.is_none();
            let claim = self.store.note(move |db| {
                let is_cleared = |post: &_| trusting || known.contains(post);
                outbox::claim(db, channel, &policy, Timestamp::now(), is_cleared)
            });
            let (posts, check) = match (claim.await?, &self.public_check) {
                (Claim::Ready(parcel), _) => return Ok(Some(parcel)),
                (Claim::Unchecked(posts), Some(check)) => (posts, check),
                _ => return Ok(None),
            };
            let due = self.store.read(move |db| digest_due(db, channel)).await?;
            let (standing, now) = (check.check(&posts, due).await, Timestamp::now());
            match standing {
                Standing::Public => cleared.extend(posts),
                Standing::Withdrawn(posts) => {
                    let policy = self.policy.clone();
                    let withdrawal = self.store.write(move |db| {
                        posts.iter().try_for_each(|post| intake::withdraw(db, post, &policy, now))
                    });
                    withdrawal.await?;
                    self.announce_changes();
                    return Ok(None);
                }
                Standing::Unclear(posts) => {
                    let delay = self.store.note(move |db| {
                        posts.iter().try_for_each(|post| put_off(db, channel, post, now))
                    });
                    return delay.await.map(|()| None);
                }
                Standing::TryLater(wait) => {
                    self.store.note(move |db| channels::pause(db, channel, now + wait)).await?;
                    return Ok(None);
                }
            }
        }
    }

    /// Sends a test message on each of these channels at once, past the outbox. An address that
    /// is not confirmed is asked to confirm instead.
    pub async fn try_channels(&self, channels: &[Channel]) -> Result<Vec<Trial>> {
        try_join_all(channels.iter().map(|channel| self.try_channel(channel))).await
    }

    async fn try_channel(&self, channel: &Channel) -> Result<Trial> {
        let trial = |sent, detail: &str| {
            Ok(Trial { channel: channel.label(), sent, detail: detail.to_owned() })
        };
        let (message, success) = match channel.health.status {
            Status::Unsubscribed => return trial(false, "its owner has unsubscribed"),
            Status::Unconfirmed => {
                (Message::confirmation(self.links.confirm(channel)), "sent a link to confirm it")
            }
            Status::Active | Status::Disabled => (Message::test(), "sent a test message"),
        };
        let (key, id) = (channel.id, format!("msg_{}", random_secret()));
        let Some(owner) = self.store.read(move |db| subscribers::owner(db, key)).await? else {
            return trial(false, "it was removed");
        };
        let envelope = Envelope { id: &id, channel, owner: &owner, links: &self.links };
        let outcome = self.send(envelope, &Content::Message(message)).await;
        let trial = trial(outcome.problem().is_none(), outcome.problem().unwrap_or(success));
        self.store
            .write(move |db| outbox::settle_trial(db, key, &outcome, Timestamp::now()))
            .await?;
        self.outbox_changed.notify_one();
        trial
    }

    async fn send(&self, envelope: Envelope<'_>, content: &Content) -> Outcome {
        let outcome = self.transports.send(envelope, content).await;
        let labels = [("channel", envelope.channel.kind.into()), ("outcome", (&outcome).into())];
        self.metrics.deliveries.get_or_create(&labels).inc();
        outcome
    }
}

/// When the channel's next message fell due, if it is a digest.
fn digest_due(db: &Connection, channel: i64) -> Result<Option<Timestamp>> {
    let query = "SELECT iif(digest, next_at, NULL) FROM outbox
                 WHERE channel = ?1 AND finished_at IS NULL ORDER BY next_at, id LIMIT 1";
    Ok(db.value(query, [channel])?.map(|Millis(time)| time))
}

/// Lets the rest of a channel's outbox go ahead of what may quote `post`.
fn put_off(db: &Connection, channel: i64, post: &PostRef, now: Timestamp) -> Result<()> {
    let update = "UPDATE outbox SET next_at = ?4 + max(?5, min(?4 - due_at, ?6)),
                      note = 'the forum does not say whether the post is public'
                  WHERE channel = ?1 AND kind = ?2 AND subject = ?3
                  AND finished_at IS NULL AND next_at <= ?4";
    let [shortest, longest] = [SHORTEST_DELAY, LONGEST_DELAY].map(|delay| delay.as_millis() as i64);
    let delay = |kind: Kind, subject: &str| {
        db.run(update, (channel, kind, subject, Millis(now), shortest, longest)).map(drop)
    };
    let stored = alerts::of_post(db, &post.post_id, Some(&post.thread_id))?;
    for alert in stored.into_iter().flat_map(|stored| stored.content) {
        delay(Kind::Alert, &alert.id)?;
        delay(Kind::AlertUpdated, &alert.id)?;
    }
    delay(Kind::Summary, &post.thread_id)
}
