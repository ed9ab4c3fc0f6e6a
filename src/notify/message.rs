//! What a person is told, in plain text. Each channel escapes it in its own way.

use super::channels::address::web_url;
use super::{ChannelKind, PostRef};
use crate::record::{Alert, Record, Summary, ThreadInfo};
use crate::text::one_line;

const MAX_LABEL_CHARS: usize = 300;

#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    pub subject: String,
    pub cards: Vec<Card>,
    /// How many more a digest covers than it has room for.
    pub omitted: usize,
}

/// One alert or summary.
#[derive(Debug, Clone, PartialEq)]
pub struct Card {
    pub title: String,
    pub quotes: Vec<Quote>,
    /// Why it is shown. Never forum text.
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Quote {
    pub author: Option<String>,
    pub text: String,
    /// Always `http` or `https`, and percent-encoded.
    pub url: Option<String>,
}

impl Message {
    /// A message about these alerts and summaries, and the posts that it quotes.
    pub(super) fn compose(mut records: Vec<Record>, kind: ChannelKind) -> (Self, Vec<PostRef>) {
        let total = records.len();
        let subject = match &records[..] {
            [Record::Alert(alert)] => format!("Helpful reply: {}", title(&alert.thread)),
            [Record::Summary(summary)] => format!("Summary: {}", title(&summary.thread)),
            _ => digest_subject(&records),
        };
        // The best replies come first, since not all may fit.
        let score = |record: &Record| if let Record::Alert(a) = record { a.score } else { -1.0 };
        records.sort_by(|a, b| score(b).total_cmp(&score(a)));
        records.truncate(match kind {
            ChannelKind::Email | ChannelKind::Webhook => 100,
            ChannelKind::Slack => 15,
            ChannelKind::Discord | ChannelKind::Ntfy => 8,
        });
        let cards = records.iter().filter_map(|record| match record {
            Record::Alert(alert) => Some(alert.into()),
            Record::Summary(summary) => Some(summary.into()),
            _ => None,
        });
        let message = Self { subject, cards: cards.collect(), omitted: total - records.len() };
        (message, PostRef::quoted_in(&records))
    }

    pub(super) fn test() -> Self {
        let text = "This channel works. Helpful replies will arrive here.";
        Self::notice("Test message from threadsift", text, None)
    }

    pub(super) fn confirmation(link: String) -> Self {
        let text = "Someone asked for a forum's helpful replies to be sent to this address. If that \
                    was you, confirm it with the link. If not, do nothing, and none will be sent.";
        Self::notice("Confirm your address", text, Some(link))
    }

    fn notice(subject: &str, text: &str, url: Option<String>) -> Self {
        let quotes = vec![Quote { author: None, text: text.to_owned(), url }];
        let card = Card { title: subject.to_owned(), quotes, reason: "Sent on request".to_owned() };
        Self { subject: subject.to_owned(), cards: vec![card], omitted: 0 }
    }

    pub fn footnote(&self) -> Option<String> {
        (self.omitted > 0).then(|| format!("And {} more.", self.omitted))
    }
}

impl Card {
    pub fn url(&self) -> Option<&str> {
        self.quotes.iter().find_map(|quote| quote.url.as_deref())
    }

    /// One line for each quote.
    pub fn text(&self) -> String {
        let lines = self.quotes.iter().map(|Quote { author, text, .. }| match author {
            Some(author) => format!("{author}: {text}"),
            None => text.clone(),
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

impl From<&Alert> for Card {
    fn from(alert: &Alert) -> Self {
        let Alert { score, relevance, novelty, .. } = alert;
        Self {
            title: title(&alert.thread),
            quotes: vec![quote(alert.author.as_deref(), &alert.excerpt, alert.url.as_deref())],
            reason: format!(
                "Score {score:.2}, with relevance {relevance:.2} and novelty {novelty:.2}"
            ),
        }
    }
}

impl From<&Summary> for Card {
    fn from(summary: &Summary) -> Self {
        let quotes = summary.sentences.chunk_by(|a, b| a.post_id == b.post_id).map(|post| {
            let sentences: Vec<_> = post.iter().map(|sentence| sentence.text.as_str()).collect();
            quote(post[0].author.as_deref(), &sentences.join(" "), post[0].url.as_deref())
        });
        let reason = format!("Summary of {} posts", summary.posts);
        Self { title: title(&summary.thread), quotes: quotes.collect(), reason }
    }
}

fn quote(author: Option<&str>, text: &str, url: Option<&str>) -> Quote {
    Quote {
        author: author.map(|author| one_line(author, MAX_LABEL_CHARS)),
        text: one_line(text, usize::MAX),
        url: url.and_then(web_url).map(String::from),
    }
}

fn title(thread: &ThreadInfo) -> String {
    let title = thread.title.as_deref().map(|title| one_line(title, MAX_LABEL_CHARS));
    let untitled = || one_line(&format!("Thread {}", thread.thread_id), MAX_LABEL_CHARS);
    title.filter(|title| !title.trim().is_empty()).unwrap_or_else(untitled)
}

fn digest_subject(records: &[Record]) -> String {
    let alerts = records.iter().filter(|record| matches!(record, Record::Alert(_))).count();
    let counted = |count, one, many| match count {
        0 => None,
        1 => Some(format!("1 {one}")),
        _ => Some(format!("{count} {many}")),
    };
    let replies = counted(alerts, "helpful reply", "helpful replies");
    let summaries = counted(records.len() - alerts, "summary", "summaries");
    Vec::from_iter(replies.into_iter().chain(summaries)).join(" and ")
}
