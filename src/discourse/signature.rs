//! Discourse's one kind of signature: an HMAC-SHA256, in hexadecimal.

use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

pub(super) fn sign(message: &[u8], secret: &SecretString) -> String {
    hex::encode(mac(message, secret).finalize().into_bytes())
}

pub(super) fn is_valid(signature: &str, message: &[u8], secret: &SecretString) -> bool {
    hex::decode(signature).is_ok_and(|bytes| mac(message, secret).verify_slice(&bytes).is_ok())
}

fn mac(message: &[u8], secret: &SecretString) -> Hmac<Sha256> {
    let mac = Hmac::new_from_slice(secret.expose_secret().as_bytes());
    mac.expect("HMAC takes a key of any length").chain_update(message)
}
