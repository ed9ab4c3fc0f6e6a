//! Everything under `/v1`. `docs/openapi.json` is its description, and is served with it.

mod events;
mod operation;
mod records;
mod subscribers;

use std::sync::Arc;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};

pub(super) use operation::Report;

use super::{App, Problem};

const OPENAPI: &str = include_str!("../../../docs/openapi.json");
const JSON: [(axum::http::HeaderName, &str); 1] = [(CONTENT_TYPE, "application/json")];

pub(super) fn routes() -> Router<Arc<App>> {
    let subscriber = get(subscribers::get).put(subscribers::put).delete(subscribers::delete);
    Router::new()
        .route("/events", post(events::post).layer(DefaultBodyLimit::max(events::MAX_BYTES)))
        .route("/alerts", get(records::alerts))
        .route("/alerts/stream", get(records::stream))
        .route("/threads/{id}/summary", get(records::summary))
        .route("/subscribers", get(subscribers::list))
        .route("/subscribers/{id}", subscriber)
        .route("/subscribers/{id}/link", post(subscribers::link).delete(subscribers::revoke))
        .route("/subscribers/{id}/test", post(subscribers::test))
        .route("/subscribers/{id}/why", get(subscribers::why))
        .route("/status", get(operation::status))
        .route("/backup", get(operation::backup))
        .route("/openapi.json", get((JSON, OPENAPI)))
        .fallback(async || Problem::not_found("no such request; see /v1/openapi.json"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "wrong method; see /v1/openapi.json")
        })
        .layer(map_response(errors_as_json))
}

/// The framework words its own refusals, such as a body over the limit, as plain text.
async fn errors_as_json(response: Response) -> Response {
    let status = response.status();
    let plain = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|t| t.as_bytes().starts_with(b"text/plain"));
    if !(status.is_client_error() && plain) {
        return response;
    }
    let text = to_bytes(response.into_body(), 4096).await.unwrap_or_default();
    Problem::new(status, String::from_utf8_lossy(&text)).into_response()
}
