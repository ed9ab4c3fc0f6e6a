//! Threads as Discourse's API gives them, from a file or from the forum.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};

use super::{Import, Source};
use crate::discourse::Thread;
use crate::event::Kind;
use crate::settings::Categories;

pub(super) fn read(source: Source, import: &mut Import<'_>) -> Result<()> {
    let name = source.name.clone();
    for thread in source.documents() {
        let thread: Thread = thread.context("not a whole thread from Discourse's API")?;
        let reason = "not in the file, which holds one page; `--discourse URL` reads them all";
        import.report.skip_many(missing_posts(&thread).len() as u64, reason.into(), &name);
        // Whoever hands over a file has chosen its category, unless a list says otherwise.
        take_thread(&thread, &thread.listed_or_own(&import.options.categories), import)?;
    }
    Ok(())
}

pub(super) fn missing_posts(thread: &Thread) -> Vec<u64> {
    let present: HashSet<_> = thread.post_stream.posts.iter().map(|post| post.id).collect();
    thread.post_stream.stream.iter().copied().filter(|id| !present.contains(id)).collect()
}

pub(super) fn take_thread(
    thread: &Thread,
    allowed: &Categories,
    import: &mut Import<'_>,
) -> Result<()> {
    let posts = &thread.post_stream.posts;
    let ids: HashMap<_, _> = posts.iter().map(|post| (post.number, post.id)).collect();
    for post in posts {
        let draft = thread.admit(allowed).and_then(|topic| {
            post.admit()?;
            let parent_id = post.parent_number.and_then(|number| ids.get(&number).copied());
            let mut draft = post.draft(Kind::Post, parent_id, import.options.site.as_ref());
            draft.topic = Some(topic.to_owned());
            Ok(if post.opens_thread() { thread.describe(topic, draft) } else { draft })
        });
        let place = format_args!("thread {}, post {}", thread.id, post.number);
        import.take(draft.map_err(Into::into), place)?;
    }
    Ok(())
}
