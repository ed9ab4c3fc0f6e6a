//! From JSON to an [`Event`]. No rejection quotes a value, because any value may be private.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Action, Arrival, Content, Details, Event, Id, Post, Verb, Visibility, time};
use crate::text::{Format, Text, one_line};

pub const MAX_EVENT_BYTES: usize = 1024 * 1024;
const MAX_ID_BYTES: usize = 512;
const MAX_URL_BYTES: usize = 2048;
const MAX_LABEL_CHARS: usize = 300;
const MAX_TAGS: usize = 64;

/// How far ahead of our clock a time may be, which covers any mistaken time zone.
const MAX_CLOCK_LEAD: SignedDuration = SignedDuration::from_hours(24);

/// Why some bytes are not an event.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("the event is over the size limit of {MAX_EVENT_BYTES} bytes")]
    TooLarge,
    #[error("the event is not UTF-8 text: invalid byte at offset {0}")]
    NotUtf8(usize),
    #[error("not a JSON object: each event is one object, as in {{\"post_id\": …}}")]
    NotAnObject,
    #[error("a JSON array, not one event: `jq -c '.[]'` puts each of its events on a line")]
    Array,
    #[error(
        "several events with only a carriage return between them: end each line with a line feed"
    )]
    CarriageReturns,
    #[error("not valid JSON: {0}")]
    NotJson(String),
    #[error("missing field `{0}`")]
    Missing(&'static str),
    #[error("field `{field}` must be {expected}")]
    Invalid { field: &'static str, expected: &'static str },
}

type Raw<'a> = Option<&'a RawValue>;

/// A JSON string, which is copied only if it has escapes.
#[derive(Deserialize)]
struct Quoted<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Wire<'a> {
    #[serde(borrow, rename = "type")]
    kind: Raw<'a>,
    post_id: Raw<'a>,
    thread_id: Raw<'a>,
    parent_id: Raw<'a>,
    body: Raw<'a>,
    format: Raw<'a>,
    title: Raw<'a>,
    topic: Raw<'a>,
    tags: Raw<'a>,
    author: Raw<'a>,
    url: Raw<'a>,
    original: Raw<'a>,
    history: Raw<'a>,
    visibility: Raw<'a>,
    created_at: Raw<'a>,
    updated_at: Raw<'a>,
}

impl Event {
    /// Checks and cleans one JSON event. Private text is dropped here, before anything can keep it.
    pub fn parse(bytes: &[u8], arrival: Arrival) -> Result<Self, Rejection> {
        if bytes.len() > MAX_EVENT_BYTES {
            return Err(Rejection::TooLarge);
        }
        let json =
            str::from_utf8(bytes).map_err(|error| Rejection::NotUtf8(error.valid_up_to()))?;
        let json = json.trim_start_matches('\u{feff}').trim_start();
        match json.chars().next() {
            Some('{') => {}
            Some('[') => return Err(Rejection::Array),
            _ => return Err(Rejection::NotAnObject),
        }
        // Every field is raw, so the only errors left are of syntax, and they quote nothing.
        let wire: Wire<'_> =
            serde_json::from_str(json).map_err(|error| match json.contains("}\r{") {
                true => Rejection::CarriageReturns,
                false => Rejection::NotJson(error.to_string()),
            })?;

        let thread_id = required_id("thread_id", wire.thread_id)?;
        let action = match keyword("type", wire.kind)?.as_deref() {
            None | Some("post") => Action::Write(Verb::Post, wire.post(Verb::Post, arrival)?),
            Some("edit") => Action::Write(Verb::Edit, wire.post(Verb::Edit, arrival)?),
            Some("restore") => Action::Write(Verb::Restore, wire.post(Verb::Restore, arrival)?),
            Some("delete") => Action::Delete { post_id: required_id("post_id", wire.post_id)? },
            Some("thread") => wire.thread()?,
            Some("delete_thread") => Action::DeleteThread,
            Some(_) => {
                return Err(invalid(
                    "type",
                    "post, edit, restore, delete, thread or delete_thread",
                ));
            }
        };
        let updated_at =
            unless(action.withdraws(), moment("updated_at", wire.updated_at, arrival.now))?;
        Ok(Self { thread_id, updated_at, action })
    }
}

impl Wire<'_> {
    fn post(&self, verb: Verb, arrival: Arrival) -> Result<Box<Post>, Rejection> {
        let visibility = self.visibility();
        let private = visibility == Some(Visibility::Private);
        let mut post = Box::new(Post {
            id: required_id("post_id", self.post_id)?,
            parent_id: unless(private, id("parent_id", self.parent_id))?,
            original: unless(private, flag("original", self.original))?,
            titled: unless(private, label("title", self.title))?.is_some(),
            visibility,
            created_at: None,
            recorded_at: None,
            details: Details::default(),
            content: Content::default(),
        });
        if private {
            return Ok(post);
        }
        post.created_at = moment("created_at", self.created_at, arrival.now)?;
        // The time of an edit, or of an import, says nothing about the age of its post.
        let is_new = verb == Verb::Post && flag("history", self.history)? != Some(true);
        post.recorded_at = arrival.recorded_at.filter(|_| is_new);
        post.details = self.details()?;
        post.content = self.content()?;
        Ok(post)
    }

    fn content(&self) -> Result<Content, Rejection> {
        let format = match keyword("format", self.format)?.as_deref() {
            None | Some("markdown") => Format::Markdown,
            Some("html") => Format::Html,
            Some("text") => Format::Plain,
            Some(_) => return Err(invalid("format", "markdown, html or text")),
        };
        let body = scalar("body", self.body.ok_or(Rejection::Missing("body"))?)?;
        let url = filled("url", self.url)?;
        if url.as_ref().is_some_and(|url| url.len() > MAX_URL_BYTES) {
            return Err(invalid("url", "at most 2048 bytes long"));
        }
        Ok(Content {
            author: label("author", self.author)?,
            url: url.map(|url| one_line(&url, MAX_URL_BYTES)),
            text: Arc::new(Text::clean(&body, format)),
        })
    }

    fn thread(&self) -> Result<Action, Rejection> {
        let visibility = self.visibility();
        let private = visibility == Some(Visibility::Private);
        let details = if private { Details::default() } else { self.details()? };
        Ok(Action::Thread { details, visibility })
    }

    fn details(&self) -> Result<Details, Rejection> {
        Ok(Details {
            title: label("title", self.title)?,
            topic: label("topic", self.topic)?,
            tags: self.tags.map(tags).transpose()?,
        })
    }

    fn visibility(&self) -> Option<Visibility> {
        let stated = keyword("visibility", Some(self.visibility?));
        let public = stated.is_ok_and(|word| word.as_deref() == Some("public"));
        Some(if public { Visibility::Public } else { Visibility::Private })
    }
}

/// A bad optional field must not stop a withdrawal, so there it counts as absent.
fn unless<T>(withdraws: bool, field: Result<Option<T>, Rejection>) -> Result<Option<T>, Rejection> {
    if withdraws { Ok(field.unwrap_or(None)) } else { field }
}

fn invalid(field: &'static str, expected: &'static str) -> Rejection {
    Rejection::Invalid { field, expected }
}

/// A string, or a number as it was written, so that no large id loses digits.
fn scalar<'a>(field: &'static str, raw: &'a RawValue) -> Result<Cow<'a, str>, Rejection> {
    let json = raw.get();
    match json.as_bytes().first() {
        Some(b'"') => serde_json::from_str(json)
            .map(|Quoted(text)| text)
            .map_err(|_| invalid(field, "valid Unicode, with no half of a surrogate pair")),
        // Data frames turn a column of integers with gaps into floats.
        Some(b'-' | b'0'..=b'9') => Ok(json.strip_suffix(".0").unwrap_or(json).into()),
        _ => Err(invalid(field, "a string or a number")),
    }
}

/// An empty string means the same as an absent field.
fn filled<'a>(field: &'static str, raw: Raw<'a>) -> Result<Option<Cow<'a, str>>, Rejection> {
    let text = raw.map(|raw| scalar(field, raw)).transpose()?;
    Ok(text.filter(|text| !text.trim().is_empty()))
}

fn id(field: &'static str, raw: Raw<'_>) -> Result<Option<Id>, Rejection> {
    match filled(field, raw)? {
        Some(id) if id.len() > MAX_ID_BYTES => Err(invalid(field, "at most 512 bytes long")),
        id => Ok(id.map(Id::from)),
    }
}

fn required_id(field: &'static str, raw: Raw<'_>) -> Result<Id, Rejection> {
    id(field, raw)?.ok_or(Rejection::Missing(field))
}

fn label(field: &'static str, raw: Raw<'_>) -> Result<Option<String>, Rejection> {
    Ok(filled(field, raw)?.map(|text| one_line(&text, MAX_LABEL_CHARS)))
}

fn keyword(field: &'static str, raw: Raw<'_>) -> Result<Option<String>, Rejection> {
    Ok(filled(field, raw)?.map(|word| word.trim().to_ascii_lowercase()))
}

fn flag(field: &'static str, raw: Raw<'_>) -> Result<Option<bool>, Rejection> {
    let word = raw.map(|raw| raw.get().trim_matches('"').to_ascii_lowercase());
    match word.as_deref() {
        None | Some("") => Ok(None),
        Some("true" | "1") => Ok(Some(true)),
        Some("false" | "0") => Ok(Some(false)),
        Some(_) => Err(invalid(field, "true or false")),
    }
}

fn tags(raw: &RawValue) -> Result<Vec<String>, Rejection> {
    let malformed = || invalid("tags", "an array of at most 64 strings");
    let tags: Vec<Raw<'_>> = serde_json::from_str(raw.get()).map_err(|_| malformed())?;
    if tags.len() > MAX_TAGS {
        return Err(malformed());
    }
    tags.into_iter()
        .filter_map(|tag| label("tags", tag).map_err(|_| malformed()).transpose())
        .collect()
}

/// A time far ahead counts as absent: it would outrank every later change, deletions included.
fn moment(
    field: &'static str,
    raw: Raw<'_>,
    now: Timestamp,
) -> Result<Option<Timestamp>, Rejection> {
    let Some(text) = filled(field, raw)? else { return Ok(None) };
    let expected = "a time such as 2027-01-02T09:30:00Z (year first), or a Unix time";
    let time = time::parse(&text).ok_or(invalid(field, expected))?;
    Ok((time.duration_since(now) <= MAX_CLOCK_LEAD).then_some(time))
}
