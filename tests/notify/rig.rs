//! The real database and outbox, on a clock that the test moves, with sending left out.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;
use threadsift::notify::outbox::{self, Claim, Content};
use threadsift::notify::store::{Store, subscribers};
use threadsift::notify::{Editor, Outcome, Policy, Subscriber, explain, take_in};
use threadsift::settings::Settings;

use crate::support::standalone::with;

/// A Monday.
pub const START: &str = "2027-01-04T12:00:00Z";

const MAIL: [&str; 3] =
    ["mail.host=127.0.0.1", "mail.from=a@forum.example", "http.public_url=https://forum.example"];

pub struct Rig {
    pub now: Timestamp,
    /// How every attempt ends.
    pub outcome: Outcome,
    pub policy: Policy,
    pub store: Store,
    _directory: TempDir,
}

#[derive(Debug)]
pub struct Attempt {
    pub at: Timestamp,
    pub id: String,
    pub to: String,
    /// The text of each alert or summary, or else the record's type.
    pub texts: Vec<String>,
    pub omitted: usize,
}

impl Rig {
    pub fn new(settings: &[&str]) -> Self {
        Self::in_directory(TempDir::new().unwrap(), settings)
    }

    pub fn in_directory(directory: TempDir, settings: &[&str]) -> Self {
        let policy = Policy::new(&Settings::with(&[&MAIL, settings].concat()).unwrap());
        let store = Store::open(&directory.path().join("notifier.db")).unwrap();
        Self {
            now: START.parse().unwrap(),
            outcome: Outcome::SENT,
            policy,
            store,
            _directory: directory,
        }
    }

    /// With one e-mail channel, unless `subscriber` lists its own.
    pub fn put(&self, id: &str, subscriber: Value) {
        self.put_as(Editor::Operator, id, subscriber);
    }

    pub fn put_as(&self, editor: Editor, id: &str, subscriber: Value) {
        let usual =
            json!({"channels": [{"kind": "email", "address": format!("{id}@forum.example")}]});
        let new = serde_json::from_value(with(usual, subscriber)).unwrap();
        let edit = |db: &_| subscribers::edit(db, id, editor, &self.policy, |old| *old = new);
        self.store.blocking_write(edit).unwrap();
    }

    pub fn get(&self, id: &str) -> Subscriber {
        self.store.blocking_write(|db| subscribers::get(db, id)).unwrap().unwrap()
    }

    pub fn take(&self, record: Value) {
        let record = serde_json::from_value(record).unwrap();
        self.store.blocking_write(|db| take_in(db, record, &self.policy, self.now)).unwrap();
    }

    /// An alert whose id, post id and text are all `name`.
    pub fn alert(&self, name: &str, fields: Value) {
        let alert = json!({
            "type": "alert", "id": name, "post_id": name, "excerpt": name, "author": "replier",
            "created_at": self.now, "score": 0.5, "relevance": 0.5, "novelty": 0.5,
        });
        self.take(with(with(thread(), alert), fields));
    }

    pub fn summary(&self, text: &str, fields: Value) {
        let summary = json!({
            "type": "summary", "last_post_at": self.now, "version": 1, "posts": 3,
            "sentences": [{"post_id": "1", "author": "replier", "text": text}],
        });
        self.take(with(with(thread(), summary), fields));
    }

    pub fn retract(&self, name: &str) {
        let retraction =
            json!({"type": "retraction", "alert_id": name, "post_id": name, "reason": "deleted"});
        self.take(with(thread(), retraction));
    }

    pub fn why(&self, id: &str, post: &str) -> String {
        let explanation = self.store.blocking_write(|db| {
            explain(db, &subscribers::account(db, id)?.unwrap(), post, None, &self.policy)
        });
        explanation.unwrap().reasons.join("; ")
    }

    /// Lets time pass, and returns what was sent meanwhile.
    pub fn wait(&mut self, span: &str) -> Vec<Attempt> {
        let (end, mut attempts) = (self.now + humantime::parse_duration(span).unwrap(), Vec::new());
        let Self { now, outcome, policy, store, .. } = self;
        let dispatch = |db: &_| {
            while let Some(wake) = outbox::next_wake(db)?.filter(|wake| *wake <= end) {
                *now = wake.max(*now);
                for channel in outbox::take_due(db, *now)? {
                    if let Claim::Ready(parcel) =
                        outbox::claim(db, channel.id, policy, *now, |_| true)?
                    {
                        outbox::settle(db, &parcel, outcome, *now)?;
                        attempts.push(Attempt::of(*parcel, *now));
                    }
                    outbox::reschedule(db, channel.id)?;
                }
                // Sending takes a moment, so that no test relies on a clock that stands still.
                *now += Duration::from_millis(1);
            }
            Ok(())
        };
        store.blocking_write(dispatch).unwrap();
        self.now = end.max(self.now);
        attempts
    }

    /// As [`Self::wait`], with each message as "day hour:minute recipient: texts".
    pub fn story(&mut self, span: &str) -> Vec<String> {
        let line = |Attempt { at, to, texts, .. }| {
            format!("{} {to}: {}", at.strftime("%a %H:%M"), texts.join(" "))
        };
        self.wait(span).into_iter().map(line).collect()
    }
}

impl Attempt {
    fn of(parcel: outbox::Parcel, at: Timestamp) -> Self {
        let (texts, omitted) = match parcel.content {
            Content::Record(record) => (vec![record.kind().to_owned()], 0),
            Content::Message(message) => {
                let texts = message.cards.iter().map(|card| card.quotes[0].text.clone());
                (texts.collect(), message.omitted)
            }
        };
        Self { at, id: parcel.id, to: parcel.owner.id, texts, omitted }
    }
}

fn thread() -> Value {
    json!({"thread_id": "t", "topic": "travel", "tags": ["rail"], "thread_author": "asker", "model": "m"})
}
