//! A Discourse forum as a source of events. `docs/discourse.md` says how to connect one.
//!
//! Discourse calls our thread a topic. Here a topic is ours, except in the names of its fields.

mod forum;
mod payload;

pub use forum::{Failure, Forum};
pub use payload::{Exclusion, Post, Thread};

use crate::settings::Categories;

const NO_LIST: &str = "`discourse.categories` is empty, so no post passes";

/// What to tell an operator who has allowed no category, given the forum's `public` ones.
pub fn suggest(public: &Categories) -> String {
    let lines: String = public.iter().map(|(id, slug)| format!("\n{id} = {slug:?}")).collect();
    format!("{NO_LIST}. Copy those that you want into the settings:\n[discourse.categories]{lines}")
}
