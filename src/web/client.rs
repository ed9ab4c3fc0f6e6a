//! The API from the other side, for the commands that talk to a running daemon.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use super::admin_token;
use crate::settings::Settings;

const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Client {
    http: reqwest::blocking::Client,
    base: Url,
    token: SecretString,
}

impl Client {
    /// For the daemon at `url`, or else the one that these settings describe.
    pub fn new(settings: &Settings, url: Option<Url>) -> Result<Self> {
        let mut http = reqwest::blocking::Client::builder().timeout(TIMEOUT);
        if url.is_none() {
            http = http.no_proxy();
        }
        let base = url.map_or_else(|| local(settings.http_listen), Ok)?;
        Ok(Self { http: http.build()?, base, token: admin_token::find(settings)? })
    }

    /// The whole address of a link that the daemon gave.
    pub fn resolve(&self, link: &str) -> Result<Url> {
        Ok(self.base.join(link)?)
    }

    /// A request to `/v1/` and these segments, each of which may hold any character.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(segments);
        }
        self.http.request(method, url).bearer_auth(self.token.expose_secret())
    }

    /// Anything but success is an error, in the daemon's words.
    pub fn send(&self, request: RequestBuilder) -> Result<Response> {
        successful(self.exchange(request)?)
    }

    /// The JSON at these segments, or `None` if there is no such thing.
    pub fn find<T: serde::de::DeserializeOwned>(&self, segments: &[&str]) -> Result<Option<T>> {
        let response = self.exchange(self.request(Method::GET, segments))?;
        (response.status() != 404).then(|| Ok(successful(response)?.json()?)).transpose()
    }

    fn exchange(&self, request: RequestBuilder) -> Result<Response> {
        request.send().map_err(reqwest::Error::without_url).with_context(|| {
            format!("no daemon answers at {}; is `threadsift run` running there?", self.base)
        })
    }
}

fn successful(response: Response) -> Result<Response> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let answer: Value = response.json().unwrap_or_default();
    Err(anyhow!("{} ({status})", answer["error"].as_str().unwrap_or("the daemon refused")))
}

fn local(mut address: SocketAddr) -> Result<Url> {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    Ok(format!("http://{address}").parse()?)
}
