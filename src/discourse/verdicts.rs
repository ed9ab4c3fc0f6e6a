//! Which threads the log was last told are public, and which the forum does not show.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hashlink::LruCache;

use super::Exclusion;

const REMEMBERED: usize = 20_000;

pub(super) type Verdict = Result<(), Exclusion>;

/// With the time of each. `None` is a thread that must be asked about, and reopened, anew.
pub(super) struct Verdicts(Mutex<Threads>);

type Threads = LruCache<u64, (Instant, Option<Verdict>)>;

impl Verdicts {
    pub fn new() -> Self {
        Self(Mutex::new(LruCache::new(REMEMBERED)))
    }

    pub fn recall(&self, thread: u64, lifetime: Duration) -> Option<Verdict> {
        let (time, verdict) = *self.threads().get(&thread)?;
        verdict.filter(|_| time.elapsed() < lifetime)
    }

    pub fn changed_since(&self, thread: u64, since: Instant) -> bool {
        self.threads().get(&thread).is_some_and(|(time, _)| *time > since)
    }

    pub fn set(&self, thread: u64, verdict: Option<Verdict>) {
        self.threads().insert(thread, (Instant::now(), verdict));
    }

    /// A closed thread drops every post until it is reopened, so it no longer counts as public.
    pub fn note_closing(&self, thread: u64) {
        let mut threads = self.threads();
        if !matches!(threads.get(&thread), Some((_, Some(Err(_))))) {
            threads.insert(thread, (Instant::now(), None));
        }
    }

    fn threads(&self) -> MutexGuard<'_, Threads> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
