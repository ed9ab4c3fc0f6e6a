//! What the channels that speak HTTP share.

use std::error::Error;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, StatusCode, redirect};

use super::address::{Internal, PublicOnly, is_plainly_internal};
use super::{Attempt, Outcome};
use crate::notify::Channel;

const MAX_ANSWER_BYTES: usize = 16 << 10;

/// Bounds on a pause that a service asks for.
const SHORTEST_PAUSE: f64 = 0.05;
const LONGEST_PAUSE: f64 = 86_400.0;

pub struct Http {
    trusting: Client,
    wary: Client,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Http {
    pub fn new() -> Result<Self> {
        let client = || {
            Client::builder()
                .user_agent(concat!("threadsift/", env!("CARGO_PKG_VERSION")))
                .redirect(redirect::Policy::none())
                .pool_idle_timeout(Duration::from_secs(4))
        };
        // A proxy would resolve names itself, out of our sight.
        let wary = client().no_proxy().dns_resolver(PublicOnly).pool_max_idle_per_host(0);
        Ok(Self { trusting: client().build()?, wary: wary.build()? })
    }

    /// Starts a request to `url`, which is the channel's own or derived from it.
    pub fn post(&self, channel: &Channel, url: &str) -> Attempt<RequestBuilder> {
        match channel.trusted {
            true => Ok(self.trusting.post(url)),
            false if is_plainly_internal(url) => Err(Outcome::Dead(Internal.to_string())),
            false => Ok(self.wary.post(url)),
        }
    }
}

pub async fn exchange(request: RequestBuilder) -> Attempt<Answer> {
    let mut response = request.send().await.map_err(unreachable)?;
    let mut body = Vec::new();
    while body.len() < MAX_ANSWER_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    Ok(Answer { status: response.status(), headers: response.headers().clone(), body })
}

fn unreachable(error: reqwest::Error) -> Outcome {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    match causes.last() {
        Some(cause) if cause.is::<Internal>() => Outcome::Dead(cause.to_string()),
        cause => Outcome::failed(format!("cannot connect: {}", cause.unwrap_or(&error))),
    }
}

impl Answer {
    /// The usual reading: `dead` statuses end the channel, `refused` ones only this message.
    pub fn outcome(&self, dead: &[u16], refused: &[u16]) -> Outcome {
        let (code, asked) = (self.status.as_u16(), self.retry_after());
        let problem = format!("it answered {}", self.status);
        match (code, asked) {
            (200..300, _) => Outcome::SENT,
            (429, Some(pause)) => Outcome::Throttled { pause },
            _ if dead.contains(&code) => Outcome::Dead(problem),
            _ if refused.contains(&code) => Outcome::Refused(problem),
            (300..400, _) => Outcome::failed(problem + ", and redirects are not followed"),
            _ => Outcome::Failed { problem, retry_after: asked.unwrap_or_default() },
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Either a number of seconds or a date.
    fn retry_after(&self) -> Option<Duration> {
        let text = self.header(RETRY_AFTER.as_str())?.trim();
        let until_date = || {
            let date = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
            Some(date.duration_since(Timestamp::now()).as_secs_f64())
        };
        pause(text.parse().ok().or_else(until_date)?)
    }
}

pub fn pause(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).ok()
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_name_that_resolves_to_loopback_is_not_connected_to() {
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://localhost:{}/", server.local_addr().unwrap().port());
        // Straight to the client, past the check of the URL's spelling.
        tokio::select! {
            answer = exchange(Http::new().unwrap().wary.post(url)) => {
                assert_eq!(answer.err(), Some(Outcome::Dead(Internal.to_string())));
            }
            _ = server.accept() => panic!("it connected"),
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_within_bounds() {
        let read = |text: &str| {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]);
            let answer = Answer { status: StatusCode::OK, headers, body: Vec::new() };
            answer.retry_after().map(|pause| pause.as_secs_f64())
        };
        assert_eq!(read("2.5"), Some(2.5));
        assert_eq!(read("-1"), Some(SHORTEST_PAUSE));
        assert_eq!(read("Fri, 01 Jan 2100 00:00:00 GMT"), Some(LONGEST_PAUSE));
        assert_eq!([read("NaN"), read("soon")], [None, None]);
    }
}
