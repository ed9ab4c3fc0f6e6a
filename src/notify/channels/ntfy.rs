//! Push through an ntfy server. The JSON form keeps forum text out of headers.

use std::time::Duration;

use secrecy::ExposeSecret;
use serde_json::json;
use url::Url;

use super::address::web_url;
use super::fit::{fit, verbatim};
use super::http::{Http, exchange};
use super::{Attempt, Outcome};
use crate::notify::Channel;
use crate::notify::message::Message;

/// ntfy takes 4,096 bytes of message, and twice that of JSON, in which a quote takes two.
const MESSAGE_BYTES: usize = 3300;
const TITLE_BYTES: usize = 250;
const MAX_URL_BYTES: usize = 700;

/// A server allows a burst, and then one message in this time. Its 429 does not say so.
const REFILL: Duration = Duration::from_secs(5);

/// The server's root and the ntfy topic.
pub fn split(url: &Url) -> Result<(Url, String), &'static str> {
    let topic = url.path().rsplit('/').next().unwrap_or_default();
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    let valid = (1..=64).contains(&topic.len()) && topic.bytes().all(legal);
    let root = url.join(".").ok().filter(|_| valid);
    let root = root.ok_or("an ntfy URL ends in its topic, as in https://ntfy.example/my-alerts")?;
    Ok((root, topic.to_owned()))
}

pub(super) async fn send(http: &Http, channel: &Channel, message: &Message) -> Attempt {
    let parts = web_url(&channel.address).and_then(|url| split(&url).ok());
    let (root, topic) = parts.ok_or_else(|| Outcome::Dead("the URL is not valid".to_owned()))?;
    let bytes = |text: &str, limit| fit(text, limit, char::len_utf8, verbatim);
    let share = MESSAGE_BYTES / message.cards.len().max(1);
    let paragraphs = message.cards.iter().map(|card| match message.cards.len() {
        1 => bytes(&card.text(), share),
        _ => bytes(&format!("{}\n{}", card.title, card.text()), share),
    });
    let link = message.cards.first().and_then(|card| card.url());
    let payload = json!({
        "topic": topic,
        "title": bytes(&message.subject, TITLE_BYTES),
        "message": Vec::from_iter(paragraphs.chain(message.footnote())).join("\n\n"),
        "click": link.filter(|url| url.len() <= MAX_URL_BYTES).unwrap_or_default(),
    });
    let mut request = http.post(channel, root.as_str())?.json(&payload);
    if let Some(token) = &channel.secret {
        request = request.bearer_auth(token.expose_secret());
    }
    let answer = exchange(request).await?;
    Ok(match answer.outcome(&[401, 403], &[400, 413]) {
        Outcome::Failed { .. } if answer.status == 429 => Outcome::Throttled { pause: REFILL },
        outcome => outcome,
    })
}
