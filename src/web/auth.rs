//! Who is asking, and what they may reach.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::extract::{FromRequestParts, Query};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;
use subtle::ConstantTimeEq;

use super::{App, Problem};
use crate::notify::store::subscribers::{self, Account};
use crate::notify::{Editor, Notifier, Purpose, Token, Topics};

const OPERATOR_SESSION: Duration = Duration::from_hours(7 * 24);

/// The holder of a valid credential.
pub struct Viewer {
    /// `None` for the operator.
    pub account: Option<Account>,
    pub topics: Topics,
    pub(super) token: String,
    read_only: bool,
}

/// Came with a bearer token that may change things.
pub struct Caller(pub Viewer);

/// Came with any bearer token, or with a feed token in the address.
pub struct Reader(pub Viewer);

/// Came with the admin token.
pub struct Operator;

impl App {
    /// Finds who holds `token`, and counts a request against them.
    pub(super) async fn admit(&self, token: Option<&str>) -> Result<Viewer, Problem> {
        let Some(viewer) = self.identify(token.unwrap_or_default()).await? else {
            // Without a token nothing was tried, and the way to the sign-in form must stay open.
            if token.is_some() {
                self.limits.request(None)?;
            }
            let message = "a valid token is needed; this one is missing, expired or revoked";
            return Err(Problem::new(StatusCode::UNAUTHORIZED, message));
        };
        if let Some(subscriber) = viewer.subscriber() {
            self.limits.request(Some(subscriber))?;
        }
        Ok(viewer)
    }

    pub(super) async fn identify(&self, text: &str) -> Result<Option<Viewer>> {
        let admin_token = self.admin_token.expose_secret();
        let viewer =
            |account, topics, read_only| Viewer { account, topics, token: text.into(), read_only };
        if text.as_bytes().ct_eq(admin_token.as_bytes()).into() {
            return Ok(Some(viewer(None, Topics::all(), false)));
        }
        let (Some(notifier), Some(token)) = (&self.notifier, Token::parse(text)) else {
            return Ok(None);
        };
        let holds = |salt: &str| notifier.links.signer.accepts(&token, salt, Timestamp::now());
        let read_only = matches!(token.purpose, Purpose::Feed | Purpose::OperatorFeed);
        Ok(match token.purpose {
            Purpose::Operator | Purpose::OperatorFeed => {
                holds(admin_token).then(|| viewer(None, Topics::all(), read_only))
            }
            Purpose::Personal | Purpose::Feed => {
                let id = token.subject.clone();
                let account = notifier.store.read(move |db| subscribers::account(db, &id)).await?;
                account.filter(|account| holds(&account.link_salt)).map(|account| {
                    let topics = account.preferences.topics(&notifier.policy).clone();
                    viewer(Some(account), topics, read_only)
                })
            }
            Purpose::Confirm | Purpose::Unsubscribe | Purpose::Form => None,
        })
    }

    /// What a browser keeps, so that it never stores the admin token itself.
    pub(super) fn session_token(&self, notifier: &Notifier, viewer: &Viewer) -> String {
        if viewer.token != self.admin_token.expose_secret() {
            return viewer.token.clone();
        }
        let expires = Some(Timestamp::now() + OPERATOR_SESSION);
        notifier.links.signer.sign(Purpose::Operator, "", &viewer.token, expires)
    }

    pub(super) fn feed_token(&self, notifier: &Notifier, viewer: &Viewer) -> String {
        let (links, salt) = (&notifier.links, self.admin_token.expose_secret());
        match &viewer.account {
            Some(account) => links.feed_token(account),
            None => links.signer.sign(Purpose::OperatorFeed, "", salt, None),
        }
    }
}

impl Viewer {
    pub fn subscriber(&self) -> Option<&str> {
        self.account.as_ref().map(|account| account.id.as_str())
    }

    pub fn require_operator(&self) -> Result<(), Problem> {
        match self.account {
            None => Ok(()),
            Some(_) => Err(Problem::forbidden("only the operator may do this")),
        }
    }

    pub fn editor_of(&self, id: &str) -> Result<Editor, Problem> {
        match self.subscriber() {
            None => Ok(Editor::Operator),
            Some(own) if own == id => Ok(Editor::Owner),
            Some(_) => Err(Problem::forbidden("these are someone else's settings")),
        }
    }

    /// The topics to show: one if it is named, or else all that are open to this viewer.
    pub fn reading(&self, topic: Option<&str>) -> Result<Topics, Problem> {
        if topic.is_some() && !self.topics.allows(topic) {
            return Err(Problem::forbidden("that topic is not open to you"));
        }
        Ok(self.topics.clone().narrowed_to(topic))
    }

    pub(super) fn unless_read_only(self) -> Result<Self, Problem> {
        match self.read_only {
            true => Err(Problem::forbidden("a feed token only reads alerts and summaries")),
            false => Ok(self),
        }
    }
}

fn bearer(parts: &Parts) -> Option<&str> {
    let (scheme, token) = parts.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        app.admit(bearer(parts)).await?.unless_read_only().map(Self)
    }
}

impl FromRequestParts<Arc<App>> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let Caller(viewer) = Caller::from_request_parts(parts, app).await?;
        viewer.require_operator().map(|()| Self)
    }
}

impl FromRequestParts<Arc<App>> for Reader {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Address {
            token: String,
        }
        if let Some(token) = bearer(parts) {
            return app.admit(Some(token)).await.map(Self);
        }
        let token = Query::try_from_uri(&parts.uri).ok().map(|Query(Address { token })| token);
        match app.admit(token.as_deref()).await? {
            viewer if viewer.read_only => Ok(Self(viewer)),
            // Addresses end up in logs and histories.
            _ => Err(Problem::forbidden("only a feed token may be part of an address")),
        }
    }
}
