//! Reading alerts and summaries.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::json;

use super::JSON;
use crate::notify::store::alerts::{self, Change, Filter};
use crate::notify::store::summaries;
use crate::record::Record;
use crate::web::auth::Reader;
use crate::web::{App, Problem, stream};

const USUAL_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

#[derive(Deserialize)]
pub(super) struct Selection {
    topic: Option<String>,
    thread_id: Option<String>,
    before: Option<String>,
    limit: Option<u32>,
}

pub(super) async fn alerts(
    State(app): State<Arc<App>>,
    Reader(viewer): Reader,
    Query(Selection { topic, thread_id, before, limit }): Query<Selection>,
) -> Result<impl IntoResponse, Problem> {
    let limit = limit.unwrap_or(USUAL_LIMIT).min(MAX_LIMIT);
    let filter = Filter { topics: viewer.reading(topic.as_deref())?, thread_id, before, limit };
    let stored = app.notifier()?.store.read(move |db| alerts::recent(db, &filter)).await?;
    let alerts = stored.into_iter().filter_map(|stored| stored.content.ok());
    let records: Vec<_> = alerts.map(|alert| Record::Alert(alert).to_json()).collect();
    Ok((JSON, [b"[", &records.join(&b',')[..], b"]"].concat()))
}

pub(super) async fn stream(
    State(app): State<Arc<App>>,
    Reader(viewer): Reader,
    Query(Selection { topic, .. }): Query<Selection>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let present = |change| match change {
        Change::Record(record) => {
            Event::default().event(record.kind()).data(String::from_utf8_lossy(&record.to_json()))
        }
        Change::Moved(id) => {
            let notice = json!({"type": "alert_moved", "schema": 1, "alert_id": id});
            Event::default().event("alert_moved").data(notice.to_string())
        }
    };
    stream::open(app, viewer, &headers, None, topic, present).await
}

pub(super) async fn summary(
    State(app): State<Arc<App>>,
    Reader(viewer): Reader,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, Problem> {
    let summary = app.notifier()?.store.read(move |db| summaries::get(db, &id)).await?;
    let summary = summary.filter(|summary| viewer.topics.allows(summary.thread.topic.as_deref()));
    let summary = summary.ok_or_else(|| Problem::not_found("that thread has no summary"))?;
    Ok((JSON, Record::Summary(summary).to_json()))
}
