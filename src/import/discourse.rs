//! Threads as Discourse's API gives them, from a file or from the forum.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{Import, Source};
use crate::discourse::Thread;
use crate::event::{Draft, Kind};
use crate::settings::Categories;

/// Discourse may show a visitor a copy that is this old.
const FORUM_CACHE: Duration = Duration::from_mins(1);

pub(super) fn read(source: Source, import: &mut Import<'_>) -> Result<()> {
    let name = source.name.clone();
    for thread in source.documents() {
        let thread: Thread = thread.context("not a whole thread from Discourse's API")?;
        let reason = "not in the file, which holds one page; `--discourse URL` reads them all";
        import.report.skip_many(missing_posts(&thread).len() as u64, reason.into(), &name);
        // Whoever hands over a file has chosen its category, unless a list says otherwise.
        take_thread(&thread, &thread.listed_or_own(&import.options.categories), None, import)?;
    }
    Ok(())
}

pub(super) fn missing_posts(thread: &Thread) -> Vec<u64> {
    let present: HashSet<_> = thread.post_stream.posts.iter().map(|post| post.id).collect();
    thread.post_stream.stream.iter().copied().filter(|id| !present.contains(id)).collect()
}

/// With `public_at`, a time at which the forum showed it, the events also bring back a thread that
/// the daemon has closed. They bear that time, so that every later change outranks them.
pub(super) fn take_thread(
    thread: &Thread,
    allowed: &Categories,
    public_at: Option<Timestamp>,
    import: &mut Import<'_>,
) -> Result<()> {
    let posts = &thread.post_stream.posts;
    let ids: HashMap<_, _> = posts.iter().map(|post| (post.number, post.id)).collect();
    let public_at = public_at.filter(|_| !thread.opening_is_hidden());
    if let (Some(_), Ok(topic)) = (public_at, thread.admit(allowed)) {
        let reopening = Draft {
            updated_at: public_at,
            ..Draft::about_thread(Kind::Thread, thread.id).public()
        };
        let place = format_args!("thread {}", thread.id);
        import.take_at(Some(Timestamp::MIN), Ok(thread.describe(topic, reopening)), place)?;
    }
    for post in posts {
        let draft = thread.admit(allowed).and_then(|topic| {
            post.admit()?;
            let parent_id = post.parent_number.and_then(|number| ids.get(&number).copied());
            let mut draft = post.draft(Kind::Post, parent_id, import.options.site.as_ref());
            if let Some(time) = public_at {
                let updated_at = post.updated_at.max(Some(time - FORUM_CACHE));
                return Ok(Draft { kind: Kind::Restore, updated_at, ..draft });
            }
            draft.topic = Some(topic.to_owned());
            Ok(if post.opens_thread() { thread.describe(topic, draft) } else { draft })
        });
        let place = format_args!("thread {}, post {}", thread.id, post.number);
        let time = draft.as_ref().ok().and_then(|draft| draft.created_at);
        import.take_at(time, draft.map_err(Into::into), place)?;
    }
    Ok(())
}
