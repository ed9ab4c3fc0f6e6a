//! `/v1/subscribers`.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::notify::store::subscribers;
use crate::notify::{Explanation, Subscriber, Trial};
use crate::web::auth::{Caller, Operator};
use crate::web::editing::no_subscriber;
use crate::web::{App, Problem};

const LISTED_AT_ONCE: u32 = 1000;

type Answer<T> = Result<Json<T>, Problem>;

#[derive(Deserialize)]
pub(super) struct Page {
    #[serde(default)]
    after: String,
}

#[derive(Deserialize)]
pub(super) struct Post {
    post_id: String,
    thread_id: Option<String>,
}

pub(super) async fn list(
    State(app): State<Arc<App>>,
    _: Operator,
    Query(Page { after }): Query<Page>,
) -> Answer<Vec<String>> {
    let ids = app.notifier()?.store.read(move |db| subscribers::list(db, &after, LISTED_AT_ONCE));
    Ok(Json(ids.await?))
}

pub(super) async fn get(
    State(app): State<Arc<App>>,
    Caller(viewer): Caller,
    Path(id): Path<String>,
) -> Answer<Subscriber> {
    app.subscriber(&viewer, &id).await.map(Json)
}

pub(super) async fn put(
    State(app): State<Arc<App>>,
    Caller(viewer): Caller,
    Path(id): Path<String>,
    body: Bytes,
) -> Answer<Subscriber> {
    let mut json = serde_json::Deserializer::from_slice(&body);
    let new = serde_path_to_error::deserialize(&mut json);
    let new = new.map_err(|error| Problem::invalid(error.to_string()))?;
    json.end().map_err(|error| Problem::invalid(error.to_string()))?;
    let (subscriber, _) = app.edit(&viewer, &id, |subscriber| *subscriber = new).await?;
    Ok(Json(subscriber))
}

pub(super) async fn delete(
    State(app): State<Arc<App>>,
    _: Operator,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    let found = app.notifier()?.store.write(move |db| subscribers::delete(db, &id)).await?;
    found.then_some(StatusCode::NO_CONTENT).ok_or_else(no_subscriber)
}

pub(super) async fn link(
    State(app): State<Arc<App>>,
    _: Operator,
    Path(id): Path<String>,
) -> Answer<Value> {
    let (account, links) = (app.enrol(&id).await?, &app.notifier()?.links);
    let (token, feed_token) = (links.personal_token(&account), links.feed_token(&account));
    Ok(Json(json!({"url": links.entrance(&token), "token": token, "feed_token": feed_token})))
}

pub(super) async fn revoke(
    State(app): State<Arc<App>>,
    Caller(viewer): Caller,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    app.revoke_links(&viewer, &id).await.map(|()| StatusCode::NO_CONTENT)
}

pub(super) async fn test(
    State(app): State<Arc<App>>,
    Caller(viewer): Caller,
    Path(id): Path<String>,
) -> Answer<Vec<Trial>> {
    let subscriber = app.subscriber(&viewer, &id).await?;
    app.try_channels(&viewer, &subscriber.channels).await.map(Json)
}

pub(super) async fn why(
    State(app): State<Arc<App>>,
    _: Operator,
    Path(id): Path<String>,
    Query(Post { post_id, thread_id }): Query<Post>,
) -> Answer<Explanation> {
    app.explain(id, post_id, thread_id).await.map(Json)
}
