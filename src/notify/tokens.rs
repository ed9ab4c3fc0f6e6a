//! Signed tokens. Each is good for one purpose, and dies when its subject's salt changes.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use sha2::Sha256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    /// A subscriber's link, session and API token.
    Personal,
    /// Reads a subscriber's topics, and nothing else.
    Feed,
    Operator,
    OperatorFeed,
    Confirm,
    Unsubscribe,
    Form,
}

#[derive(Clone)]
pub struct Signer(Hmac<Sha256>);

/// What a token claims. It proves nothing until [`Signer::accepts`] it.
pub struct Token {
    pub purpose: Purpose,
    pub subject: String,
    /// Unix seconds; zero for never.
    expires: i64,
    signature: Vec<u8>,
}

impl Signer {
    pub fn new(key: &str) -> Self {
        Self(Hmac::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length"))
    }

    pub fn sign(
        &self,
        purpose: Purpose,
        subject: &str,
        salt: &str,
        expires: Option<Timestamp>,
    ) -> String {
        let claim = claim(purpose, subject, expires.map_or(0, Timestamp::as_second));
        format!("{claim}.{}", BASE64.encode(self.mac(&claim, salt).finalize().into_bytes()))
    }

    pub fn accepts(&self, token: &Token, salt: &str, now: Timestamp) -> bool {
        let mac = self.mac(&claim(token.purpose, &token.subject, token.expires), salt);
        mac.verify_slice(&token.signature).is_ok()
            && (token.expires == 0 || now.as_second() < token.expires)
    }

    fn mac(&self, claim: &str, salt: &str) -> Hmac<Sha256> {
        self.0.clone().chain_update(claim).chain_update(".").chain_update(salt)
    }
}

impl Token {
    pub fn parse(text: &str) -> Option<Self> {
        let [purpose, subject, expires, signature] = text.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            purpose: purpose.parse().ok()?,
            subject: String::from_utf8(BASE64.decode(subject).ok()?).ok()?,
            expires: expires.parse().ok()?,
            signature: BASE64.decode(signature).ok()?,
        })
    }
}

fn claim(purpose: Purpose, subject: &str, expires: i64) -> String {
    format!("{purpose}.{}.{expires}", BASE64.encode(subject))
}

pub(super) fn random_bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system supplies random bytes");
    bytes
}

/// 256 random bits, in characters that suit a URL or a header.
pub fn random_secret() -> String {
    BASE64.encode(random_bytes())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_token_holds_only_unchanged_and_for_its_key_salt_and_time() {
        let (signer, now) = (Signer::new("key"), Timestamp::now());
        let end = now + Duration::from_hours(1);
        let text = signer.sign(Purpose::Feed, "a.b", "salt", Some(end));
        let token = Token::parse(&text).unwrap();
        assert_eq!((token.purpose, token.subject.as_str()), (Purpose::Feed, "a.b"));
        assert!(signer.accepts(&token, "salt", now));
        assert!(!signer.accepts(&token, "salt", end));
        assert!(!signer.accepts(&token, "pepper", now));
        assert!(!Signer::new("other").accepts(&token, "salt", now));

        let (subject, expiry) = (BASE64.encode("a.b"), end.as_second().to_string());
        for (part, other) in [("feed", "personal"), (&subject, "Yg"), (&expiry, "0")] {
            let forged = Token::parse(&text.replacen(part, other, 1)).unwrap();
            assert!(!signer.accepts(&forged, "salt", now), "{other}");
        }
    }
}
