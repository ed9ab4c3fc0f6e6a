//! The settings of the notifier and the HTTP server.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use lettre::message::Mailbox;
use secrecy::SecretString;
use url::Url;

use super::values::{any, duration, whole};
use super::{Layers, Settings};
use crate::notify::Topics;

/// Which halves of the daemon a process runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    All,
    Scorer,
    Notifier,
}

#[derive(Debug, Clone)]
pub struct WebSettings {
    pub admin_token: Option<SecretString>,
    /// Ends in a slash.
    pub public_url: Option<Url>,
    pub requests_per_minute: usize,
}

#[derive(Debug, Clone)]
pub struct NotifySettings {
    pub hold: Duration,
    pub hourly_cap: usize,
    pub expire_after: Duration,
    pub keep: Duration,
    pub allowed_topics: Topics,
    pub link_lifetime: Duration,
    pub mail: Option<MailSettings>,
}

#[derive(Debug, Clone)]
pub struct MailSettings {
    pub host: String,
    pub port: u16,
    pub security: MailSecurity,
    pub from: Mailbox,
    pub login: Option<(String, SecretString)>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MailSecurity {
    StartTls,
    Tls,
    None,
}

/// What no single key shows to be wrong.
pub(super) fn check(Settings { role, kafka, notify, web, .. }: &Settings) -> Result<()> {
    ensure!(
        *role == Role::All || kafka.brokers.is_some(),
        "without `kafka.brokers` one process does everything, so `role` must be all"
    );
    ensure!(
        notify.mail.is_none() || web.public_url.is_some(),
        "`mail.host` needs `http.public_url`, for the unsubscribe link in every message"
    );
    Ok(())
}

impl Role {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        match text {
            "all" => Ok(Self::All),
            "scorer" => Ok(Self::Scorer),
            "notifier" => Ok(Self::Notifier),
            _ => Err("expected all, scorer or notifier"),
        }
    }
}

impl WebSettings {
    pub(super) fn read(layers: &mut Layers) -> Result<Self> {
        Ok(Self {
            admin_token: layers.optional("http.admin_token", token)?,
            public_url: layers.optional("http.public_url", origin)?,
            requests_per_minute: layers
                .required("http.requests_per_minute", whole(1..=1_000_000))?,
        })
    }
}

impl NotifySettings {
    pub(super) fn read(layers: &mut Layers) -> Result<Self> {
        let topics = layers.optional("subscribers.allowed_topics", str::parse)?;
        Ok(Self {
            hold: layers.required("delivery.hold", duration)?,
            hourly_cap: layers.required("delivery.hourly_cap", whole(1..=100_000))?,
            expire_after: layers.required("delivery.expire_after", duration)?,
            keep: layers.required("delivery.keep", duration)?,
            allowed_topics: topics.unwrap_or_default(),
            link_lifetime: layers.required("subscribers.link_lifetime", duration)?,
            mail: MailSettings::read(layers)?,
        })
    }
}

impl MailSettings {
    fn read(layers: &mut Layers) -> Result<Option<Self>> {
        let host = layers.optional("mail.host", any)?;
        let port = layers.optional("mail.port", whole(1..=65_535))?;
        let security = layers.required("mail.security", MailSecurity::parse)?;
        let from = layers.optional("mail.from", str::parse)?;
        let username: Option<String> = layers.optional("mail.username", any)?;
        let password = layers.optional("mail.password", any)?;
        let ca_file = layers.optional("mail.ca_file", any)?;
        let Some(host) = host else { return Ok(None) };
        ensure!(
            username.is_some() == password.is_some(),
            "set both `mail.username` and `mail.password`, or neither"
        );
        Ok(Some(Self {
            host,
            port: port.map_or(security.usual_port(), |port| port as u16),
            security,
            from: from.context("`mail.host` needs `mail.from`, the sender's address")?,
            login: username.zip(password),
            ca_file,
        }))
    }
}

impl MailSecurity {
    fn parse(text: &str) -> Result<Self, &'static str> {
        match text {
            "starttls" => Ok(Self::StartTls),
            "tls" => Ok(Self::Tls),
            "none" => Ok(Self::None),
            _ => Err("expected starttls, tls or none"),
        }
    }

    fn usual_port(self) -> u16 {
        match self {
            Self::StartTls => 587,
            Self::Tls => 465,
            Self::None => 25,
        }
    }
}

fn token(text: &str) -> Result<SecretString, &'static str> {
    let fits_a_header = text.bytes().all(|byte| byte.is_ascii_graphic());
    fits_a_header.then(|| text.into()).ok_or("expected letters, digits and punctuation only")
}

/// The page's links start at the root, so it needs a host name of its own.
fn origin(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str() == url.origin().ascii_serialization() + "/"
    });
    url.ok_or("expected an address without a path, such as https://alerts.forum.example")
}
