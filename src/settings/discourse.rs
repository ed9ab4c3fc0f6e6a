//! The `[discourse]` section.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;
use url::Url;

use super::values::{any, duration, whole};
use super::{Layers, Settings};

/// The allow-list: our topic for each category id.
pub type Categories = BTreeMap<u64, String>;

#[derive(Debug, Clone)]
pub struct DiscourseSettings {
    pub url: Option<Site>,
    pub categories: Categories,
    pub webhook_secret: Option<SecretString>,
    pub connect_secret: Option<SecretString>,
    pub requests_per_minute: NonZeroU32,
    pub recheck: Duration,
}

impl DiscourseSettings {
    pub(super) fn read(layers: &mut Layers) -> Result<Self> {
        let categories = layers.table("discourse.categories.", any)?;
        let rate = layers.required("discourse.requests_per_minute", whole(1..=1_000_000))?;
        let settings = Self {
            url: layers.optional("discourse.url", str::parse)?,
            categories: categories.into_iter().map(category).collect::<Result<_>>()?,
            webhook_secret: layers.optional("discourse.webhook_secret", secret)?,
            connect_secret: layers.optional("discourse.connect_secret", secret)?,
            requests_per_minute: u32::try_from(rate)?.try_into()?,
            recheck: layers.required("discourse.recheck", duration)?.max(Duration::from_secs(1)),
        };
        ensure!(
            layers.optional("discourse.categories", any::<String>)?.is_none(),
            "`discourse.categories` is a table of ids and names: {CATEGORY_EXAMPLE}"
        );
        Ok(settings)
    }
}

pub(super) fn check(Settings { discourse, web, .. }: &Settings) -> Result<()> {
    let DiscourseSettings { url, webhook_secret, connect_secret, .. } = discourse;
    ensure!(
        url.is_some() || (webhook_secret.is_none() && connect_secret.is_none()),
        "set `discourse.url` too: only the forum can tell whether a post is still public"
    );
    ensure!(
        connect_secret.is_none() || web.public_url.is_some(),
        "`discourse.connect_secret` needs `http.public_url`, where the forum sends members back"
    );
    Ok(())
}

const CATEGORY_EXAMPLE: &str =
    "for the category at /c/travel/5, write `5 = \"travel\"` under [discourse.categories]";

fn category((id, topic): (String, String)) -> Result<(u64, String)> {
    let parsed = id.parse().ok().filter(|_| !topic.trim().is_empty());
    let id = parsed
        .with_context(|| format!("bad setting `discourse.categories.{id}`: {CATEGORY_EXAMPLE}"))?;
    Ok((id, topic))
}

/// Discourse asks as much of a webhook's secret.
fn secret(text: &str) -> Result<SecretString, &'static str> {
    (text.len() >= 12).then(|| text.into()).ok_or("expected at least 12 characters")
}

/// A forum's address, which may include a folder. It has no slash at its end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site(String);

impl FromStr for Site {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().or(url.query()).or(url.fragment()).is_none()
        };
        let url = Url::parse(text).ok().filter(plain);
        let url = url.ok_or("expected an address such as https://forum.example")?;
        Ok(Self(url.as_str().trim_end_matches('/').to_owned()))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}
