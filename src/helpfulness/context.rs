//! Everything that is known about a reply at the moment it arrives.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text::Text;

#[derive(Debug, Clone)]
pub struct Context {
    pub reply: Arc<Passage>,
    pub place: Place,
    /// The title and the opening post, or whichever of them is known.
    pub opening: Option<Arc<Passage>>,
    pub opening_place: Option<Place>,
    /// Known while the parent is the opening post or is in the window.
    pub parent: Option<Arc<Passage>>,
    /// The opening post's, when the reply names no parent.
    pub parent_place: Option<Place>,
    /// What remains of the last k replies, oldest first.
    pub window: Vec<(Place, Arc<Passage>)>,
    /// Earlier replies to the same parent.
    pub siblings: u32,
    /// Earlier posts in the thread by the reply's author.
    pub author_posts: u32,
    /// Authors who posted earlier.
    pub participants: u32,
}

/// Where a post stands in its thread. It holds no text, and is kept for every post.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// 0 for the opening post; replies count from 1 in order of arrival.
    pub position: u32,
    /// 1 for a reply to the opening post, or to a parent that we have not seen.
    pub depth: u32,
    /// A hash of the parent's id. `None` if it names no parent.
    pub parent: Option<u64>,
    /// A hash of the author's name.
    pub author: Option<u64>,
    #[serde(with = "jiff::fmt::serde::timestamp::microsecond::optional")]
    pub created_at: Option<Timestamp>,
    pub words: u32,
}

/// A post's text, and its encoding from the first time that a score needs it.
#[derive(Debug)]
pub struct Passage {
    pub text: Arc<Text>,
    pub(super) encoded: OnceLock<Encoded>,
}

#[derive(Debug)]
pub(super) struct Encoded {
    pub vector: Box<[f32]>,
}

impl Passage {
    pub fn new(text: Arc<Text>) -> Arc<Self> {
        Arc::new(Self { text, encoded: OnceLock::new() })
    }

    /// Memory held beyond the text.
    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.encoded.get().map_or(0, |encoded| size_of_val(&*encoded.vector))
    }
}

impl Context {
    pub(super) fn passages(&self) -> impl Iterator<Item = &Arc<Passage>> {
        let window = self.window.iter().map(|(_, passage)| passage);
        [&self.reply].into_iter().chain(&self.opening).chain(&self.parent).chain(window)
    }
}
