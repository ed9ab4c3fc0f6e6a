//! `POST /v1/events`.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::task::spawn_blocking;
use tracing::warn;

use crate::log::Submission;
use crate::web::auth::Operator;
use crate::web::{App, Problem};

pub(super) const MAX_BYTES: usize = 16 << 20;
const REJECTIONS_LISTED: usize = 1000;
const LINE_TYPES: [&str; 3] = ["application/x-ndjson", "application/ndjson", "application/jsonl"];

#[derive(Default, Serialize)]
pub(super) struct Receipt {
    accepted: usize,
    rejected: usize,
    rejections: Vec<Rejected>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
struct Rejected {
    /// The line, or the place in the array, from 1.
    number: usize,
    reason: String,
}

/// A bad event costs only itself. The request fails if there was no good one.
pub(super) async fn post(
    State(app): State<Arc<App>>,
    _: Operator,
    headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, Json<Receipt>), Problem> {
    let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = media_type.unwrap_or_default().to_ascii_lowercase();
    let in_lines = LINE_TYPES.iter().any(|name| media_type.starts_with(name));
    let parsed = spawn_blocking(move || parse(&body, in_lines)).await;
    let (events, mut receipt) = parsed.map_err(anyhow::Error::from)??;
    if let Some(Rejected { number, reason }) = receipt.rejections.first() {
        app.metrics.rejected.inc_by(receipt.rejected as u64);
        warn!(rejected = receipt.rejected, "a request had bad events; number {number}: {reason}");
        if events.is_empty() {
            receipt.error = Some(reason.clone());
            return Ok((StatusCode::BAD_REQUEST, Json(receipt)));
        }
    }
    app.append(events).await?;
    Ok((StatusCode::OK, Json(receipt)))
}

impl App {
    /// Returns once the events are durable.
    pub async fn append(&self, events: Vec<Submission>) -> Result<(), Problem> {
        let log = self.log.clone();
        let append = async {
            let _turn = self.limits.appends.acquire().await?;
            spawn_blocking(move || log.append(events)).await?
        };
        append.await.map_err(|error| {
            warn!("cannot take events: {error:#}");
            let message = "the events could not be stored; it is safe to send them all again";
            Problem::new(StatusCode::SERVICE_UNAVAILABLE, message)
        })
    }
}

fn parse(body: &[u8], in_lines: bool) -> Result<(Vec<Submission>, Receipt), Problem> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let pieces: Box<dyn Iterator<Item = &[u8]>> = if in_lines {
        Box::new(body.split(|&byte| byte == b'\n'))
    } else if body.trim_ascii_start().starts_with(b"[") {
        let items: Vec<&RawValue> = serde_json::from_slice(body)
            .map_err(|error| Problem::invalid(format!("not valid JSON: {error}")))?;
        Box::new(items.into_iter().map(|item| item.get().as_bytes()))
    } else {
        Box::new(std::iter::once(body))
    };
    let (mut events, mut receipt) = (Vec::new(), Receipt::default());
    for (number, json) in (1..).zip(pieces.map(<[u8]>::trim_ascii)) {
        match Submission::parse(json) {
            Ok(event) => events.push(event),
            Err(_) if in_lines && json.is_empty() => {}
            Err(rejection) => {
                receipt.rejected += 1;
                if receipt.rejections.len() < REJECTIONS_LISTED {
                    receipt.rejections.push(Rejected { number, reason: rejection.to_string() });
                }
            }
        }
    }
    receipt.accepted = events.len();
    Ok((events, receipt))
}
