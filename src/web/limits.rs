//! How often, and how much at once. The operator's own requests are not counted.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Problem;
use crate::notify::Gates;

const MESSAGES_PER_HOUR: NonZeroU32 = NonZeroU32::new(10).unwrap();
const CONFIRMATIONS_PER_HOUR: NonZeroU32 = NonZeroU32::new(3).unwrap();
const STREAMS_PER_SUBSCRIBER: usize = 8;
const STREAMS_IN_ALL: usize = 256;
const APPENDS_AT_ONCE: usize = 64;

/// Beyond this many names, a limiter forgets those that have their full allowance again.
const NAMES_KEPT: usize = 10_000;

pub struct Limits {
    requests: DefaultKeyedRateLimiter<String>,
    messages: DefaultKeyedRateLimiter<String>,
    confirmations: DefaultKeyedRateLimiter<String>,
    streams: Gates,
    all_streams: Arc<Semaphore>,
    /// A log that hangs must not take every blocking thread with it.
    pub appends: Arc<Semaphore>,
}

impl Limits {
    pub fn new(requests_per_minute: usize) -> Self {
        let requests = NonZeroU32::new(requests_per_minute as u32).unwrap_or(NonZeroU32::MIN);
        Self {
            requests: DefaultKeyedRateLimiter::keyed(Quota::per_minute(requests)),
            messages: DefaultKeyedRateLimiter::keyed(Quota::per_hour(MESSAGES_PER_HOUR)),
            confirmations: DefaultKeyedRateLimiter::keyed(Quota::per_hour(CONFIRMATIONS_PER_HOUR)),
            streams: Gates::default(),
            all_streams: Arc::new(Semaphore::new(STREAMS_IN_ALL)),
            appends: Arc::new(Semaphore::new(APPENDS_AT_ONCE)),
        }
    }

    /// Requests with a wrong credential share one allowance, so they can lock nobody else out.
    pub fn request(&self, subscriber: Option<&str>) -> Result<(), Problem> {
        take(&self.requests, subscriber.unwrap_or_default(), "requests")
    }

    /// A test message or a confirmation that a subscriber asks for.
    pub fn message(&self, subscriber: &str) -> Result<(), Problem> {
        take(&self.messages, subscriber, "messages were asked for")
    }

    pub fn confirmation(&self, address: &str) -> Result<(), Problem> {
        take(&self.confirmations, &address.to_lowercase(), "confirmations went to that address")
    }

    pub fn stream(&self, subscriber: &str) -> Result<[OwnedSemaphorePermit; 2], Problem> {
        let enter = |gate: Arc<Semaphore>| {
            let full = |_| Problem::too_many("streams are open", Duration::from_secs(29));
            gate.try_acquire_owned().map_err(full)
        };
        let own = self.streams.get(subscriber, STREAMS_PER_SUBSCRIBER);
        Ok([enter(own)?, enter(self.all_streams.clone())?])
    }
}

fn take(limiter: &DefaultKeyedRateLimiter<String>, name: &str, what: &str) -> Result<(), Problem> {
    if limiter.len() > NAMES_KEPT {
        limiter.retain_recent();
    }
    let verdict = limiter.check_key(&name.to_owned());
    verdict.map_err(|next| Problem::too_many(what, next.wait_time_from(limiter.clock().now())))
}
