//! The addresses that are given to people. Without `http.public_url` they are only paths.

use std::time::Duration;

use jiff::Timestamp;
use url::Url;

use super::store::subscribers::Account;
use super::{Channel, Purpose, Signer};

const CONFIRM_WITHIN: Duration = Duration::from_hours(72);

pub struct Links {
    pub signer: Signer,
    pub public_url: Option<Url>,
    pub lifetime: Duration,
}

impl Links {
    pub fn new(signer: Signer, public_url: Option<Url>, lifetime: Duration) -> Self {
        Self { signer, public_url, lifetime }
    }

    pub fn personal_token(&self, account: &Account) -> String {
        let expires = Timestamp::now() + self.lifetime;
        self.signer.sign(Purpose::Personal, &account.id, &account.link_salt, Some(expires))
    }

    /// Feed readers cannot sign in again, so this lasts until it is revoked.
    pub fn feed_token(&self, account: &Account) -> String {
        self.signer.sign(Purpose::Feed, &account.id, &account.link_salt, None)
    }

    /// Signs in whoever opens it.
    pub fn entrance(&self, token: &str) -> String {
        self.to(&format!("/enter/{token}"))
    }

    pub fn confirm(&self, channel: &Channel) -> String {
        let token =
            self.for_channel(Purpose::Confirm, channel, Some(Timestamp::now() + CONFIRM_WITHIN));
        self.to(&format!("/confirm/{token}"))
    }

    pub fn unsubscribe(&self, channel: &Channel) -> String {
        self.to(&format!("/unsubscribe/{}", self.for_channel(Purpose::Unsubscribe, channel, None)))
    }

    pub fn to(&self, path: &str) -> String {
        let origin = self.public_url.as_ref().map_or("", |url| url.as_str().trim_end_matches('/'));
        format!("{origin}{path}")
    }

    fn for_channel(
        &self,
        purpose: Purpose,
        channel: &Channel,
        expires: Option<Timestamp>,
    ) -> String {
        self.signer.sign(purpose, &channel.id.to_string(), &channel.address, expires)
    }
}
