//! A Discourse forum as a source of events. `docs/discourse.md` says how to connect one.
//!
//! Discourse calls our thread a topic. Here a topic is ours, except in the names of its fields.

mod forum;
mod payload;
mod signature;
mod translate;
mod webhook;

use std::sync::Arc;

use anyhow::Result;

pub use forum::{Failure, Forum};
pub use payload::{Exclusion, Post, Thread};

use crate::daemon::Metrics;
use crate::event::Draft;
use crate::log::{Log, Submission};
use crate::settings::{Categories, DiscourseSettings};

const NO_LIST: &str = "`discourse.categories` is empty, so no post passes";

/// The daemon's link to its forum.
pub struct Discourse {
    forum: Forum,
    settings: DiscourseSettings,
    log: Arc<dyn Log>,
    metrics: Arc<Metrics>,
}

impl Discourse {
    /// `None` unless `discourse.url` is set.
    pub fn new(
        settings: &DiscourseSettings,
        log: Arc<dyn Log>,
        metrics: Arc<Metrics>,
    ) -> Result<Option<Arc<Self>>> {
        let Some(site) = settings.url.clone() else { return Ok(None) };
        let forum = Forum::new(site, settings.requests_per_minute)?;
        Ok(Some(Arc::new(Self { forum, settings: settings.clone(), log, metrics })))
    }

    /// Returns once the events are durable.
    async fn append(&self, drafts: &[Draft]) -> Result<()> {
        if drafts.is_empty() {
            return Ok(());
        }
        let events = drafts.iter().map(|draft| Submission::parse(&draft.to_json()));
        let (events, log) = (events.collect::<Result<_, _>>()?, self.log.clone());
        tokio::task::spawn_blocking(move || log.append(events)).await?
    }
}

/// What to tell an operator who has allowed no category, given the forum's `public` ones.
pub fn suggest(public: &Categories) -> String {
    let lines: String = public.iter().map(|(id, slug)| format!("\n{id} = {slug:?}")).collect();
    format!("{NO_LIST}. Copy those that you want into the settings:\n[discourse.categories]{lines}")
}
