//! Everything that is known about a reply at the moment it arrives.

use std::iter::repeat;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::wording::Wording;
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
    /// The replies above it, from its parent upwards. A very long chain is cut short.
    pub ancestors: Vec<Place>,
    /// Earlier replies to the same parent.
    pub siblings: u32,
    /// Earlier posts in the thread by the reply's author.
    pub author_posts: u32,
    /// Replies so far to the parent's own parent.
    pub parent_siblings: u32,
    /// Posts so far by the parent's author.
    pub parent_author_posts: u32,
    /// Posts so far by the opening post's author.
    pub opener_posts: u32,
    /// Authors who posted earlier.
    pub participants: u32,
    /// Earlier replies to the opening post, or to no post.
    pub top_level: u32,
    /// Of the earlier posts.
    pub mean_words: u32,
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

/// A post's text, and what is made of it the first time that a score needs it.
#[derive(Debug)]
pub struct Passage {
    pub text: Arc<Text>,
    pub(super) vector: OnceLock<Box<[f32]>>,
    wording: OnceLock<Wording>,
}

impl Passage {
    pub fn new(text: Arc<Text>) -> Arc<Self> {
        Arc::new(Self { text, vector: OnceLock::new(), wording: OnceLock::new() })
    }

    pub(super) fn wording(&self) -> &Wording {
        self.wording.get_or_init(|| Wording::of(self.text.prose()))
    }

    pub fn is_encoded(&self) -> bool {
        self.vector.get().is_some()
    }

    /// Memory held beyond the text.
    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>()
            + self.vector.get().map_or(0, |vector| size_of_val(&**vector))
            + self.wording.get().map_or(0, Wording::heap_bytes)
    }
}

impl Context {
    /// A reply of which nothing is known but its text.
    pub(super) fn alone(text: Text) -> Self {
        let words = text.counts().words;
        Self {
            reply: Passage::new(Arc::new(text)),
            place: Place {
                position: 1,
                depth: 1,
                parent: None,
                author: None,
                created_at: None,
                words,
            },
            opening: None,
            opening_place: None,
            parent: None,
            parent_place: None,
            window: Vec::new(),
            ancestors: Vec::new(),
            siblings: 0,
            author_posts: 0,
            parent_siblings: 0,
            parent_author_posts: 0,
            opener_posts: 0,
            participants: 0,
            top_level: 0,
            mean_words: 0,
        }
    }

    /// The same author, time and parent, with other words.
    pub fn with_text(&self, text: Arc<Text>) -> Self {
        let place = Place { words: text.counts().words, ..self.place };
        Self { reply: Passage::new(text), place, ..self.clone() }
    }

    /// The `2 + k` posts that the reply is compared with: the opening post, the parent, then the
    /// window from newest to oldest, and blanks where it is short.
    pub fn earlier(&self, k: usize) -> impl Iterator<Item = (Option<Place>, Option<&Passage>)> {
        let window = self.window.iter().rev().map(|(place, text)| (Some(*place), Some(&**text)));
        [(self.opening_place, self.opening.as_deref()), (self.parent_place, self.parent.as_deref())]
            .into_iter()
            .chain(window.chain(repeat((None, None))).take(k))
    }
}
