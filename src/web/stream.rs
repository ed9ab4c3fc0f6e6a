//! The journal of alerts as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;

use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::auth::Viewer;
use super::{App, Problem};
use crate::notify::store::alerts::{self, Change};

const STEPS_AT_ONCE: u32 = 200;

struct Listener {
    app: Arc<App>,
    token: String,
    topic: Option<String>,
    position: i64,
    changes: watch::Receiver<()>,
    present: fn(Change) -> Event,
    _place: Option<[OwnedSemaphorePermit; 2]>,
}

/// Starts after `Last-Event-ID`, or else after `after`, or else now.
pub(super) async fn open(
    app: Arc<App>,
    viewer: Viewer,
    headers: &HeaderMap,
    after: Option<i64>,
    topic: Option<String>,
    present: fn(Change) -> Event,
) -> Result<Response, Problem> {
    viewer.reading(topic.as_deref())?;
    let _place = viewer.subscriber().map(|id| app.limits.stream(id)).transpose()?;
    let resumed = headers.get("last-event-id").filter(|id| !id.is_empty()).map(|id| {
        let id = id.to_str().ok().and_then(|id| id.parse().ok());
        id.ok_or_else(|| Problem::invalid("Last-Event-ID is not an id from this stream"))
    });
    let notifier = app.notifier()?;
    let changes = notifier.watch_journal();
    let end = notifier.store.read(alerts::journal_end).await?;
    let position = resumed.transpose()?.or(after).map_or(end, |position| position.min(end));

    let listener = Listener { app, token: viewer.token, topic, position, changes, present, _place };
    let batches = stream::unfold(listener, async |mut listener| {
        listener.next().await.map(|events| (stream::iter(events), listener))
    });
    // An id alone lets a client resume even if it is cut off before the first alert.
    let events = stream::iter([Event::default().id(position.to_string())]).chain(batches.flatten());
    let events = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    Ok(([("x-accel-buffering", "no")], events).into_response())
}

impl Listener {
    /// `None` ends the stream: the credential is checked anew for every batch.
    async fn next(&mut self) -> Option<Vec<Event>> {
        loop {
            let viewer = self.app.identify(&self.token).await.ok()??;
            let (topics, after) = (viewer.reading(self.topic.as_deref()).ok()?, self.position);
            let store = &self.app.notifier().ok()?.store;
            let steps = store.read(move |db| alerts::changes(db, after, &topics, STEPS_AT_ONCE));
            let steps = steps.await.ok()?;
            let Some((last, _)) = steps.last() else {
                self.changes.changed().await.ok()?;
                continue;
            };
            self.position = *last;
            let event = |(id, change): (i64, Option<Change>)| {
                Some((self.present)(change?).id(id.to_string()))
            };
            return Some(steps.into_iter().filter_map(event).collect());
        }
    }
}
