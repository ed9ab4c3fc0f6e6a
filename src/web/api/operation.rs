//! What only an operator asks for.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::IntoResponse;
use futures_util::stream;
use jiff::Timestamp;
use serde::Serialize;
use tokio::task::spawn_blocking;

use crate::notify::store::overview::{Overview, overview};
use crate::web::auth::Operator;
use crate::web::{App, Problem};

const CHUNK_BYTES: u64 = 1 << 20;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub overview: Overview,
    /// Events that wait for this process's scorer.
    pub waiting_events: i64,
    /// Replies that this process has scored, by tenths from 0 to 1.
    pub score_spread: [u64; 10],
}

impl Report {
    pub async fn of(app: &App) -> Result<Self, Problem> {
        let overview = app.notifier()?.store.read(|db| overview(db, Timestamp::now())).await?;
        let (waiting_events, score_spread) =
            (app.metrics.lag.get(), app.metrics.score_spread.counts());
        Ok(Self { overview, waiting_events, score_spread })
    }
}

pub(super) async fn status(
    State(app): State<Arc<App>>,
    _: Operator,
) -> Result<Json<Report>, Problem> {
    Report::of(&app).await.map(Json)
}

pub(super) async fn backup(
    State(app): State<Arc<App>>,
    _: Operator,
) -> Result<impl IntoResponse, Problem> {
    let copy = app.notifier()?.store.back_up().await?;
    let length = copy.metadata().map_err(anyhow::Error::from)?.len().to_string();
    let chunks = stream::try_unfold(copy, async |copy| spawn_blocking(|| next_chunk(copy)).await?);
    let headers = [(CONTENT_TYPE, "application/vnd.sqlite3".to_owned()), (CONTENT_LENGTH, length)];
    Ok((headers, Body::from_stream(chunks)))
}

fn next_chunk(file: File) -> io::Result<Option<(Vec<u8>, File)>> {
    let mut chunk = Vec::new();
    (&file).take(CHUNK_BYTES).read_to_end(&mut chunk)?;
    Ok((!chunk.is_empty()).then_some((chunk, file)))
}
