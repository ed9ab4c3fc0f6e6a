//! One place where a subscriber is told.

use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Editor, Refusal, require};
use crate::notify::Policy;
use crate::notify::channels::{address, ntfy, webhook};

const MAX_ADDRESS_BYTES: usize = 2048;

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Wire", into = "Wire")]
pub struct Channel {
    /// Zero until it is stored.
    pub id: i64,
    pub kind: ChannelKind,
    /// A URL, which may itself be a secret, or an e-mail address.
    pub address: String,
    /// A webhook's signing key or an ntfy access token. Never read back.
    pub secret: Option<SecretString>,
    /// The operator set it, so it may be an internal address.
    pub trusted: bool,
    pub health: Health,
    /// Its JSON includes the secret: on the way to the daemon, or back once if it was made there.
    pub reveals_secret: bool,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChannelKind {
    Webhook,
    Email,
    Slack,
    Discord,
    Ntfy,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Health {
    pub status: Status,
    /// Why the last attempt failed.
    pub problem: Option<String>,
    pub failing_since: Option<Timestamp>,
    /// Attempts that failed in a row.
    pub failures: u32,
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Active,
    Unconfirmed,
    Unsubscribed,
    Disabled,
}

impl ChannelKind {
    /// A program gets every record by itself: no caps, digests or quiet hours.
    pub fn is_for_programs(self) -> bool {
        self == Self::Webhook
    }
}

impl Channel {
    pub fn new(kind: ChannelKind, address: &str, secret: Option<&str>) -> Result<Self, String> {
        if address.len() > MAX_ADDRESS_BYTES {
            return Err(format!("an address has at most {MAX_ADDRESS_BYTES} bytes"));
        }
        let address = address.trim();
        if kind == ChannelKind::Email {
            address.parse::<lettre::Address>().map_err(|_| "that is not an e-mail address")?;
        } else {
            let url = address::web_url(address).ok_or("a URL starts with https:// or http://")?;
            if kind == ChannelKind::Ntfy {
                ntfy::split(&url)?;
            }
        }
        match (kind, secret) {
            (_, None) => {}
            (ChannelKind::Webhook, Some(secret)) => drop(webhook::key(secret)?),
            (ChannelKind::Ntfy, Some(token)) if token.bytes().all(|b| b.is_ascii_graphic()) => {}
            _ => return Err("a secret is a webhook's key or an ntfy access token".to_owned()),
        }
        Ok(Self {
            id: 0,
            kind,
            address: address.to_owned(),
            secret: secret.map(SecretString::from),
            trusted: false,
            health: Health::default(),
            reveals_secret: false,
        })
    }

    /// The server that receives what is sent here; `None` for mail.
    pub fn host(&self) -> Option<String> {
        let url = Url::parse(&self.address).ok().filter(|_| self.kind != ChannelKind::Email)?;
        Some(url[url::Position::BeforeHost..url::Position::AfterPort].to_owned())
    }

    /// Names the channel without the secret part of its URL.
    pub fn label(&self) -> String {
        format!("{} {}", self.kind, self.host().as_ref().unwrap_or(&self.address))
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        (self.kind, &self.address) == (other.kind, &other.address)
    }

    pub(super) fn inherit(&mut self, old: &Self) {
        let revived = old.health.status == Status::Disabled && self.health.status == Status::Active;
        self.health = if revived { Health::default() } else { old.health.clone() };
        self.secret = self.secret.take().or_else(|| old.secret.clone());
        (self.id, self.trusted) = (old.id, old.trusted);
    }

    pub(super) fn admit(&mut self, editor: Editor, policy: &Policy) -> Result<(), Refusal> {
        (self.id, self.trusted, self.health) = (0, editor == Editor::Operator, Health::default());
        if self.kind == ChannelKind::Email {
            require(policy.notify.mail.is_some(), || {
                "this site sends no e-mail: `mail.host` is not set".to_owned()
            })?;
            if !self.trusted {
                self.health.status = Status::Unconfirmed;
            }
        } else if !self.trusted && address::is_plainly_internal(&self.address) {
            return Err(Refusal::Forbidden(address::Internal.to_string()));
        }
        if self.kind == ChannelKind::Webhook && self.secret.is_none() {
            (self.secret, self.reveals_secret) = (Some(webhook::new_secret()), true);
        }
        Ok(())
    }
}

impl std::fmt::Debug for Channel {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "channel {} ({})", self.id, self.kind)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wire {
    kind: ChannelKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
    #[serde(default)]
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

impl TryFrom<Wire> for Channel {
    type Error = String;

    fn try_from(wire: Wire) -> Result<Self, String> {
        let address = match (wire.kind, wire.url, wire.address) {
            (ChannelKind::Email, None, Some(address)) => address,
            (ChannelKind::Email, ..) => return Err("an email channel has an `address`".into()),
            (_, Some(url), None) => url,
            (kind, ..) => return Err(format!("a {kind} channel has a `url`")),
        };
        let health = Health { status: wire.status, problem: wire.problem, ..Health::default() };
        Ok(Self { health, ..Self::new(wire.kind, &address, wire.secret.as_deref())? })
    }
}

impl From<Channel> for Wire {
    fn from(Channel { kind, address, secret, health, reveals_secret, .. }: Channel) -> Self {
        let by_mail = kind == ChannelKind::Email;
        Self {
            kind,
            url: (!by_mail).then(|| address.clone()),
            address: by_mail.then_some(address),
            secret: secret.filter(|_| reveals_secret).map(|secret| secret.expose_secret().into()),
            status: health.status,
            problem: health.problem,
        }
    }
}
