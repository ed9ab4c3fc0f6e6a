//! Discord's webhooks: one embed for each alert or summary.

use serde_json::{Value, json};

use super::fit::fit;
use super::http::{Answer, Http, exchange, pause};
use super::{Attempt, Outcome};
use crate::notify::message::Message;
use crate::notify::{Card, Channel};

const ALL_EMBEDS_CHARS: usize = 6000;
const TITLE_CHARS: usize = 256;
const DESCRIPTION_CHARS: usize = 4096;
const CONTENT_CHARS: usize = 2000;
const MAX_URL_BYTES: usize = 2048;

pub(super) async fn send(http: &Http, channel: &Channel, message: &Message) -> Attempt {
    let share = ALL_EMBEDS_CHARS / message.cards.len().max(1);
    let content = format!("{} {}", message.subject, message.footnote().unwrap_or_default());
    let payload = json!({
        "content": text(content.trim_end(), CONTENT_CHARS),
        "embeds": Vec::from_iter(message.cards.iter().map(|card| embed(card, share))),
        "allowed_mentions": {"parse": []},
    });
    // Without `wait`, Discord answers 204 even for a message that it then drops.
    let request = http.post(channel, &channel.address)?.query(&[("wait", "true")]).json(&payload);
    let answer = exchange(request).await?;
    Ok(match (answer.outcome(&[401, 403, 404], &[400, 413]), asked_pause(&answer)) {
        (Outcome::Sent { .. }, Some(pause)) => Outcome::Sent { pause },
        (_, Some(pause)) if answer.status == 429 => Outcome::Throttled { pause },
        (outcome, _) => outcome,
    })
}

fn embed(card: &Card, share: usize) -> Value {
    let title = text(&card.title, TITLE_CHARS);
    let room = share - title.encode_utf16().count() - card.reason.len();
    json!({
        "title": title,
        "url": card.url().filter(|url| url.len() <= MAX_URL_BYTES),
        "description": text(&card.text(), room.min(DESCRIPTION_CHARS)),
        "footer": {"text": card.reason},
    })
}

fn asked_pause(answer: &Answer) -> Option<std::time::Duration> {
    let stated = serde_json::from_slice::<Value>(&answer.body).ok();
    let until_refill = || {
        answer.header("x-ratelimit-remaining").filter(|left| *left == "0")?;
        answer.header("x-ratelimit-reset-after")?.parse().ok()
    };
    pause(stated.and_then(|body| body["retry_after"].as_f64()).or_else(until_refill)?)
}

/// A backslash makes any punctuation literal, which disarms markup, mentions and links alike.
fn text(content: &str, limit: usize) -> String {
    fit(content, limit, char::len_utf16, |character, out| {
        if r"\*_~`|<>[]()#-:@".contains(character) {
            out.push('\\');
        }
        out.push(character);
    })
}
