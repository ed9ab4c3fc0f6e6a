//! A last look at the forum, for those that hide posts without sending an event.

use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::Timestamp;

use crate::event::Id;
use crate::record::Record;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PostRef {
    pub thread_id: Id,
    pub post_id: Id,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Standing {
    /// Every one of the posts is public.
    Public,
    /// These are not. The notifier drops its own copies of their text; telling the engine, with
    /// an event, is the checker's job.
    Withdrawn(Vec<PostRef>),
    /// The forum is up, but does not say whether these are. Only what quotes them waits.
    Unclear(Vec<PostRef>),
    /// The forum did not answer. Nothing leaves on this channel for so long.
    TryLater(Duration),
}

/// Asked just before each message leaves, about all the posts that it quotes.
///
/// It is asked once for each recipient, and concurrently, so it should remember answers briefly.
pub trait PublicCheck: Send + Sync {
    /// A digest comes with the time at which it fell due, and can use answers given since then.
    fn check<'a>(
        &'a self,
        posts: &'a [PostRef],
        digest_due: Option<Timestamp>,
    ) -> BoxFuture<'a, Standing>;
}

impl PostRef {
    pub fn quoted_in(records: &[Record]) -> Vec<Self> {
        let mut posts = Vec::new();
        for record in records {
            let (thread, ids) = match record {
                Record::Alert(alert) | Record::AlertUpdated(alert) => {
                    (&alert.thread, vec![&alert.post_id])
                }
                Record::Summary(summary) => (
                    &summary.thread,
                    summary.sentences.iter().map(|quote| &quote.post_id).collect(),
                ),
                _ => continue,
            };
            let post = |id: &Id| Self { thread_id: thread.thread_id.clone(), post_id: id.clone() };
            posts.extend(ids.into_iter().map(post));
        }
        posts.sort();
        posts.dedup();
        posts
    }
}
