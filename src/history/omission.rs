//! Makes a history look as it would from a forum that sends less.

use super::opens;
use crate::event::{Action, Event};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Field {
    Author,
    Time,
    Parent,
    /// The opening post and the title
    Opening,
}

/// `None` when the event itself is what is left out.
pub(super) fn without(fields: &[Field], mut event: Event) -> Option<Event> {
    let Action::Write(_, post) = &mut event.action else { return Some(event) };
    let opens_thread = opens(&event.thread_id, post);
    for field in fields {
        match field {
            Field::Author => post.content.author = None,
            Field::Time => post.created_at = None,
            Field::Parent => post.parent_id = None,
            Field::Opening if opens_thread => return None,
            Field::Opening => post.details.title = None,
        }
    }
    Some(event)
}
