//! A stand-in for Discourse on loopback: its API as a visitor sees it, and its webhook's payloads.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Json;
use axum::http::header::{CONTENT_TYPE, LOCATION, RETRY_AFTER};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::support::receiver::Receiver;
use crate::support::standalone::with;

/// Public, and on the allow-list.
pub const TRAVEL: u64 = 5;
/// Public, a subcategory of [`TRAVEL`], and not on the list.
pub const CHAT: u64 = 6;
/// For staff only, and on the list by mistake.
pub const STAFF: u64 = 7;

pub const ALLOW_LIST: [&str; 2] = ["discourse.categories.5=travel", "discourse.categories.7=staff"];

const POSTS_PER_PAGE: usize = 20;
const THREADS_PER_PAGE: usize = 2;

#[derive(Default, Clone, Copy, PartialEq)]
pub enum Mood {
    #[default]
    Open,
    Down,
    /// Once.
    Busy,
    LoginOnly,
    /// As older versions are.
    LoginByRedirect,
    BehindBotFilter,
    Redirecting,
}

#[derive(Default)]
pub struct Forum {
    pub threads: BTreeMap<u64, Value>,
    pub posts: BTreeMap<u64, Value>,
    pub mood: Mood,
    /// Paths that are answered in a mood of their own.
    pub odd: BTreeMap<String, Mood>,
}

pub struct StandIn {
    pub url: String,
    forum: Arc<Mutex<Forum>>,
    server: Receiver,
}

impl StandIn {
    pub fn start() -> Self {
        let forum = Arc::<Mutex<Forum>>::default();
        let shared = forum.clone();
        let server = Receiver::answering(move |request, _| {
            Some(shared.lock().unwrap().answer(&request.uri))
        });
        Self { url: server.url.replace("/hook", ""), forum, server }
    }

    /// How often this path was asked for.
    pub fn asked(&self, path: &str) -> usize {
        self.server.requests().iter().filter(|request| request.uri.path() == path).count()
    }

    pub fn forum(&self) -> MutexGuard<'_, Forum> {
        self.forum.lock().unwrap()
    }
}

impl Forum {
    /// Opens a thread, and returns the id of its opening post.
    pub fn open(&mut self, id: u64, changes: Value) -> u64 {
        let thread = json!({
            "id": id, "title": format!("Question {id}"), "archetype": "regular", "visible": true,
            "category_id": TRAVEL, "deleted_at": null, "tags": [{"id": 1, "name": "bus"}, "coast"],
        });
        self.threads.insert(id, with(thread, changes));
        self.reply(id, "How do I get to the coast without a car?", json!({"username": "asker"}))
    }

    pub fn reply(&mut self, thread: u64, text: &str, changes: Value) -> u64 {
        let number = self.posts_of(thread).count() as u64 + 1;
        let (id, now) = (thread * 100 + number, jiff::Timestamp::now());
        let post = json!({
            "id": id, "topic_id": thread, "post_number": number, "topic_slug": "question",
            "username": "helper", "cooked": format!("<p>{text}</p>"), "created_at": now,
            "updated_at": now, "post_type": 1, "hidden": false, "user_deleted": false,
            "deleted_at": null, "reply_to_post_number": null,
        });
        self.posts.insert(id, with(post, changes));
        id
    }

    pub fn change_post(&mut self, id: u64, changes: Value) {
        self.posts.insert(id, with(self.posts[&id].clone(), changes));
    }

    pub fn change_thread(&mut self, id: u64, changes: Value) {
        self.threads.insert(id, with(self.threads[&id].clone(), changes));
    }

    pub fn answer_oddly(&mut self, path: &str, mood: Mood) {
        self.odd.insert(path.to_owned(), mood);
    }

    /// The body of a webhook about a post.
    pub fn post_payload(&self, id: u64) -> Value {
        let post = &self.posts[&id];
        let thread = &self.threads[&post["topic_id"].as_u64().unwrap()];
        let of_thread = json!({
            "topic_title": thread["title"], "topic_archetype": thread["archetype"],
            "category_id": thread["category_id"], "raw": post["cooked"],
        });
        json!({"post": with(post.clone(), of_thread)})
    }

    /// As a visitor gets it, with its first page of posts.
    pub fn thread_document(&self, id: u64) -> Option<Value> {
        let posts: Vec<_> = self.posts_of(id).filter_map(|post| self.shown_post(post)).collect();
        let stream: Vec<_> = posts.iter().map(|post| &post["id"]).collect();
        let page = json!({"stream": stream, "posts": posts[..posts.len().min(POSTS_PER_PAGE)]});
        Some(with(self.shown_thread(id)?.clone(), json!({"post_stream": page})))
    }

    fn posts_of(&self, thread: u64) -> impl Iterator<Item = u64> {
        self.posts.range(thread * 100..(thread + 1) * 100).map(|(id, _)| *id)
    }

    fn shown_thread(&self, id: u64) -> Option<&Value> {
        self.threads.get(&id).filter(|thread| {
            thread["archetype"] == "regular"
                && thread["category_id"] != STAFF
                && thread["deleted_at"].is_null()
        })
    }

    fn shown_post(&self, id: u64) -> Option<Value> {
        let post = self
            .posts
            .get(&id)
            .filter(|post| post["post_type"] != 4 && post["deleted_at"].is_null())?;
        self.shown_thread(post["topic_id"].as_u64()?)?;
        let likes = json!([{"id": 2, "count": post["post_number"]}]);
        Some(with(post.clone(), json!({"actions_summary": likes})))
    }

    fn answer(&mut self, uri: &Uri) -> Response {
        let error =
            |status: StatusCode, kind| (status, Json(json!({"error_type": kind}))).into_response();
        match self.odd.get(uri.path()).copied().unwrap_or(self.mood) {
            Mood::Open => match self.document(uri) {
                Some(document) => Json(document).into_response(),
                None => error(StatusCode::NOT_FOUND, "not_found"),
            },
            Mood::Down => StatusCode::BAD_GATEWAY.into_response(),
            Mood::Busy => {
                self.mood = Mood::Open;
                (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "1")]).into_response()
            }
            Mood::LoginOnly => error(StatusCode::FORBIDDEN, "not_logged_in"),
            Mood::LoginByRedirect => (StatusCode::FOUND, [(LOCATION, "/login")]).into_response(),
            Mood::Redirecting => {
                (StatusCode::MOVED_PERMANENTLY, [(LOCATION, "/t/2")]).into_response()
            }
            Mood::BehindBotFilter => {
                (StatusCode::FORBIDDEN, [(CONTENT_TYPE, "text/html")], "Are you human?")
                    .into_response()
            }
        }
    }

    fn document(&self, uri: &Uri) -> Option<Value> {
        let parameter = |wanted: &'static str| {
            let pairs = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
            pairs
                .filter(move |(name, _)| name == wanted)
                .map(|(_, value)| value.parse::<u64>().unwrap())
        };
        let number = |text: &str| text.parse::<u64>().ok();
        match uri.path().strip_suffix(".json")?.split('/').collect::<Vec<_>>()[1..] {
            ["site"] => Some(
                json!({"categories": [{"id": TRAVEL, "slug": "travel"}, {"id": CHAT, "slug": "chat"}]}),
            ),
            ["posts", id] => self.shown_post(number(id)?),
            ["posts", "by_number", thread, post] => {
                self.shown_post(number(thread)? * 100 + number(post)?)
            }
            ["t", id] => self.thread_document(number(id)?),
            ["t", _, "posts"] => {
                let posts: Vec<_> =
                    parameter("post_ids[]").filter_map(|id| self.shown_post(id)).collect();
                Some(json!({"post_stream": {"posts": posts}}))
            }
            ["latest"] if parameter("category").next() == Some(TRAVEL) => {
                let shown: Vec<_> =
                    self.threads.keys().filter_map(|&id| self.shown_thread(id)).collect();
                let mut pages =
                    shown.chunks(THREADS_PER_PAGE).skip(parameter("page").next()? as usize);
                let (page, more) =
                    (pages.next().unwrap_or_default(), pages.next().map(|_| "/latest?page=next"));
                Some(json!({"topic_list": {"topics": page, "more_topics_url": more}}))
            }
            _ => None,
        }
    }
}
