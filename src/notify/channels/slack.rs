//! Slack's incoming webhooks. Forum text goes only into `plain_text`, which Slack does not parse.

use std::time::Duration;

use serde_json::{Value, json};

use super::fit::fit;
use super::http::{Http, exchange};
use super::{Attempt, Outcome};
use crate::notify::message::Message;
use crate::notify::{Card, Channel};

const BETWEEN_MESSAGES: Duration = Duration::from_secs(1);
const HEADER_CHARS: usize = 150;
const SECTION_CHARS: usize = 3000;
/// Fits its block even if every character needs escaping.
const MAX_LINK_BYTES: usize = 500;

pub(super) async fn send(http: &Http, channel: &Channel, message: &Message) -> Attempt {
    let mut blocks: Vec<_> = message.cards.iter().flat_map(blocks).collect();
    blocks.extend(message.footnote().map(|note| context(&note)));
    let payload = json!({
        "text": text(&message.subject, SECTION_CHARS),
        "mrkdwn": false,
        "parse": "none",
        "unfurl_links": false,
        "unfurl_media": false,
        "blocks": blocks,
    });
    let answer = exchange(http.post(channel, &channel.address)?.json(&payload)).await?;
    Ok(match answer.outcome(&[403, 404, 410], &[400]) {
        Outcome::Sent { .. } => Outcome::Sent { pause: BETWEEN_MESSAGES },
        other => other,
    })
}

fn blocks(card: &Card) -> [Value; 3] {
    let plain = |content: &str, limit| {
        // Slack refuses an empty text.
        let content = if content.trim().is_empty() { "…" } else { content };
        json!({"type": "plain_text", "text": text(content, limit), "emoji": false})
    };
    let link = card.url().filter(|url| url.len() <= MAX_LINK_BYTES).map(|url| {
        let target = text(&url.replace('|', "%7C"), usize::MAX);
        format!(" · <{target}|Read on the forum>")
    });
    [
        json!({"type": "header", "text": plain(&card.title, HEADER_CHARS)}),
        json!({"type": "section", "text": plain(&card.text(), SECTION_CHARS)}),
        context(&format!("{}{}", card.reason, link.unwrap_or_default())),
    ]
}

fn context(markup: &str) -> Value {
    json!({"type": "context", "elements": [{"type": "mrkdwn", "text": markup, "verbatim": true}]})
}

fn text(content: &str, limit: usize) -> String {
    fit(content, limit, char::len_utf16, |character, out| match character {
        '&' => out.push_str("&amp;"),
        '<' => out.push_str("&lt;"),
        '>' => out.push_str("&gt;"),
        other => out.push(other),
    })
}
