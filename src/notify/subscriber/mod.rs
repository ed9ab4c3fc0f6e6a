//! Who wants to hear of what, where and when. `docs/api.md` describes the JSON.

mod channel;
mod follow;
mod preferences;
mod topics;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

pub use channel::{Channel, ChannelKind, Health, Status};
pub use follow::{Follow, Pace, Rule, Target};
pub use preferences::{Preferences, QuietHours};
pub use topics::Topics;

use super::Policy;

const MAX_ID_BYTES: usize = 1200;
const MAX_FOLLOWS: usize = 5000;
const MAX_CHANNELS: usize = 10;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Subscriber {
    /// The forum's `author` value.
    #[serde(skip_deserializing)]
    pub id: String,
    #[serde(default)]
    pub channels: Vec<Channel>,
    #[serde(default)]
    pub follows: Vec<Follow>,
    #[serde(flatten)]
    pub preferences: Preferences,
}

/// Who makes a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Editor {
    Operator,
    Owner,
}

/// A change that cannot be made, in words for whoever asked.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Forbidden(String),
}

impl Subscriber {
    pub fn new(id: &str) -> Self {
        Self { id: id.to_owned(), ..Self::default() }
    }

    /// Takes the place of any follow or mute of the same thing.
    pub fn follow(&mut self, follow: Follow) {
        self.unfollow(&follow.target.key());
        self.follows.push(follow);
    }

    /// `key` is that of a [`Target`].
    pub fn unfollow(&mut self, key: &str) {
        self.follows.retain(|follow| follow.target.key() != key);
    }

    /// Takes the place of any channel of the same kind and address.
    pub fn add_channel(&mut self, channel: Channel) {
        self.channels.retain(|old| !old.is_same_as(&channel));
        self.channels.push(channel);
    }

    /// Checks this as the replacement of `old`, and carries over what `editor` cannot state.
    ///
    /// A channel or follow keeps the trust of whoever first made it, so that an operator's script
    /// which reads and writes a subscriber does not vouch for what that subscriber typed.
    pub fn succeed(&mut self, old: &Self, editor: Editor, policy: &Policy) -> Result<(), Refusal> {
        require(!old.id.trim().is_empty() && old.id.len() <= MAX_ID_BYTES, || {
            format!("a subscriber's id has 1 to {MAX_ID_BYTES} bytes")
        })?;
        self.id.clone_from(&old.id);
        if editor == Editor::Owner {
            self.preferences.allowed_topics.clone_from(&old.preferences.allowed_topics);
        }
        self.preferences.check()?;
        self.succeed_follows(old, editor, policy)?;
        self.succeed_channels(old, editor, policy)
    }

    fn succeed_follows(
        &mut self,
        old: &Self,
        editor: Editor,
        policy: &Policy,
    ) -> Result<(), Refusal> {
        require(self.follows.len() <= MAX_FOLLOWS, || format!("at most {MAX_FOLLOWS} follows"))?;
        let known: HashSet<_> = (old.follows.iter().filter(|follow| !follow.rule.mute))
            .map(|follow| (follow.target.key(), follow.granted))
            .collect();
        let allowed = self.preferences.topics(policy);
        for follow in self.follows.iter_mut().filter(|follow| !follow.rule.mute) {
            let was = |granted| known.contains(&(follow.target.key(), granted));
            if was(true) || was(false) || editor == Editor::Operator {
                follow.granted = !was(false);
            } else if let Target::Topic(topic) = &follow.target
                && !allowed.allows(Some(topic))
            {
                return Err(Refusal::Forbidden(format!("the topic {topic:?} is not open to you")));
            }
        }
        Ok(())
    }

    fn succeed_channels(
        &mut self,
        old: &Self,
        editor: Editor,
        policy: &Policy,
    ) -> Result<(), Refusal> {
        require(self.channels.len() <= MAX_CHANNELS, || {
            format!("at most {MAX_CHANNELS} channels")
        })?;
        let mut seen = HashSet::new();
        for channel in &mut self.channels {
            require(seen.insert((channel.kind, channel.address.clone())), || {
                format!("the channel {} is listed twice", channel.label())
            })?;
            match old.channels.iter().find(|old| old.is_same_as(channel)) {
                Some(old) => channel.inherit(old),
                None => channel.admit(editor, policy)?,
            }
        }
        Ok(())
    }
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::Invalid(problem())) }
}
