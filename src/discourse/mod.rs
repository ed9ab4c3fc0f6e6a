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
mod vetting;
mod webhook;

use std::sync::Arc;

use anyhow::Result;
use axum::Router;

pub use forum::{Failure, Forum};
pub use payload::{Exclusion, Post, Thread};
pub use trial::{check, suggest};
use vetting::Vetting;

use crate::daemon::Metrics;
use crate::event::Draft;
use crate::log::{Log, Submission};
use crate::notify::PublicCheck;
use crate::settings::DiscourseSettings;
use crate::web::App;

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
        let events = drafts.iter().map(|draft| Submission::parse(&draft.to_json()));
        let (events, log) = (events.collect::<Result<_, _>>()?, self.log.clone());
        tokio::task::spawn_blocking(move || log.append(events)).await?
    }
}
