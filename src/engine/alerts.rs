//! An alert's life: raised once, then updated or retracted.

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_128;

use super::posts::Reply;
use crate::event::{Content, Id};
use crate::record::{Alert, Retraction, ThreadInfo, Withdrawal};
use crate::state::{Quote, StandingAlert, Thread};

const EXCERPT_CHARS: usize = 300;

pub(super) fn raise(thread: &mut Thread, reply: &Reply, model: &str) -> Option<Alert> {
    let quote = quote(&thread.kept_post(&reply.post_id)?.content, reply.dated);
    let alert = StandingAlert { model: model.to_owned(), quote: Some(quote) };
    thread.mark(&reply.post_id, |mark| mark.alert = Some(Box::new(alert)));
    standing(thread, &reply.post_id)
}

/// Puts a post's new content in its alert, and says whether that changed it.
pub(super) fn requote(thread: &mut Thread, id: &Id, content: &Content) -> bool {
    thread.mark(id, |mark| {
        let Some(alert) = &mut mark.alert else { return false };
        let created_at = alert.quote.as_ref().and_then(|quote| quote.created_at);
        let quote = quote(content, created_at.or(mark.place.and_then(|place| place.created_at)));
        alert.quote.replace(quote) != alert.quote
    })
}

pub(super) fn retract(thread: &mut Thread, id: &Id, reason: Withdrawal) -> Option<Retraction> {
    thread.mark(id, |mark| mark.alert.take())?;
    let thread_id = thread.id.clone();
    Some(Retraction { alert_id: alert_id(&thread_id, id), post_id: id.clone(), thread_id, reason })
}

/// A post's alert as it now reads, if it has one.
pub(super) fn standing(thread: &Thread, id: &Id) -> Option<Alert> {
    let mark = thread.get(id)?;
    let (alert, verdict) = (mark.alert.as_ref()?, mark.verdict?);
    let Quote { author, url, created_at, excerpt } = alert.quote.clone()?;
    Some(Alert {
        id: alert_id(&thread.id, id),
        post_id: id.clone(),
        thread: thread_info(thread),
        author,
        url,
        created_at,
        excerpt,
        score: verdict.score,
        relevance: verdict.relevance,
        novelty: verdict.novelty,
        model: alert.model.clone(),
    })
}

pub(super) fn thread_info(thread: &Thread) -> ThreadInfo {
    let details = thread.head.details.clone();
    ThreadInfo {
        thread_id: thread.id.clone(),
        topic: details.topic,
        tags: details.tags.unwrap_or_default(),
        title: details.title,
        thread_author: thread.head.opening.as_ref().and_then(|opening| opening.author.clone()),
    }
}

fn quote(content: &Content, created_at: Option<Timestamp>) -> Quote {
    Quote {
        author: content.author.clone(),
        url: content.url.clone(),
        created_at,
        excerpt: content.text.excerpt(EXCERPT_CHARS),
    }
}

/// Post ids are unique only within a thread. The length keeps ("1", "23") apart from ("12", "3").
fn alert_id(thread_id: &str, post_id: &str) -> String {
    let key = format!("{}:{thread_id}{post_id}", thread_id.len());
    format!("{:032x}", xxh3_128(key.as_bytes()))
}
