//! The HTTP API, the feeds and the page. `docs/api.md` and `docs/page.md` describe them.

mod admin_token;
mod api;
mod auth;
mod client;
mod editing;
mod feed;
mod limits;
mod page;
mod problem;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use secrecy::SecretString;

pub use client::Client;
use limits::Limits;
pub use page::{cookie, read_cookie, sign_in};
pub use problem::Problem;

use crate::daemon::{DataDir, Metrics};
use crate::log::Log;
use crate::notify::Notifier;
use crate::settings::Settings;

const MAX_BODY_BYTES: usize = 1 << 20;

/// Until the answer begins; a stream may then go on.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

const SAFETY_HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; \
         img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

/// What every handler shares.
pub struct App {
    pub log: Arc<dyn Log>,
    /// `None` in a process that only scores.
    notifier: Option<Arc<Notifier>>,
    admin_token: SecretString,
    forum_sign_in: bool,
    limits: Limits,
    metrics: Arc<Metrics>,
}

impl App {
    pub fn new(
        settings: &Settings,
        data_dir: &DataDir,
        log: Arc<dyn Log>,
        notifier: Option<Arc<Notifier>>,
        metrics: Arc<Metrics>,
    ) -> Result<Arc<Self>> {
        let admin_token = admin_token::establish(&settings.web, data_dir)?;
        let limits = Limits::new(settings.web.requests_per_minute);
        let forum_sign_in = settings.discourse.connect_secret.is_some();
        Ok(Arc::new(Self { log, notifier, admin_token, forum_sign_in, limits, metrics }))
    }

    pub fn notifier(&self) -> Result<&Arc<Notifier>, Problem> {
        let elsewhere = "this process only scores; ask the one that runs the notifier";
        self.notifier.as_ref().ok_or_else(|| Problem::not_found(elsewhere))
    }
}

/// `more` get the same limits, headers and error pages as ours.
pub fn routes(app: Arc<App>, more: Router<Arc<App>>) -> Router {
    Router::new()
        .nest("/v1", api::routes())
        .route("/feeds/{topic}", get(feed::of_topic))
        .merge(page::routes(&app, more))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn(guard))
        .with_state(app)
}

async fn guard(request: Request, next: Next) -> Response {
    let late = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the request took too long");
    let answer = tokio::time::timeout(REQUEST_TIMEOUT, next.run(request)).await;
    let mut response = answer.map_err(late).into_response();
    for (name, value) in SAFETY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
