//! Asks the forum whether posts are still public, since hiding or moving one sends no event.

use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use hashlink::LruCache;
use tokio::sync::OnceCell;
use tracing::{info, warn};

use super::{Discourse, Exclusion, Failure};
use crate::event::{Draft, Id};
use crate::notify::{PostRef, PublicCheck, Standing};

/// All who are told of a post within this time share one answer.
const ANSWER_LIFETIME: Duration = Duration::from_secs(3);

const RETRY_AFTER: Duration = Duration::from_secs(10);
const REMEMBERED: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Answer {
    Public,
    Withdrawn,
    Unanswered,
}

pub(super) struct Vetting {
    link: Arc<Discourse>,
    threads: Answers<Id>,
    posts: Answers<PostRef>,
}

impl PublicCheck for Vetting {
    fn check<'a>(&'a self, posts: &'a [PostRef]) -> BoxFuture<'a, Standing> {
        Box::pin(async move {
            let mut withdrawn = Vec::new();
            for post in posts {
                let thread = &post.thread_id;
                let mut answer = self.threads.get_or_ask(thread, self.ask_thread(thread)).await;
                if answer == Answer::Public {
                    answer = self.posts.get_or_ask(post, self.ask_post(post)).await;
                }
                match answer {
                    Answer::Public => {}
                    Answer::Withdrawn => withdrawn.push(post.clone()),
                    Answer::Unanswered => return Standing::TryLater(RETRY_AFTER),
                }
            }
            if withdrawn.is_empty() { Standing::Public } else { Standing::Withdrawn(withdrawn) }
        })
    }
}

impl Vetting {
    pub fn new(link: Arc<Discourse>) -> Self {
        Self { link, threads: Answers::new(), posts: Answers::new() }
    }

    /// A visitor can read the posts of an unlisted thread, so they alone do not tell.
    async fn ask_thread(&self, id: &Id) -> Answer {
        let thread = match id.parse() {
            Ok(id) => self.link.forum.thread(id).await,
            Err(_) => Ok(None),
        };
        let objection = shown(thread).map(|thread| match thread {
            Some(thread) => {
                thread.admit(&thread.listed_or_own(&self.link.settings.categories)).err()
            }
            None => Some(Exclusion::NotShown),
        });
        self.conclude(objection, |why| why.close(id)).await
    }

    /// The thread's own page holds posts too, but Discourse may serve that from a cache.
    async fn ask_post(&self, PostRef { thread_id, post_id }: &PostRef) -> Answer {
        let post = match post_id.parse() {
            Ok(id) => self.link.forum.post(id).await,
            Err(_) => Ok(None),
        };
        let post =
            shown(post).map(|post| post.filter(|post| thread_id.parse() == Ok(post.thread_id)));
        let opens = matches!(&post, Ok(Some(post)) if post.opens_thread());
        let objection =
            post.map(|post| post.map_or(Some(Exclusion::NotShown), |post| post.admit().err()));
        self.conclude(objection, |why| why.withdraw(thread_id, post_id, opens)).await
    }

    async fn conclude(
        &self,
        objection: Result<Option<Exclusion>, Failure>,
        withdrawal: impl FnOnce(Exclusion) -> Draft,
    ) -> Answer {
        let act = async {
            let Some(why) = objection? else { return anyhow::Ok(Answer::Public) };
            let draft = withdrawal(why);
            self.link.append(std::slice::from_ref(&draft)).await?;
            info!(thread = draft.thread_id, post = draft.post_id, "withdrawn: {why}");
            Ok(Answer::Withdrawn)
        };
        let answer = act.await.unwrap_or_else(|error| {
            warn!("notifications wait: {error:#}");
            Answer::Unanswered
        });
        self.link.metrics.discourse_checks.get_or_create(&[("outcome", answer.into())]).inc();
        answer
    }
}

/// A forum that wants a login has answered: nothing on it is public.
fn shown<T>(answer: Result<Option<T>, Failure>) -> Result<Option<T>, Failure> {
    match answer {
        Err(Failure::LoginOnly) => Ok(None),
        answer => answer,
    }
}

/// Recent answers. Whoever asks while a question is open waits for its answer.
struct Answers<K>(Mutex<LruCache<K, Slot>>);

type Slot = Arc<OnceCell<(Instant, Answer)>>;

impl<K: Hash + Eq + Clone> Answers<K> {
    fn new() -> Self {
        Self(Mutex::new(LruCache::new(REMEMBERED)))
    }

    async fn get_or_ask(&self, key: &K, ask: impl Future<Output = Answer>) -> Answer {
        let timed = || async {
            let answer = ask.await;
            (Instant::now(), answer)
        };
        self.slot(key).get_or_init(timed).await.1
    }

    fn slot(&self, key: &K) -> Slot {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let stands = |slot: &&Slot| slot.get().is_none_or(|(at, _)| at.elapsed() < ANSWER_LIFETIME);
        let slot = slots.get(key).filter(stands).cloned().unwrap_or_default();
        slots.insert(key.clone(), slot.clone());
        slot
    }
}
