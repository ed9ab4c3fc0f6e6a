//! The stored shape of a thread. Any change here, or to a type held here, is a new format: see
//! `entry.rs`.

use jiff::Timestamp;
use jiff::fmt::serde::timestamp::microsecond::optional as micros;
use serde::{Deserialize, Serialize};

use crate::event::{Details, Id};
use crate::helpfulness::{Place, Verdict};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Head {
    /// First, so that the store can read it without the rest.
    pub schedule: Schedule,
    /// How many marks there are, so that a lost one is noticed.
    pub marks: u32,
    pub replies: u32,
    pub details: Details,
    /// A change event set the details, so an opening post that comes late must not undo it.
    pub restated: bool,
    pub opening: Option<Opening>,
    /// Private or deleted.
    pub closed: bool,
    #[serde(with = "micros")]
    pub changed_at: Option<Timestamp>,
    #[serde(with = "micros")]
    pub last_post_at: Option<Timestamp>,
    pub summary_version: u64,
    /// A hash of the summary that readers now have.
    pub published: Option<u64>,
}

/// The work that falls due for a thread without any event.
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize)]
pub struct Schedule {
    pub summary_pending: bool,
    /// The Unix time of its last change, or `None` once it is forgotten.
    pub active_at: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Opening {
    pub id: Id,
    pub claim: Claim,
    pub author: Option<String>,
}

/// Why a post is taken to open its thread, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Claim {
    FirstWithTitle,
    SameId,
    Stated,
}

/// What is kept for ever of every post id. Only a standing alert gives it any text.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Mark {
    pub presence: Presence,
    /// Tells a repeated private `post` from a new withdrawal.
    pub was_private: bool,
    #[serde(with = "micros")]
    pub changed_at: Option<Timestamp>,
    pub place: Option<Place>,
    /// A reply is scored once, which is why it cannot alert twice.
    pub verdict: Option<Verdict>,
    pub alert: Option<Box<StandingAlert>>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Presence {
    /// Named by a delete before the post itself arrived.
    #[default]
    Overtaken,
    Live,
    /// Still on the forum, but past `state.retention`.
    Forgotten,
    Private,
    Deleted,
}

/// An alert that has been written and not retracted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StandingAlert {
    pub model: String,
    /// Dropped when the thread is forgotten.
    pub quote: Option<Quote>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub author: Option<String>,
    pub url: Option<String>,
    #[serde(with = "micros")]
    pub created_at: Option<Timestamp>,
    pub excerpt: String,
}
