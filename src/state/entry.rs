//! State as bytes: one entry for a thread's head and one for each post, so that a new reply
//! writes little however long its thread is.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::marks::Schedule;
use crate::event::Id;

/// The first byte of every stored value. A new format needs a migration in [`decode`] and a
/// fixture under `tests/fixtures`.
const FORMAT: u8 = 1;

/// Entries are replaced but never removed, so a copy that is behind can always catch up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub thread_id: Id,
    /// `None` for the head.
    pub post_id: Option<Id>,
    pub value: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(
        "stored state has format {0}, and this version reads format {FORMAT}: upgrade threadsift"
    )]
    Format(u8),
    #[error("stored state is damaged: {0}")]
    Damaged(&'static str),
}

impl Entry {
    pub(super) fn schedule(&self) -> Result<Schedule, Unreadable> {
        match self.post_id {
            None => decode(&self.value),
            Some(_) => Ok(Schedule::default()),
        }
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    bytes.push(FORMAT);
    postcard::to_extend(value, bytes).expect("state holds only sequences of known length")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    match bytes {
        [FORMAT, value @ ..] => {
            postcard::from_bytes(value).map_err(|_| Unreadable::Damaged("a value does not parse"))
        }
        [format, ..] => Err(Unreadable::Format(*format)),
        [] => Err(Unreadable::Damaged("a value is empty")),
    }
}
