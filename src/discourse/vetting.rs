//! Asks the forum whether posts are still public, since hiding or moving one sends no event.

use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use hashlink::LruCache;
use jiff::Timestamp;
use tokio::sync::OnceCell;
use tracing::{info, warn};

use super::{Discourse, Exclusion, Failure};
use crate::event::{Draft, Id};
use crate::notify::{PostRef, PublicCheck, Standing};

/// All who are told of a post within this time share one answer.
const ANSWER_LIFETIME: Duration = Duration::from_secs(3);

/// Digests that fall due together share answers, since the rate limit spreads them over minutes.
const DIGEST_ANSWER_LIFETIME: Duration = Duration::from_mins(10);

const RETRY_AFTER: Duration = Duration::from_secs(10);
const REMEMBERED: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Answer {
    Public,
    Withdrawn,
    /// The forum is up, but gives no usable answer to this question.
    Unclear,
    Unanswered,
}

pub(super) struct Vetting {
    link: Arc<Discourse>,
    threads: Answers<Id>,
    posts: Answers<PostRef>,
    /// `Unclear` if the forum is up, and `Unanswered` if not.
    failures: Answers<()>,
}

impl PublicCheck for Vetting {
    fn check<'a>(
        &'a self,
        posts: &'a [PostRef],
        digest_due: Option<Timestamp>,
    ) -> BoxFuture<'a, Standing> {
        Box::pin(async move {
            let (mut withdrawn, mut unclear) = (Vec::new(), Vec::new());
            for post in posts {
                let thread = &post.thread_id;
                let mut answer =
                    self.threads.get_or_ask(thread, digest_due, self.ask_thread(thread)).await;
                if answer == Answer::Public {
                    answer = self.posts.get_or_ask(post, digest_due, self.ask_post(post)).await;
                }
                match answer {
                    Answer::Public => {}
                    Answer::Withdrawn => withdrawn.push(post.clone()),
                    Answer::Unclear => unclear.push(post.clone()),
                    Answer::Unanswered => return Standing::TryLater(RETRY_AFTER),
                }
            }
            if !withdrawn.is_empty() {
                Standing::Withdrawn(withdrawn)
            } else if !unclear.is_empty() {
                Standing::Unclear(unclear)
            } else {
                Standing::Public
            }
        })
    }
}

impl Vetting {
    pub fn new(link: Arc<Discourse>) -> Self {
        Self { link, threads: Answers::new(), posts: Answers::new(), failures: Answers::new() }
    }

    /// A visitor can read the posts of an unlisted thread, so they alone do not tell.
    async fn ask_thread(&self, id: &Id) -> Answer {
        let thread = match id.parse() {
            Ok(id) => self.link.unhurried.thread(id).await,
            Err(_) => Ok(None),
        };
        let objection = shown(thread).map(|thread| match thread {
            Some(thread) => {
                thread.admit(&thread.listed_or_own(&self.link.settings.categories)).err()
            }
            None => Some(Exclusion::NotShown),
        });
        self.conclude(id, None, objection, |why| why.close(id)).await
    }

    /// The thread's own page holds posts too, but Discourse may serve that from a cache.
    async fn ask_post(&self, PostRef { thread_id, post_id }: &PostRef) -> Answer {
        let post = match post_id.parse() {
            Ok(id) => self.link.unhurried.post(id).await,
            Err(_) => Ok(None),
        };
        let post =
            shown(post).map(|post| post.filter(|post| thread_id.parse() == Ok(post.thread_id)));
        let opens = matches!(&post, Ok(Some(post)) if post.opens_thread());
        let objection =
            post.map(|post| post.map_or(Some(Exclusion::NotShown), |post| post.admit().err()));
        self.conclude(thread_id, Some(post_id), objection, |why| {
            why.withdraw(thread_id, post_id, opens)
        })
        .await
    }

    async fn conclude(
        &self,
        thread: &str,
        post: Option<&str>,
        objection: Result<Option<Exclusion>, Failure>,
        withdrawal: impl FnOnce(Exclusion) -> Draft,
    ) -> Answer {
        let act = async {
            let Some(why) = objection? else { return anyhow::Ok(Answer::Public) };
            self.link.append(&[withdrawal(why)]).await?;
            info!(thread, post, "withdrawn: {why}");
            Ok(Answer::Withdrawn)
        };
        let answer = match act.await {
            Ok(answer) => answer,
            Err(error) => {
                let answer = self.blame(&error).await;
                let who = if answer == Answer::Unclear {
                    "only its notifications"
                } else {
                    "all notifications"
                };
                warn!(thread, post, "{who} wait: {error:#}");
                answer
            }
        };
        self.link.metrics.discourse_checks.get_or_create(&[("outcome", answer.into())]).inc();
        answer
    }

    async fn blame(&self, error: &anyhow::Error) -> Answer {
        if !error.downcast_ref().is_some_and(Failure::may_be_local) {
            return Answer::Unanswered;
        }
        let probe = async {
            if self.link.unhurried.is_up().await { Answer::Unclear } else { Answer::Unanswered }
        };
        self.failures.get_or_ask(&(), None, probe).await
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

    async fn get_or_ask(
        &self,
        key: &K,
        digest_due: Option<Timestamp>,
        ask: impl Future<Output = Answer>,
    ) -> Answer {
        let timed = || async {
            let answer = ask.await;
            (Instant::now(), answer)
        };
        self.slot(key, digest_due).get_or_init(timed).await.1
    }

    fn slot(&self, key: &K, digest_due: Option<Timestamp>) -> Slot {
        let overdue: Option<Duration> =
            digest_due.and_then(|due| Timestamp::now().duration_since(due).try_into().ok());
        let lifetime = |answer| match (answer, overdue) {
            (Answer::Public | Answer::Unclear, Some(overdue)) => {
                DIGEST_ANSWER_LIFETIME.min(ANSWER_LIFETIME + overdue)
            }
            _ => ANSWER_LIFETIME,
        };
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let stands =
            |slot: &&Slot| slot.get().is_none_or(|&(at, answer)| at.elapsed() < lifetime(answer));
        let slot = slots.get(key).filter(stands).cloned().unwrap_or_default();
        slots.insert(key.clone(), slot.clone());
        slot
    }
}
