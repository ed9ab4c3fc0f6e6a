//! A Discourse forum as a source of events. `docs/discourse.md` says how to connect one.
//!
//! Discourse calls our thread a topic. Here a topic is ours, except in the names of its fields.

mod connect;
mod forum;
mod patrol;
mod payload;
mod signature;
mod translate;
mod trial;
mod verdicts;
mod vetting;
mod webhook;

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use jiff::Timestamp;

pub use forum::{Failure, Forum};
pub use payload::{Exclusion, Post, Thread};
pub use trial::{check, suggest};
use verdicts::Verdicts;
use vetting::Vetting;

use crate::daemon::Metrics;
use crate::event::{Draft, Kind};
use crate::log::{Log, Submission};
use crate::notify::PublicCheck;
use crate::settings::DiscourseSettings;
use crate::web::App;

/// The daemon's link to its forum.
pub struct Discourse {
    forum: Forum,
    /// For the last look and the patrol, which must not hold up the webhook.
    unhurried: Forum,
    verdicts: Verdicts,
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
        let (unhurried, verdicts) =
            (forum.unhurried(settings.requests_per_minute), Verdicts::new());
        Ok(Some(Arc::new(Self {
            forum,
            unhurried,
            verdicts,
            settings: settings.clone(),
            log,
            metrics,
        })))
    }

    /// The webhook and the sign-in, each if its secret is set.
    pub fn routes(self: &Arc<Self>, app: &Arc<App>) -> Router<Arc<App>> {
        let DiscourseSettings { webhook_secret, connect_secret, .. } = self.settings.clone();
        let site = self.forum.site().clone();
        let webhook = webhook_secret.map(|secret| webhook::routes(self.clone(), secret));
        let sign_in = connect_secret.map(|secret| connect::routes(app.clone(), site, secret));
        webhook.into_iter().chain(sign_in).fold(Router::new(), Router::merge)
    }

    pub fn public_check(self: &Arc<Self>) -> Arc<dyn PublicCheck> {
        Arc::new(Vetting::new(self.clone()))
    }

    /// Returns once the events are durable.
    async fn append(&self, drafts: &[Draft]) -> Result<()> {
        if drafts.is_empty() {
            return Ok(());
        }
        let events =
            drafts.iter().flat_map(ordered).map(|draft| Submission::parse(&draft.to_json()));
        let (events, log) = (events.collect::<Result<_, _>>()?, self.log.clone());
        // Before, for the posts that come meanwhile, and after, for a reopening that got in first.
        self.note_closings(drafts);
        let stored = tokio::task::spawn_blocking(move || log.append(events)).await;
        self.note_closings(drafts);
        stored?
    }

    fn note_closings(&self, drafts: &[Draft]) {
        for thread in
            drafts.iter().filter(|draft| closes(draft)).flat_map(|draft| draft.thread_id.parse())
        {
            self.verdicts.note_closing(thread);
        }
    }
}

fn closes(draft: &Draft) -> bool {
    let whole_thread = draft.kind == Kind::Thread || draft.original == Some(true);
    draft.kind == Kind::DeleteThread || (whole_thread && draft.visibility == Some("private"))
}

/// A withdrawal, or a change to a thread, is written twice: with a time, so that an import which
/// read the forum earlier cannot undo it, and without, so that no clock can outrank it.
fn ordered(draft: &Draft) -> Vec<Draft> {
    if draft.body.is_some() {
        return vec![draft.clone()];
    }
    let time = draft.updated_at.unwrap_or_else(Timestamp::now);
    [Some(time), None].map(|updated_at| Draft { updated_at, ..draft.clone() }).into()
}
