//! What the API and the page both do to a subscriber.

use super::auth::Viewer;
use super::{App, Problem};
use crate::notify::store::subscribers;
use crate::notify::{Channel, Explanation, Status, Subscriber, Trial, explain};

pub(super) fn no_subscriber() -> Problem {
    Problem::not_found("there is no such subscriber")
}

impl App {
    pub(super) async fn subscriber(
        &self,
        viewer: &Viewer,
        id: &str,
    ) -> Result<Subscriber, Problem> {
        viewer.editor_of(id)?;
        let id = id.to_owned();
        let found = self.notifier()?.store.read(move |db| subscribers::get(db, &id)).await?;
        found.ok_or_else(no_subscriber)
    }

    /// Stores a change, and asks each address that it adds to confirm.
    pub(super) async fn edit(
        &self,
        viewer: &Viewer,
        id: &str,
        change: impl FnOnce(&mut Subscriber) + Send + 'static,
    ) -> Result<(Subscriber, Vec<Trial>), Problem> {
        let (notifier, editor, id) = (self.notifier()?, viewer.editor_of(id)?, id.to_owned());
        let policy = notifier.policy.clone();
        let edit = notifier.store.write(move |db| {
            let mut known = Vec::new();
            let subscriber = subscribers::edit(db, &id, editor, &policy, |subscriber| {
                known.extend(subscriber.channels.iter().map(|channel| channel.id));
                change(subscriber);
            })?;
            Ok((subscriber, known))
        });
        let (subscriber, known) = edit.await?;
        let mut unconfirmed = subscriber.channels.clone();
        unconfirmed
            .retain(|new| new.health.status == Status::Unconfirmed && !known.contains(&new.id));
        let trials = self.try_channels(viewer, &unconfirmed).await?;
        Ok((subscriber, trials))
    }

    pub(super) async fn try_channels(
        &self,
        viewer: &Viewer,
        channels: &[Channel],
    ) -> Result<Vec<Trial>, Problem> {
        if let Some(subscriber) = viewer.subscriber() {
            for channel in channels {
                self.limits.message(subscriber)?;
                if channel.health.status == Status::Unconfirmed {
                    self.limits.confirmation(&channel.address)?;
                }
            }
        }
        Ok(self.notifier()?.try_channels(channels).await?)
    }

    pub(super) async fn revoke_links(&self, viewer: &Viewer, id: &str) -> Result<(), Problem> {
        viewer.editor_of(id)?;
        let id = id.to_owned();
        let found = self.notifier()?.store.write(move |db| subscribers::revoke_links(db, &id));
        found.await?.then_some(()).ok_or_else(no_subscriber)
    }

    /// Registers the subscriber if need be.
    pub(super) async fn enrol(&self, id: &str) -> Result<subscribers::Account, Problem> {
        let (notifier, id) = (self.notifier()?, id.to_owned());
        let policy = notifier.policy.clone();
        Ok(notifier.store.write(move |db| subscribers::enrol(db, &id, &policy)).await?)
    }

    pub(super) async fn explain(
        &self,
        id: String,
        post_id: String,
        thread_id: Option<String>,
    ) -> Result<Explanation, Problem> {
        let notifier = self.notifier()?;
        let policy = notifier.policy.clone();
        let explanation = notifier.store.read(move |db| {
            let account = subscribers::account(db, &id)?;
            account.map(|a| explain(db, &a, &post_id, thread_id.as_deref(), &policy)).transpose()
        });
        explanation.await?.ok_or_else(no_subscriber)
    }
}
