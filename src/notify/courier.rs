//! Sending one message: the next from a channel's outbox, or one that somebody asked for.

use anyhow::Result;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::channels::Envelope;
use super::message::Message;
use super::outbox::{self, Claim, Content, Parcel};
use super::store::{channels, subscribers};
use super::{Channel, Notifier, Outcome, Standing, Status, intake, random_secret};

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
            let (standing, now) = (check.check(&posts).await, Timestamp::now());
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
