//! From the events of Discourse's webhook to ours.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hashlink::LruCache;
use tokio::time::{sleep, timeout_at};
use tracing::warn;

use super::verdicts::Verdict;
use super::{Discourse, Exclusion, Failure, Post, Thread};
use crate::event::{Draft, Kind};

/// How long to wait for an answer that a post can do without.
const SHORT_WAIT: Duration = Duration::from_secs(2);

const ATTEMPTS: u32 = 3;
const BETWEEN_ATTEMPTS: Duration = Duration::from_secs(1);

/// How long a verdict on a thread stands, unless an event replaces it.
const VERDICT_LIFETIME: Duration = Duration::from_mins(10);

/// How long it stands while the forum does not answer. Unlisting, moving and deleting all send
/// events, so it can miss only a change to the rights of a whole category.
const STALE_VERDICT_LIFETIME: Duration = Duration::from_hours(1);

const REMEMBERED: usize = 20_000;

/// What an event comes to. One that does not pass still withdraws whatever passed before it.
pub(super) struct Translation {
    pub verdict: Verdict,
    pub drafts: Vec<Draft>,
}

pub(super) struct Translator {
    link: Arc<Discourse>,
    post_ids: Mutex<PostIds>,
}

/// By thread and number, which is how a reply names its parent.
type PostIds = LruCache<(u64, u32), u64>;

impl Translator {
    pub fn new(link: Arc<Discourse>) -> Self {
        Self { link, post_ids: Mutex::new(LruCache::new(REMEMBERED)) }
    }

    /// `None` if the forum has not said by `deadline` whether the post's thread is public.
    pub async fn post(&self, kind: Kind, post: &Post, deadline: Instant) -> Option<Translation> {
        let refuse = |why, draft| Some(Translation { verdict: Err(why), drafts: vec![draft] });
        let withdraw = |why: Exclusion| why.withdraw(post.thread_id, post.id, post.opens_thread());
        // The payload of a deletion may show the post as it was before.
        if kind == Kind::Delete {
            return Some(Translation {
                verdict: Ok(()),
                drafts: vec![withdraw(Exclusion::Deleted)],
            });
        }
        let topic = match post.admit_thread(&self.link.settings.categories) {
            Ok(topic) => topic,
            Err(why) => return refuse(why, why.close(post.thread_id)),
        };
        if let Err(why) = post.admit() {
            // By the forum's clock, like the edit that may show it again.
            let updated_at = post.updated_at.filter(|_| why != Exclusion::Deleted);
            return refuse(why, Draft { updated_at, ..withdraw(why) });
        }
        self.post_ids().insert((post.thread_id, post.number), post.id);
        // The thread comes last, so that its verdict is fresh when it is stored.
        let parent_id = self.parent(post, deadline).await;
        let mut thread = self.look_up(post, deadline).await?;
        if thread.verdict.is_ok() {
            thread.drafts.push(Draft {
                title: post.topic_title.clone(),
                topic: Some(topic.to_owned()),
                // A recovered post may bear a time from before its deletion.
                updated_at: post.updated_at.filter(|_| kind != Kind::Restore),
                ..post.draft(kind, parent_id, Some(self.link.forum.site())).public()
            });
        }
        Some(thread)
    }

    /// `reopens` is false for the creation of a thread, which may arrive after its deletion.
    pub fn thread(&self, thread: &Thread, reopens: bool) -> Translation {
        let draft = match self.describe(thread) {
            Ok(draft) if reopens => {
                // A restricted category looks like any other here, so only the forum can vouch.
                self.link.verdicts.set(thread.id, None);
                draft.public()
            }
            Ok(draft) => draft,
            Err(why) => return self.judge(thread.id, Err(why)),
        };
        Translation { verdict: Ok(()), drafts: vec![draft] }
    }

    pub fn deleted_thread(&self, id: u64) -> Translation {
        Translation { verdict: Ok(()), ..self.judge(id, Err(Exclusion::Deleted)) }
    }

    fn describe(&self, thread: &Thread) -> Result<Draft, Exclusion> {
        let topic = thread.admit(&self.link.settings.categories)?;
        Ok(thread.describe(topic, Draft::about_thread(Kind::Thread, thread.id)))
    }

    fn judge(&self, thread: u64, description: Result<Draft, Exclusion>) -> Translation {
        let verdict = description.as_ref().map(drop).map_err(|why| *why);
        self.link.verdicts.set(thread, Some(verdict));
        Translation { verdict, drafts: vec![description.unwrap_or_else(|why| why.close(thread))] }
    }

    /// A post does not say whether its thread is unlisted or restricted, nor what its tags are.
    async fn look_up(&self, post: &Post, deadline: Instant) -> Option<Translation> {
        let id = post.thread_id;
        let recall = |lifetime| {
            let verdict = self.link.verdicts.recall(id, lifetime)?;
            Some(Translation { verdict, drafts: Vec::new() })
        };
        if let Some(known) = recall(VERDICT_LIFETIME) {
            return Some(known);
        }
        let deadline = match recall(STALE_VERDICT_LIFETIME) {
            Some(_) => soon(deadline),
            None => deadline,
        };
        let answer = timeout_at(deadline.into(), self.ask(post)).await;
        answer.ok().flatten().or_else(|| recall(STALE_VERDICT_LIFETIME))
    }

    async fn ask(&self, post: &Post) -> Option<Translation> {
        let (id, verdicts) = (post.thread_id, &self.link.verdicts);
        for attempt in 0..ATTEMPTS {
            sleep(BETWEEN_ATTEMPTS * attempt).await;
            let asked_at = Instant::now();
            let answer = self.link.forum.thread(id).await;
            // An event that came meanwhile is newer than the answer.
            if verdicts.changed_since(id, asked_at) {
                let Some(verdict) = verdicts.recall(id, VERDICT_LIFETIME) else { continue };
                return Some(Translation { verdict, drafts: Vec::new() });
            }
            match answer {
                // Not remembered, since showing that post again may send no event.
                Ok(Some(thread)) if thread.opening_is_hidden() && !post.opens_thread() => {
                    let why = Exclusion::Hidden;
                    return Some(Translation { verdict: Err(why), drafts: vec![why.close(id)] });
                }
                Ok(Some(thread)) => {
                    return Some(self.judge(id, self.describe(&thread).map(Draft::public)));
                }
                Ok(None) | Err(Failure::LoginOnly) => {
                    return Some(self.judge(id, Err(Exclusion::NotShown)));
                }
                Err(failure) => warn!(thread = id, "cannot tell whether it is public: {failure}"),
            }
        }
        None
    }

    async fn parent(&self, post: &Post, deadline: Instant) -> Option<u64> {
        let (thread, number) = (post.thread_id, post.parent_number?);
        if let Some(&id) = self.post_ids().get(&(thread, number)) {
            return Some(id);
        }
        let parent =
            timeout_at(soon(deadline).into(), self.link.forum.post_by_number(thread, number)).await;
        Some(parent.ok()?.ok()??.id)
    }

    fn post_ids(&self) -> MutexGuard<'_, PostIds> {
        self.post_ids.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn soon(deadline: Instant) -> Instant {
    deadline.min(Instant::now() + SHORT_WAIT)
}
