//! Liveness, readiness and metrics over HTTP. None of them shows forum text.

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

use super::{Control, Metrics};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) fn routes(control: Arc<Control>, metrics: Arc<Metrics>) -> Router {
    let scrape = {
        let control = control.clone();
        move || async move {
            metrics.ready.set(control.is_ready().into());
            ([(CONTENT_TYPE, OPEN_METRICS)], metrics.render())
        }
    };
    let readiness = move || async move {
        if control.is_ready() {
            (StatusCode::OK, "ready\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
        }
    };
    Router::new()
        .route("/healthz", get("alive\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(scrape))
}
