//! Asks a forum what it shows to a visitor. No request carries a credential, so whatever comes
//! back is public.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use reqwest::header::{CONTENT_TYPE, HeaderName, LOCATION, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, redirect};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use super::payload::{Post, PostStream, Thread};
use crate::settings::{Categories, Site};

const TIMEOUT: Duration = Duration::from_secs(20);

/// Discourse also limits an address to 50 requests in ten seconds.
const BURST: NonZeroU32 = NonZeroU32::new(15).unwrap();

const DEFAULT_PAUSE_SECONDS: u64 = 10;
const LONGEST_PAUSE_SECONDS: u64 = 3600;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(
        "the forum shows nothing without a login, and threadsift reads only what is public; turn \
         off its `login required` setting, or send your own events (docs/importing.md)"
    )]
    LoginOnly,
    #[error("the forum asks for fewer requests; lower `discourse.requests_per_minute`")]
    Busy,
    #[error("the forum does not answer ({0}); check its address, and that this host can reach it")]
    Silent(String),
    #[error("the forum redirects to {0}; use the address that it ends up at")]
    Moved(String),
    #[error(
        "{0}, which is not Discourse's answer; check the forum's address, and let this host \
         through any proxy or bot filter in front of it"
    )]
    Foreign(String),
}

#[derive(Clone)]
pub struct Forum {
    site: Site,
    client: Client,
    /// A request waits at each in turn.
    paces: Vec<Arc<DefaultDirectRateLimiter>>,
    paused_until: Arc<Mutex<Instant>>,
}

/// One page of a category's threads.
#[derive(Deserialize)]
pub struct Page {
    #[serde(rename = "topics")]
    pub threads: Vec<Thread>,
    more_topics_url: Option<String>,
}

impl Page {
    pub fn is_last(&self) -> bool {
        self.more_topics_url.is_none() || self.threads.is_empty()
    }
}

impl Forum {
    pub fn new(site: Site, requests_per_minute: NonZeroU32) -> Result<Self> {
        let client = Client::builder()
            .user_agent(concat!("threadsift/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .timeout(TIMEOUT)
            .build()?;
        let paces = vec![pace(requests_per_minute, BURST)];
        Ok(Self { site, client, paces, paused_until: Arc::new(Mutex::new(Instant::now())) })
    }

    /// The same forum, for questions that can wait. They leave a third of its rate to the others.
    pub(super) fn unhurried(&self, requests_per_minute: NonZeroU32) -> Self {
        let share = |all: NonZeroU32| NonZeroU32::new(all.get() * 2 / 3).unwrap_or(all);
        let mut forum = self.clone();
        forum.paces.insert(0, pace(share(requests_per_minute), share(BURST)));
        forum
    }

    /// Tells a failure of one address from a failure of the whole forum.
    pub async fn is_up(&self) -> bool {
        self.get::<IgnoredAny>("/site.json").await.is_ok()
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    pub async fn post(&self, id: u64) -> Result<Option<Post>, Failure> {
        self.get(&format!("/posts/{id}.json")).await
    }

    pub async fn post_by_number(&self, thread: u64, number: u32) -> Result<Option<Post>, Failure> {
        self.get(&format!("/posts/by_number/{thread}/{number}.json")).await
    }

    /// With its first page of posts.
    pub async fn thread(&self, id: u64) -> Result<Option<Thread>, Failure> {
        self.get(&format!("/t/{id}.json")).await
    }

    pub async fn posts(&self, thread: u64, ids: &[u64]) -> Result<Option<Vec<Post>>, Failure> {
        #[derive(Deserialize)]
        struct Answer {
            post_stream: PostStream,
        }
        let ids: Vec<_> = ids.iter().map(|id| format!("post_ids%5B%5D={id}")).collect();
        let answer = self.get(&format!("/t/{thread}/posts.json?{}", ids.join("&"))).await?;
        Ok(answer.map(|Answer { post_stream }| post_stream.posts))
    }

    /// Oldest first, so that a thread which is opened meanwhile shifts no page.
    pub async fn page(&self, category: u64, page: u32) -> Result<Option<Page>, Failure> {
        #[derive(Deserialize)]
        struct Answer {
            topic_list: Page,
        }
        let query = format!("category={category}&order=created&ascending=true&page={page}");
        let answer = self.get(&format!("/latest.json?{query}")).await?;
        Ok(answer.map(|Answer { topic_list }| topic_list))
    }

    /// The public categories, each with its slug.
    pub async fn categories(&self) -> Result<Categories, Failure> {
        #[derive(Deserialize)]
        struct Answer {
            categories: Vec<Category>,
        }
        #[derive(Deserialize)]
        struct Category {
            id: u64,
            slug: String,
        }
        let missing = || Failure::Foreign("/site.json is refused or missing".into());
        let Answer { categories } = self.get("/site.json").await?.ok_or_else(missing)?;
        Ok(categories.into_iter().map(|Category { id, slug }| (id, slug)).collect())
    }

    /// `None` means that the forum does not show it.
    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Failure> {
        let pause = *self.paused_until.lock().await;
        sleep_until(pause).await;
        for pace in &self.paces {
            pace.until_ready().await;
        }
        let response = self.client.get(format!("{}{path}", self.site)).send().await?;
        let status = response.status();
        let foreign = |what: &str| Failure::Foreign(format!("{path} gives {what}"));
        match status {
            StatusCode::OK => serde_json::from_slice(&response.bytes().await?)
                .map(Some)
                .map_err(|_| foreign("an unexpected document")),
            // A proxy's error page says nothing about the post, and a withdrawal is hard to undo.
            StatusCode::FORBIDDEN | StatusCode::NOT_FOUND | StatusCode::GONE
                if !header(&response, CONTENT_TYPE).starts_with("text/html") =>
            {
                let wants_login = response.text().await?.contains("not_logged_in");
                if wants_login { Err(Failure::LoginOnly) } else { Ok(None) }
            }
            StatusCode::TOO_MANY_REQUESTS => {
                let seconds = header(&response, RETRY_AFTER).parse();
                let seconds = seconds.unwrap_or(DEFAULT_PAUSE_SECONDS).min(LONGEST_PAUSE_SECONDS);
                *self.paused_until.lock().await = Instant::now() + Duration::from_secs(seconds);
                Err(Failure::Busy)
            }
            _ if status.is_redirection() => Err(match header(&response, LOCATION) {
                to if to.ends_with("/login") || to.ends_with("/session/sso") => Failure::LoginOnly,
                to => Failure::Moved(to.to_owned()),
            }),
            _ if status.is_server_error() => Err(Failure::Silent(status.to_string())),
            _ => Err(foreign(&status.to_string())),
        }
    }
}

impl Failure {
    /// Whether the thing asked for, and not the forum, could be at fault.
    pub fn may_be_local(&self) -> bool {
        !matches!(self, Self::Busy)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Silent(anyhow::Error::new(error).root_cause().to_string())
    }
}

fn pace(per_minute: NonZeroU32, burst: NonZeroU32) -> Arc<DefaultDirectRateLimiter> {
    Arc::new(RateLimiter::direct(Quota::per_minute(per_minute).allow_burst(burst)))
}

fn header(response: &Response, name: HeaderName) -> &str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
