//! Signing in and out, and telling our own forms from another site's.

use std::sync::Arc;
use std::time::Duration;

use axum::Form;
use axum::extract::{FromRequest, FromRequestParts, Path, Request, State};
use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use subtle::ConstantTimeEq;

use crate::notify::{Links, Purpose};
use crate::web::auth::Viewer;
use crate::web::{App, Problem};

const COOKIE_NAME: &str = "threadsift";

/// Someone who is signed in to the page.
pub(super) struct Session {
    pub viewer: Viewer,
    /// Goes into each form. Another site can neither read nor work it out.
    pub form_token: String,
}

/// A form from this session's own page.
pub(super) struct Submitted<T>(pub Session, pub T);

#[derive(Deserialize)]
pub(super) struct Credential {
    token: String,
}

#[derive(Deserialize)]
pub(super) struct Nothing {}

/// Signs a browser in as this subscriber, who is registered if need be, and leads to the page.
/// The caller vouches for who it is.
pub async fn sign_in(app: &App, subscriber_id: &str) -> Result<Response, Problem> {
    let (account, links) = (app.enrol(subscriber_id).await?, &app.notifier()?.links);
    Ok(with_cookie(links, &links.personal_token(&account)))
}

pub(super) async fn enter(
    State(app): State<Arc<App>>,
    Path(token): Path<String>,
) -> Result<Response, Problem> {
    let (viewer, notifier) = (app.admit(Some(&token)).await?.unless_read_only()?, app.notifier()?);
    Ok(with_cookie(&notifier.links, &app.session_token(notifier, &viewer)))
}

pub(super) async fn enter_by_form(
    app: State<Arc<App>>,
    headers: HeaderMap,
    Form(Credential { token }): Form<Credential>,
) -> Result<Response, Problem> {
    refuse_other_sites(&headers)?;
    enter(app, Path(token.trim().to_owned())).await
}

pub(super) async fn leave(
    State(app): State<Arc<App>>,
    _: Submitted<Nothing>,
) -> Result<Response, Problem> {
    Ok(with_cookie(&app.notifier()?.links, ""))
}

/// An empty token signs out.
fn with_cookie(links: &Links, token: &str) -> Response {
    let lifetime = if token.is_empty() { Duration::ZERO } else { links.lifetime };
    ([(SET_COOKIE, cookie(links, COOKIE_NAME, token, lifetime))], Redirect::to("/")).into_response()
}

/// The value of a `Set-Cookie` header.
pub fn cookie(links: &Links, name: &str, value: &str, lifetime: Duration) -> String {
    let over_tls = links.public_url.as_ref().is_some_and(|url| url.scheme() == "https");
    let (seconds, secure) = (lifetime.as_secs(), if over_tls { "; Secure" } else { "" });
    format!("{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}")
}

pub fn read_cookie<'a>(headers: &'a HeaderMap, wanted: &str) -> Option<&'a str> {
    (headers.get_all(COOKIE).iter())
        .flat_map(|header| header.as_bytes().split(|&byte| byte == b';'))
        .filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='))
        .find_map(|(name, value)| (name == wanted).then_some(value))
}

/// Browsers say where a request comes from. The forum's own host counts as another site.
fn refuse_other_sites(headers: &HeaderMap) -> Result<(), Problem> {
    match headers.get("sec-fetch-site").map(|site| site.as_bytes()) {
        None | Some(b"same-origin" | b"none") => Ok(()),
        Some(_) => Err(Problem::forbidden("that form was sent from another site")),
    }
}

impl FromRequestParts<Arc<App>> for Session {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let signer = &app.notifier()?.links.signer;
        let token = read_cookie(&parts.headers, COOKIE_NAME);
        let viewer = app.admit(token).await?.unless_read_only()?;
        Ok(Self { form_token: signer.sign(Purpose::Form, "", &viewer.token, None), viewer })
    }
}

impl<T: DeserializeOwned> FromRequest<Arc<App>> for Submitted<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Fields<T> {
            #[serde(default)]
            form_token: String,
            #[serde(flatten)]
            rest: T,
        }
        let (mut parts, body) = request.into_parts();
        refuse_other_sites(&parts.headers)?;
        let session = Session::from_request_parts(&mut parts, app).await?;
        let form = Form::<Fields<T>>::from_request(Request::from_parts(parts, body), app).await;
        let Form(fields) = form.map_err(|bad| Problem::new(bad.status(), bad.body_text()))?;
        if !bool::from(fields.form_token.as_bytes().ct_eq(session.form_token.as_bytes())) {
            return Err(Problem::forbidden("that form is out of date; load its page again"));
        }
        Ok(Self(session, fields.rest))
    }
}
