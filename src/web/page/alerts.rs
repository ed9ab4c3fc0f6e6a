//! The latest alerts, and one thread.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::response::sse::Event;
use serde::Deserialize;
use serde_json::json;

use super::{Page, Session, render};
use crate::notify::store::alerts::{self, Change, Filter, Stored};
use crate::notify::store::summaries;
use crate::notify::{Card, Follow, Target, Topics};
use crate::record::{Alert, Record};
use crate::web::{App, Problem, stream};

const ALERTS_SHOWN: u32 = 50;
const TOPICS_SHOWN: u32 = 200;

#[derive(Template)]
#[template(path = "page/alert.html")]
struct Shown {
    alert: Alert,
    card: Card,
}

#[derive(Template)]
#[template(path = "page/latest.html")]
struct Latest {
    session: Session,
    topics: Vec<String>,
    topic: Option<String>,
    alerts: Vec<Shown>,
    /// The alert that the next page starts after.
    older: Option<String>,
    /// Where in the journal this page stands; `None` on pages of older alerts.
    position: Option<i64>,
    feed_token: String,
}

#[derive(Template)]
#[template(path = "page/thread.html")]
struct Thread {
    session: Session,
    id: String,
    title: String,
    summary: Option<Card>,
    alerts: Vec<Shown>,
    follow: Option<Follow>,
}

#[derive(Deserialize)]
pub(super) struct Selection {
    topic: Option<String>,
    before: Option<String>,
    after: Option<i64>,
}

pub(super) async fn latest(
    State(app): State<Arc<App>>,
    session: Session,
    Query(Selection { topic, before, .. }): Query<Selection>,
) -> Page {
    let (notifier, viewer, is_first) = (app.notifier()?, &session.viewer, before.is_none());
    let topics = viewer.reading(topic.as_deref())?;
    let filter = Filter { topics, thread_id: None, before, limit: ALERTS_SHOWN };
    let found = notifier.store.read(move |db| {
        Ok((
            alerts::recent(db, &filter)?,
            alerts::topics(db, TOPICS_SHOWN)?,
            alerts::journal_end(db)?,
        ))
    });
    let (stored, active, position) = found.await?;
    let alerts = shown(stored);
    let last = alerts.get(ALERTS_SHOWN as usize - 1);
    render(&Latest {
        topics: viewer.topics.names().map_or(active, |names| names.iter().cloned().collect()),
        topic: topic.map(|topic| topic.to_lowercase()),
        older: last.map(|last| last.alert.id.clone()),
        position: is_first.then_some(position),
        feed_token: app.feed_token(notifier, viewer),
        alerts,
        session,
    })
}

/// Each event has an alert's id, and its new HTML or none.
pub(super) async fn live(
    State(app): State<Arc<App>>,
    session: Session,
    Query(Selection { topic, after, .. }): Query<Selection>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let present = |change| {
        let patch = match change {
            Change::Moved(id) => json!({"id": id}),
            Change::Record(record) => match *record {
                Record::Alert(alert) | Record::AlertUpdated(alert) => {
                    json!({"id": alert.id.clone(), "html": Shown::from(alert).to_string()})
                }
                Record::Retraction(retraction) => json!({"id": retraction.alert_id}),
                _ => json!({}),
            },
        };
        Event::default().data(patch.to_string())
    };
    stream::open(app, session.viewer, &headers, after, topic, present).await
}

pub(super) async fn thread(
    State(app): State<Arc<App>>,
    session: Session,
    Path(id): Path<String>,
) -> Page {
    let (viewer, thread_id) = (&session.viewer, id.clone());
    let topics = viewer.topics.clone();
    let filter = Filter { topics, thread_id: Some(id.clone()), before: None, limit: ALERTS_SHOWN };
    let store = &app.notifier()?.store;
    let found =
        store.read(move |db| Ok((summaries::get(db, &thread_id)?, alerts::recent(db, &filter)?)));
    let (summary, stored) = found.await?;
    let summary = summary.filter(|summary| viewer.topics.allows(summary.thread.topic.as_deref()));
    let (summary, alerts) = (summary.as_ref().map(Card::from), shown(stored));
    let any_card = summary.as_ref().or(alerts.first().map(|first| &first.card));
    let title = any_card.map(|card| card.title.clone());
    let title = title.ok_or_else(|| Problem::not_found("that thread has no summary or alert"))?;
    let mut follows = Vec::new();
    if let Some(subscriber) = viewer.subscriber() {
        follows = app.subscriber(viewer, subscriber).await?.follows;
    }
    let follow = follows.into_iter().find(|follow| follow.target == Target::Thread(id.clone()));
    render(&Thread { session, id, title, summary, alerts, follow })
}

impl From<Alert> for Shown {
    fn from(alert: Alert) -> Self {
        Self { card: Card::from(&alert), alert }
    }
}

fn shown(stored: Vec<Stored>) -> Vec<Shown> {
    stored.into_iter().filter_map(|stored| stored.content.ok()).map(Shown::from).collect()
}
