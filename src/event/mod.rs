//! What a forum tells us, checked and cleaned. `docs/events.md` describes the JSON.

mod draft;
mod parse;
#[cfg(test)]
mod tests;
pub mod time;

use std::sync::Arc;

use jiff::Timestamp;
use jiff::fmt::serde::timestamp::microsecond::optional as micros;
use serde::{Deserialize, Serialize};

pub use draft::{Draft, Kind};
pub use parse::{MAX_EVENT_BYTES, Rejection};

use crate::text::Text;

/// The id of a post or a thread.
pub type Id = Arc<str>;

/// When an event reached us.
#[derive(Debug, Clone, Copy)]
pub struct Arrival {
    pub now: Timestamp,
    /// The time on its Kafka record. A line in a file has none.
    pub recorded_at: Option<Timestamp>,
}

/// Serialised only to pass from one partition to another, so it never holds private text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub thread_id: Id,
    #[serde(with = "micros")]
    pub updated_at: Option<Timestamp>,
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Write(Verb, Box<Post>),
    Delete { post_id: Id },
    Thread { details: Details, visibility: Option<Visibility> },
    DeleteThread,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    Post,
    Edit,
    Restore,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Visibility {
    Public,
    Private,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Post {
    pub id: Id,
    pub parent_id: Option<Id>,
    pub original: Option<bool>,
    /// Outlives the title itself, which a private post loses.
    pub titled: bool,
    /// As stated; unstated means public.
    pub visibility: Option<Visibility>,
    #[serde(with = "micros")]
    pub created_at: Option<Timestamp>,
    /// Dates a post without `created_at`, but never affects its score.
    #[serde(with = "micros")]
    pub recorded_at: Option<Timestamp>,
    pub details: Details,
    pub content: Content,
}

/// What a post says, who said it and where.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub author: Option<String>,
    pub url: Option<String>,
    pub text: Arc<Text>,
}

/// What describes a thread. `None` means that nothing was said.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    pub title: Option<String>,
    pub topic: Option<String>,
    pub tags: Option<Vec<String>>,
}

impl Action {
    /// Whether it takes a post or a thread out of public view.
    pub fn withdraws(&self) -> bool {
        match self {
            Self::Write(_, post) => post.visibility == Some(Visibility::Private),
            Self::Thread { visibility, .. } => *visibility == Some(Visibility::Private),
            Self::Delete { .. } | Self::DeleteThread => true,
        }
    }
}

impl Details {
    /// These details, with their blanks filled from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            title: self.title.or(other.title),
            topic: self.topic.or(other.topic),
            tags: self.tags.or(other.tags),
        }
    }
}
