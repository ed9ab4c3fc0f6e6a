//! Reddit's submissions and comments: one on each line of a dump, or nested in an API answer.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{Import, Skip, Source};
use crate::event::{Draft, time};

const SITE: &str = "https://www.reddit.com";

/// A submission has a `title`, and a comment a `link_id`.
#[derive(Deserialize)]
struct Thing {
    id: String,
    link_id: Option<String>,
    title: Option<String>,
    subreddit: Option<String>,
    subreddit_type: Option<String>,
    author: Option<String>,
    #[serde(alias = "selftext")]
    body: Option<String>,
    permalink: Option<String>,
    link_flair_text: Option<String>,
    // Each of these is a string in some years, and a number in others.
    #[serde(default)]
    parent_id: Value,
    #[serde(default)]
    created_utc: Value,
    #[serde(default)]
    score: Value,
}

pub(super) fn read_dump(source: Source, import: &mut Import<'_>) -> Result<()> {
    source.each_line(import, convert)
}

pub(super) fn read_threads(source: Source, import: &mut Import<'_>) -> Result<()> {
    let name = source.name.clone();
    for document in source.documents() {
        walk(&document.context("not a whole thread from Reddit's API")?, &name, import)?;
    }
    Ok(())
}

fn walk(node: &Value, file: &str, import: &mut Import<'_>) -> Result<()> {
    let data = &node["data"];
    let place = format!("{file}, id {}", data["id"]);
    let children = match node["kind"].as_str() {
        Some("t1" | "t3") => {
            let thing =
                Thing::deserialize(data).map_err(|_| "not a submission or a comment".into());
            import.take(thing.and_then(convert), place)?;
            return walk(&data["replies"], file, import);
        }
        Some("more") => {
            let count = data["count"].as_u64().unwrap_or(0).max(1);
            import.report.skip_many(count, "behind a \"load more\" link".into(), place);
            return Ok(());
        }
        Some(_) => &data["children"],
        None => node,
    };
    children.as_array().into_iter().flatten().try_for_each(|child| walk(child, file, import))
}

fn convert(thing: Thing) -> Result<Draft, Skip> {
    if thing.subreddit_type.as_deref() == Some("private") {
        return Err("in a private subreddit".into());
    }
    let (id, link_id) = (&thing.id, &thing.link_id);
    let body = thing.body.filter(|body| !is_removed(body)).map(unescape);
    let (post_id, body, path) = match link_id {
        Some(link) => {
            let path = format!("/comments/{}/_/{id}/", link.trim_start_matches("t3_"));
            (format!("t1_{id}"), body.ok_or("deleted or removed")?, path)
        }
        // A title outlives its text, and its replies still need it.
        None if thing.title.is_some() => {
            (format!("t3_{id}"), body.unwrap_or_default(), format!("/comments/{id}/"))
        }
        None => return Err("not a submission or a comment".into()),
    };
    Ok(Draft {
        thread_id: link_id.clone().unwrap_or_else(|| post_id.clone()),
        post_id: Some(post_id),
        parent_id: thing.parent_id.as_str().map(str::to_owned),
        original: Some(link_id.is_none()),
        title: thing.title.map(unescape),
        topic: thing.subreddit,
        tags: thing.link_flair_text.map(|flair| vec![unescape(flair)]),
        author: thing.author.filter(|author| !is_removed(author)),
        created_at: time::parse(&unquoted(&thing.created_utc)),
        url: Some(format!("{SITE}{}", thing.permalink.unwrap_or(path))),
        votes: unquoted(&thing.score).parse::<f64>().ok().map(|score| score as i64),
        body: Some(body),
        ..Draft::default()
    })
}

fn is_removed(text: &str) -> bool {
    matches!(text.trim(), "[deleted]" | "[removed]" | "[ Removed by Reddit ]")
}

/// Reddit escapes these three and no others. Left alone, no quotation would be seen as one.
fn unescape(text: String) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn unquoted(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
