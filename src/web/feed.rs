//! An Atom feed of each topic's alerts.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use jiff::Timestamp;

use super::auth::Reader;
use super::{App, Problem};
use crate::notify::Card;
use crate::notify::store::alerts::{self, Filter};

const ENTRIES: u32 = 100;

#[derive(Template)]
#[template(path = "feed.xml")]
struct Feed {
    topic: String,
    updated: Timestamp,
    entries: Vec<Entry>,
}

struct Entry {
    id: String,
    published: Timestamp,
    updated: Timestamp,
    card: Card,
}

pub(super) async fn of_topic(
    State(app): State<Arc<App>>,
    Reader(viewer): Reader,
    Path(topic): Path<String>,
) -> Result<impl IntoResponse, Problem> {
    let notifier = app.notifier()?;
    let topics = viewer.reading(Some(&topic))?;
    let filter = Filter { topics, thread_id: None, before: None, limit: ENTRIES };
    let stored = notifier.store.read(move |db| alerts::recent(db, &filter)).await?;
    // Feed readers keep what they fetch, so an entry waits out the hold like any notification.
    let released = Timestamp::now() - notifier.policy.notify.hold;
    let entries: Vec<_> = (stored.into_iter().filter(|stored| stored.received_at <= released))
        .filter_map(|stored| {
            let alert = stored.content.ok()?;
            let published = alert.created_at.unwrap_or(stored.received_at);
            Some(Entry {
                card: Card::from(&alert),
                id: alert.id,
                published,
                updated: stored.changed_at,
            })
        })
        .collect();
    let updated = entries.iter().map(|entry| entry.updated).max().unwrap_or(released);
    let xml = Feed { topic: topic.to_lowercase(), updated, entries }.render();
    let mut xml = xml.map_err(anyhow::Error::from)?;
    xml.retain(is_allowed_in_xml);
    Ok(([(CONTENT_TYPE, "application/atom+xml; charset=utf-8")], xml))
}

fn is_allowed_in_xml(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
}
