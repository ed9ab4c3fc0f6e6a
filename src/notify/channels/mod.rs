//! The ways a message leaves, each with its service's limits and its own escaping.

pub(super) mod address;
mod discord;
mod fit;
mod http;
mod mail;
pub(super) mod ntfy;
mod slack;
pub(super) mod webhook;

use std::time::Duration;

use anyhow::Result;

pub use address::is_public;
use http::Http;
use mail::Mailer;

use super::outbox::Content;
use super::store::subscribers::Account;
use super::{Channel, ChannelKind, Links};
use crate::settings::MailSettings;

/// The longest that one attempt may take.
const TIMEOUT: Duration = Duration::from_secs(15);

/// How an attempt ended. No problem quotes a URL or a secret.
#[derive(Debug, Clone, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// The service wants `pause` before the next.
    Sent { pause: Duration },
    /// Over the service's rate limit, which is no fault.
    Throttled { pause: Duration },
    /// Worth another attempt.
    Failed { problem: String, retry_after: Duration },
    /// This message will never be accepted, but others may.
    Refused(String),
    /// The destination is gone.
    Dead(String),
}

impl Outcome {
    pub const SENT: Self = Self::Sent { pause: Duration::ZERO };

    pub fn failed(problem: impl Into<String>) -> Self {
        Self::Failed { problem: problem.into(), retry_after: Duration::ZERO }
    }

    pub fn problem(&self) -> Option<&str> {
        match self {
            Self::Sent { .. } => None,
            Self::Throttled { .. } => Some("the service's rate limit is reached"),
            Self::Failed { problem, .. } | Self::Refused(problem) | Self::Dead(problem) => {
                Some(problem)
            }
        }
    }
}

/// All about a message but its content.
#[derive(Clone, Copy)]
pub(super) struct Envelope<'a> {
    pub id: &'a str,
    pub channel: &'a Channel,
    pub owner: &'a Account,
    pub links: &'a Links,
}

pub struct Transports {
    http: Http,
    mailer: Option<Mailer>,
}

impl Transports {
    pub fn new(mail: Option<&MailSettings>) -> Result<Self> {
        Ok(Self { http: Http::new()?, mailer: mail.map(Mailer::new).transpose()? })
    }

    /// Connects and logs in to the mail server, if there is one, without sending anything.
    pub async fn try_mail_server(&self) -> Result<()> {
        match &self.mailer {
            Some(mailer) => mailer.try_server().await,
            None => Ok(()),
        }
    }

    pub(super) async fn send(&self, envelope: Envelope<'_>, content: &Content) -> Outcome {
        let (http, channel) = (&self.http, envelope.channel);
        let attempt = async {
            match (channel.kind, content) {
                (ChannelKind::Webhook, _) | (_, Content::Record(_)) => {
                    webhook::send(http, envelope, content).await
                }
                (ChannelKind::Slack, Content::Message(m)) => slack::send(http, channel, m).await,
                (ChannelKind::Discord, Content::Message(m)) => {
                    discord::send(http, channel, m).await
                }
                (ChannelKind::Ntfy, Content::Message(m)) => ntfy::send(http, channel, m).await,
                (ChannelKind::Email, Content::Message(message)) => match &self.mailer {
                    Some(mailer) => mailer.send(envelope, message).await,
                    None => Err(Outcome::failed("`mail.host` is not set")),
                },
            }
        };
        match tokio::time::timeout(TIMEOUT, attempt).await {
            Ok(Ok(outcome) | Err(outcome)) => outcome,
            Err(_) => Outcome::failed(format!("no answer within {} s", TIMEOUT.as_secs())),
        }
    }
}

/// The error is the outcome of an attempt that ended before the service could answer.
type Attempt<T = Outcome> = Result<T, Outcome>;
