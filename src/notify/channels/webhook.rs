//! One record for each request, signed as the Standard Webhooks specification says.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use reqwest::header::CONTENT_TYPE;
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

use super::http::{Http, exchange};
use super::{Attempt, Envelope, Outcome};
use crate::notify::outbox::Content;
use crate::notify::tokens::random_bytes;

const PREFIX: &str = "whsec_";
const TEST_RECORD: &[u8] = br#"{"type":"test","schema":1}"#;

pub fn new_secret() -> SecretString {
    format!("{PREFIX}{}", BASE64_STANDARD.encode(random_bytes())).into()
}

pub fn key(secret: &str) -> Result<Vec<u8>, &'static str> {
    let encoded = secret.strip_prefix(PREFIX).map(|encoded| encoded.trim_end_matches('='));
    let key = encoded.and_then(|encoded| BASE64_STANDARD_NO_PAD.decode(encoded).ok());
    key.filter(|key| (1..=256).contains(&key.len()))
        .ok_or("a webhook's secret is whsec_ followed by base64; leave it out to have one made")
}

pub(super) async fn send(http: &Http, envelope: Envelope<'_>, content: &Content) -> Attempt {
    let Envelope { id, channel, .. } = envelope;
    let body = match content {
        Content::Record(record) => record.to_json(),
        Content::Message(_) => TEST_RECORD.to_vec(),
    };
    let secret = channel.secret.as_ref().map_or("", ExposeSecret::expose_secret);
    let key = key(secret).map_err(|problem| Outcome::Dead(problem.to_owned()))?;
    let timestamp = Timestamp::now().as_second();
    let mac = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
    let signature = mac.chain_update(format!("{id}.{timestamp}.")).chain_update(&body).finalize();
    let request = (http.post(channel, &channel.address)?)
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .header(
            "webhook-signature",
            format!("v1,{}", BASE64_STANDARD.encode(signature.into_bytes())),
        )
        .body(body);
    Ok(exchange(request).await?.outcome(&[410], &[]))
}
