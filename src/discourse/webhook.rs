//! `POST /hooks/discourse`. Discourse shows each answer to its administrator, so each says why.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use secrecy::SecretString;
use serde::Deserialize;
use tracing::{debug, info, warn};

use super::translate::{Translation, Translator};
use super::trial::NO_LIST;
use super::{Discourse, Exclusion, Post, Thread, signature};
use crate::event::{Kind, Rejection};
use crate::notify::Gates;

/// A post of 150,000 characters comes twice, as typed and as escaped HTML.
const MAX_BODY_BYTES: usize = 4 << 20;

/// Discourse waits 20 seconds for our answer, and storing the event takes some of them.
const PATIENCE: Duration = Duration::from_secs(15);

struct Webhook {
    link: Arc<Discourse>,
    secret: SecretString,
    translator: Translator,
    /// The posts of a thread take turns, so that none overtakes the event that reopens it.
    turns: Gates,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Payload {
    Post(Box<Post>),
    Topic(Thread),
}

#[derive(thiserror::Error, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Outcome {
    #[error("accepted")]
    Accepted,
    #[error("ignored: only the events of posts and topics are used")]
    Ignored,
    #[error("left out: {0}")]
    Excluded(Exclusion),
    #[error("left out: {NO_LIST}")]
    NoList,
    #[error("bad signature: the webhook's secret must equal `discourse.webhook_secret`")]
    BadSignature,
    #[error("not understood: {0}")]
    Malformed(String),
    #[error("not stored; Discourse sends it again if `retry web hook events` is on")]
    Unavailable,
    #[error(
        "not stored, since the forum has not said whether thread {0} is public; Discourse sends \
         it again if `retry web hook events` is on"
    )]
    #[strum(serialize = "unavailable")]
    Unverified(u64),
}

pub(super) fn routes<S>(link: Arc<Discourse>, secret: SecretString) -> Router<S> {
    if link.settings.categories.is_empty() {
        warn!("{NO_LIST}; `threadsift check --online` lists the forum's categories");
    }
    Router::new()
        .route("/hooks/discourse", post(receive))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(Arc::new(Webhook {
            translator: Translator::new(link.clone()),
            link,
            secret,
            turns: Gates::default(),
        }))
}

async fn receive(
    State(hook): State<Arc<Webhook>>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, String) {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let event = header("x-discourse-event");
    let signed = (header("x-discourse-event-signature").strip_prefix("sha256="))
        .is_some_and(|signature| signature::is_valid(signature, &body, &hook.secret));
    let outcome = if signed { hook.handle(event, &body).await } else { Outcome::BadSignature };

    hook.link.metrics.discourse_hooks.get_or_create(&[("outcome", (&outcome).into())]).inc();
    match outcome {
        Outcome::Accepted | Outcome::Ignored => debug!(event, "Discourse: {outcome}"),
        Outcome::Excluded(_) => info!(event, "Discourse: {outcome}"),
        _ => warn!("Discourse: {outcome}"),
    }
    let status = match outcome {
        Outcome::BadSignature => StatusCode::UNAUTHORIZED,
        Outcome::Malformed(_) => StatusCode::BAD_REQUEST,
        Outcome::Unavailable | Outcome::Unverified(_) => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::OK,
    };
    (status, format!("{outcome}\n"))
}

impl Webhook {
    async fn handle(&self, event: &str, body: &[u8]) -> Outcome {
        let kind = match event {
            "post_created" => Kind::Post,
            "post_edited" => Kind::Edit,
            "post_destroyed" => Kind::Delete,
            "post_recovered" => Kind::Restore,
            "topic_destroyed" => Kind::DeleteThread,
            "topic_created" | "topic_edited" | "topic_recovered" => Kind::Thread,
            _ if event.starts_with("topic_") && event.ends_with("_status_updated") => Kind::Thread,
            "" => return Outcome::Malformed("no X-Discourse-Event header".into()),
            _ => return Outcome::Ignored,
        };
        let translator = &self.translator;
        // The parser's message may quote the payload, which may be private.
        let (thread, translation) = match (serde_json::from_slice(body).ok(), kind) {
            (Some(Payload::Topic(thread)), Kind::DeleteThread) => {
                (thread.id, translator.deleted_thread(thread.id))
            }
            (Some(Payload::Topic(thread)), Kind::Thread) => {
                (thread.id, translator.thread(&thread, event != "topic_created"))
            }
            (Some(Payload::Post(post)), _) if event.starts_with("post_") => {
                return self.handle_post(kind, &post).await;
            }
            _ => return Outcome::Malformed(format!("the body is not that of {event}")),
        };
        self.store(thread, translation).await
    }

    async fn handle_post(&self, kind: Kind, post: &Post) -> Outcome {
        let (thread, deadline) = (post.thread_id, Instant::now() + PATIENCE);
        let turn = self.turns.get(&thread.to_string(), 1);
        let _turn = if kind == Kind::Delete { None } else { turn.acquire().await.ok() };
        match self.translator.post(kind, post, deadline).await {
            Some(translation) => self.store(thread, translation).await,
            None => Outcome::Unverified(thread),
        }
    }

    async fn store(&self, thread: u64, Translation { verdict, drafts }: Translation) -> Outcome {
        // A list that was forgotten must not close every thread that stirs meanwhile.
        if verdict == Err(Exclusion::Category) && self.link.settings.categories.is_empty() {
            return Outcome::NoList;
        }
        let Err(error) = self.link.append(&drafts).await else {
            return verdict.map_or_else(Outcome::Excluded, |()| Outcome::Accepted);
        };
        // What was learnt of the thread did not reach the log.
        self.link.verdicts.set(thread, None);
        if error.is::<Rejection>() {
            return Outcome::Malformed(error.to_string());
        }
        warn!("{error:#}");
        Outcome::Unavailable
    }
}
