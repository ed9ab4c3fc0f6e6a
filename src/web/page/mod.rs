//! The page: HTML made on the server, plain forms, and one small script for live alerts.

mod alerts;
mod forms;
mod letters;
mod operator;
mod session;
mod settings;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::map_response_with_state;
use axum::response::{Html, Response};
use axum::routing::{get, post};

use session::Session;
pub use session::{cookie, read_cookie, sign_in};

use super::{App, Problem};

type Page = Result<Html<String>, Problem>;

/// A page that only says something, and perhaps asks for a click.
#[derive(Template)]
#[template(path = "page/notice.html")]
struct Notice<'a> {
    title: &'a str,
    text: &'a str,
    button: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "page/sign_in.html")]
struct SignIn {
    refused: bool,
    by_forum: bool,
}

pub(super) fn routes(app: &Arc<App>, more: Router<Arc<App>>) -> Router<Arc<App>> {
    let asset = |media_type, content: &'static str| get(([(CONTENT_TYPE, media_type)], content));
    Router::new()
        .route("/", get(alerts::latest))
        .route("/live", get(alerts::live))
        .route("/threads/{id}", get(alerts::thread))
        .route("/subscribers", get(operator::subscribers).post(operator::open_subscriber))
        .route("/subscribers/{id}", get(settings::show).post(settings::change))
        .route("/status", get(operator::status))
        .route("/enter/{token}", get(session::enter))
        .route("/sign-in", post(session::enter_by_form))
        .route("/sign-out", post(session::leave))
        .route("/confirm/{token}", get(letters::ask_to_confirm).post(letters::confirm))
        .route("/unsubscribe/{token}", get(letters::ask_to_unsubscribe).post(letters::unsubscribe))
        .route("/assets/page.css", asset("text/css", include_str!("../assets/page.css")))
        .route("/assets/live.js", asset("text/javascript", include_str!("../assets/live.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
        .merge(more)
        .fallback(async || Problem::not_found("there is no such page"))
        .layer(map_response_with_state(app.clone(), problems_as_pages))
}

fn render(template: &impl Template) -> Page {
    Ok(Html(template.render().map_err(anyhow::Error::from)?))
}

async fn problems_as_pages(
    State(app): State<Arc<App>>,
    uri: axum::http::Uri,
    mut response: Response,
) -> Response {
    let Some(Problem { status, message, .. }) = response.extensions_mut().remove() else {
        return response;
    };
    let page = match status {
        StatusCode::UNAUTHORIZED => render(&SignIn {
            by_forum: app.forum_sign_in,
            refused: uri.path() == "/sign-in" || uri.path().starts_with("/enter/"),
        }),
        _ => {
            let title = status.canonical_reason().unwrap_or_default();
            render(&Notice { title, text: &sentence(&message), button: None })
        }
    };
    if let Ok(Html(page)) = page {
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
        headers.remove(CONTENT_LENGTH);
        *response.body_mut() = Body::from(page);
    }
    response
}

fn sentence(message: &str) -> String {
    let (first, rest) = message.split_at(message.ceil_char_boundary(1));
    format!("{}{rest}.", first.to_uppercase())
}
