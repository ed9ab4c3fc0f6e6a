//! Signs members in with their forum account. The forum is the DiscourseConnect provider.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::http::header::SET_COOKIE;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use jiff::Timestamp;
use secrecy::SecretString;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::form_urlencoded::{Serializer, parse};

use super::signature;
use crate::notify::random_secret;
use crate::settings::Site;
use crate::web::{self, App, Problem};

const RETURN_PATH: &str = "/sign-in/discourse/return";
const COOKIE: &str = "threadsift-visit";

/// Begins the ids of subscribers that are no member. Discourse allows no colon in a user name.
const SHARED_PREFIX: &str = "shared:";

/// How long a member may take to log in on the forum.
const VISIT: Duration = Duration::from_mins(10);

/// A nonce is its own deadline and the hash of a cookie, and comes back under the forum's
/// signature. So nothing is stored for a visitor who never returns, and the address that one
/// returns to is of no use in any other browser.
struct Connect {
    app: Arc<App>,
    site: Site,
    secret: SecretString,
    /// Each with its deadline.
    used_nonces: Mutex<HashMap<String, i64>>,
}

#[derive(Deserialize)]
struct Signed {
    #[serde(default)]
    sso: String,
    #[serde(default)]
    sig: String,
}

pub(super) fn routes<S>(app: Arc<App>, site: Site, secret: SecretString) -> Router<S> {
    Router::new()
        .route("/sign-in/discourse", get(leave_for_forum))
        .route(RETURN_PATH, get(come_back))
        .with_state(Arc::new(Connect { app, site, secret, used_nonces: Mutex::default() }))
}

async fn leave_for_forum(State(connect): State<Arc<Connect>>) -> Result<Response, Problem> {
    let links = &connect.app.notifier()?.links;
    let (visitor, deadline) = (random_secret(), (Timestamp::now() + VISIT).as_second());
    let request = query(&[
        ("nonce", &format!("{deadline}-{}", fingerprint(&visitor))),
        ("return_sso_url", &links.to(RETURN_PATH)),
    ]);
    let sso = BASE64.encode(request);
    let signed =
        query(&[("sso", &sso), ("sig", &signature::sign(sso.as_bytes(), &connect.secret))]);
    let forum = Redirect::to(&format!("{}/session/sso_provider?{signed}", connect.site));
    Ok(([(SET_COOKIE, web::cookie(links, COOKIE, &visitor, VISIT))], forum).into_response())
}

async fn come_back(
    State(connect): State<Arc<Connect>>,
    Query(answer): Query<Signed>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let member =
        web::read_cookie(&headers, COOKIE).and_then(|visitor| connect.member(&answer, visitor));
    let refused = "that sign-in is out of date, or was begun in another browser; try again";
    let member = member.ok_or_else(|| Problem::forbidden(refused))?;
    if member.starts_with(SHARED_PREFIX) {
        return Err(Problem::forbidden("that name is kept for the operator's shared channels"));
    }
    web::sign_in(&connect.app, &member).await
}

impl Connect {
    /// The name that the forum vouches for, which is the `author` of that member's posts.
    fn member(&self, Signed { sso, sig }: &Signed, visitor: &str) -> Option<String> {
        if !signature::is_valid(sig, sso.as_bytes(), &self.secret) {
            return None;
        }
        // Older versions break their Base64 into lines.
        let answer = BASE64.decode(sso.replace('\n', "")).ok()?;
        let mut fields: HashMap<_, _> = parse(&answer).into_owned().collect();
        let (nonce, member) = (fields.remove("nonce")?, fields.remove("username")?);
        let (deadline, browser) = nonce.split_once('-')?;
        let (deadline, now) = (deadline.parse().ok()?, Timestamp::now().as_second());
        if now >= deadline || browser != fingerprint(visitor) {
            return None;
        }
        let mut used = self.used_nonces.lock().unwrap_or_else(PoisonError::into_inner);
        used.retain(|_, deadline| now < *deadline);
        used.insert(nonce, deadline).is_none().then_some(member)
    }
}

fn query(pairs: &[(&str, &str)]) -> String {
    Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn fingerprint(visitor: &str) -> String {
    hex::encode(Sha256::digest(visitor))
}
