//! An event that was handed to us rather than read from the log.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::value::RawValue;

use crate::event::{Action, Arrival, Event, Rejection};

/// All that is needed to withdraw a post or a thread.
const NOT_TEXT: [&str; 7] =
    ["type", "post_id", "thread_id", "parent_id", "original", "visibility", "updated_at"];

/// A valid event, ready for either log. Neither form of it holds private text.
#[derive(Debug)]
pub struct Submission {
    pub(super) event: Event,
    pub(super) json: Vec<u8>,
}

impl Submission {
    pub fn parse(json: &[u8]) -> Result<Self, Rejection> {
        let now = Timestamp::now();
        let event = Event::parse(json, Arrival { now, recorded_at: Some(now) })?;
        let titled = matches!(&event.action, Action::Write(_, post) if post.titled);
        // Forums often send a deleted post's text along.
        let json = if event.action.withdraws() {
            without_text(json, titled).map_err(|error| Rejection::NotJson(error.to_string()))?
        } else {
            json.to_vec()
        };
        Ok(Self { event, json })
    }
}

fn without_text(json: &[u8], titled: bool) -> serde_json::Result<Vec<u8>> {
    let object = &json[json.iter().position(|&byte| byte == b'{').unwrap_or(0)..];
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_slice(object)?;
    fields.retain(|name, _| NOT_TEXT.contains(&name.as_str()));
    if titled {
        // That there was a title helps to tell an opening post.
        fields.insert("title".to_owned(), serde_json::from_str(r#""private""#)?);
    }
    serde_json::to_vec(&fields)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_post_is_passed_on_without_its_text_and_means_the_same() {
        let json = br#"{"post_id":1,"thread_id":7,"title":"SECRET","body":"SECRET","x":"SECRET","visibility":"staff"}"#;
        let first = Submission::parse(json).unwrap();
        assert!(!String::from_utf8_lossy(&first.json).contains("SECRET"));
        assert_eq!(Submission::parse(&first.json).unwrap().event, first.event);
    }
}
