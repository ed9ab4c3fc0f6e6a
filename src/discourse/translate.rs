//! From the events of Discourse's webhook to ours.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hashlink::LruCache;
use tokio::time::timeout;

use super::{Discourse, Exclusion, Failure, Post, Thread};
use crate::event::{Draft, Kind};

/// How long a question to the forum may hold up the answer to its webhook.
const PATIENCE: Duration = Duration::from_secs(2);

/// How long a verdict on a thread stands, unless an event replaces it.
const VERDICT_LIFETIME: Duration = Duration::from_mins(10);

const REMEMBERED: usize = 20_000;

pub(super) type Verdict = Result<(), Exclusion>;

/// What an event comes to. One that does not pass still withdraws whatever passed before it.
pub(super) struct Translation {
    pub verdict: Verdict,
    pub drafts: Vec<Draft>,
}

pub(super) struct Translator {
    link: Arc<Discourse>,
    memory: Mutex<Memory>,
}

/// Only saves questions to the forum.
struct Memory {
    threads: LruCache<u64, (Instant, Verdict)>,
    /// By thread and number, which is how a reply names its parent.
    post_ids: LruCache<(u64, u32), u64>,
}

impl Translator {
    pub fn new(link: Arc<Discourse>) -> Self {
        let memory =
            Memory { threads: LruCache::new(REMEMBERED), post_ids: LruCache::new(REMEMBERED) };
        Self { link, memory: Mutex::new(memory) }
    }

    pub async fn post(&self, kind: Kind, post: &Post) -> Translation {
        let refuse = |why, draft| Translation { verdict: Err(why), drafts: vec![draft] };
        let withdraw = |why: Exclusion| why.withdraw(post.thread_id, post.id, post.opens_thread());
        // The payload of a deletion may show the post as it was before.
        if kind == Kind::Delete {
            return Translation { verdict: Ok(()), drafts: vec![withdraw(Exclusion::Deleted)] };
        }
        let topic = match post.admit_thread(&self.link.settings.categories) {
            Ok(topic) => topic,
            Err(why) => {
                self.forget(post.thread_id);
                return refuse(why, why.close(post.thread_id));
            }
        };
        if let Err(why) = post.admit() {
            return refuse(why, withdraw(why));
        }
        self.memory().post_ids.insert((post.thread_id, post.number), post.id);
        let (mut thread, parent_id) = tokio::join!(self.look_up(post.thread_id), self.parent(post));
        if thread.verdict.is_ok() {
            thread.drafts.push(Draft {
                title: post.topic_title.clone(),
                topic: Some(topic.to_owned()),
                updated_at: post.updated_at,
                ..post.draft(kind, parent_id, Some(self.link.forum.site())).public()
            });
        }
        thread
    }

    /// `reopens` is false for the creation of a thread, which may arrive after its deletion.
    pub fn thread(&self, thread: &Thread, reopens: bool) -> Translation {
        let describe = |topic| {
            let draft = thread.describe(topic, Draft::about_thread(Kind::Thread, thread.id));
            if reopens { draft.public() } else { draft }
        };
        self.judge(thread.id, thread.admit(&self.link.settings.categories).map(describe))
    }

    pub fn deleted_thread(&self, id: u64) -> Translation {
        Translation { verdict: Ok(()), ..self.judge(id, Err(Exclusion::Deleted)) }
    }

    /// For when what was learnt of a thread did not reach the log.
    pub fn forget(&self, thread: u64) {
        self.memory().threads.remove(&thread);
    }

    fn judge(&self, thread: u64, description: Result<Draft, Exclusion>) -> Translation {
        let verdict = description.as_ref().map(drop).map_err(|why| *why);
        self.memory().threads.insert(thread, (Instant::now(), verdict));
        Translation { verdict, drafts: vec![description.unwrap_or_else(|why| why.close(thread))] }
    }

    /// A post does not say whether its thread is unlisted or restricted, nor what its tags are.
    ///
    /// If the forum is silent the post goes on, since Discourse may never send it again. Nobody is
    /// told of it before the forum has answered.
    async fn look_up(&self, id: u64) -> Translation {
        let recall = || {
            let (time, verdict) = *self.memory().threads.get(&id)?;
            (time.elapsed() < VERDICT_LIFETIME)
                .then_some(Translation { verdict, drafts: Vec::new() })
        };
        if let Some(known) = recall() {
            return known;
        }
        let answer = timeout(PATIENCE, self.link.forum.thread(id)).await;
        // An event that came meanwhile is newer than the answer.
        recall().unwrap_or_else(|| match answer {
            Ok(Ok(Some(thread))) => self.thread(&thread, true),
            Ok(Ok(None) | Err(Failure::LoginOnly)) => self.judge(id, Err(Exclusion::NotShown)),
            Ok(Err(_)) | Err(_) => Translation { verdict: Ok(()), drafts: Vec::new() },
        })
    }

    async fn parent(&self, post: &Post) -> Option<u64> {
        let (thread, number) = (post.thread_id, post.parent_number?);
        if let Some(&id) = self.memory().post_ids.get(&(thread, number)) {
            return Some(id);
        }
        let parent = timeout(PATIENCE, self.link.forum.post_by_number(thread, number)).await;
        Some(parent.ok()?.ok()??.id)
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
