//! What threadsift writes. `docs/records.md` describes the JSON.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::event::Id;
use crate::helpfulness::Context;

const SCHEMA: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(tag = "type", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Record {
    #[serde(skip_deserializing)]
    Score(Score),
    Alert(Alert),
    AlertUpdated(Alert),
    Retraction(Retraction),
    Summary(Summary),
    SummaryRemoved {
        thread_id: Id,
    },
    #[serde(skip_deserializing)]
    DeadLetter(DeadLetter),
}

/// A kind of output. Each but `Scores` has its own Kafka topic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Stream {
    Scores,
    Alerts,
    Summaries,
    DeadLetters,
}

#[derive(Debug, Clone, Serialize)]
pub struct Score {
    pub post_id: Id,
    pub thread_id: Id,
    pub score: f32,
    pub helpful: bool,
    /// What the model was given, for the commands that train and measure it.
    #[serde(skip)]
    pub context: Context,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub id: String,
    pub post_id: Id,
    #[serde(flatten)]
    pub thread: ThreadInfo,
    pub author: Option<String>,
    pub url: Option<String>,
    pub created_at: Option<Timestamp>,
    pub excerpt: String,
    pub score: f32,
    pub relevance: f32,
    pub novelty: f32,
    pub model: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadInfo {
    pub thread_id: Id,
    pub topic: Option<String>,
    pub tags: Vec<String>,
    pub title: Option<String>,
    pub thread_author: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retraction {
    pub alert_id: String,
    pub post_id: Id,
    pub thread_id: Id,
    pub reason: Withdrawal,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withdrawal {
    Deleted,
    Private,
    ThreadDeleted,
    ThreadPrivate,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    #[serde(flatten)]
    pub thread: ThreadInfo,
    pub last_post_at: Option<Timestamp>,
    pub version: u64,
    pub posts: u32,
    pub sentences: Vec<Sentence>,
    pub model: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sentence {
    pub post_id: Id,
    pub author: Option<String>,
    pub url: Option<String>,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct DeadLetter {
    pub reason: String,
    #[serde(flatten)]
    pub origin: Origin,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Origin {
    Kafka { partition: i32, offset: i64 },
    File { file: String, line: u64 },
}

impl Record {
    /// Its `type` in JSON.
    pub fn kind(&self) -> &'static str {
        self.into()
    }

    pub fn stream(&self) -> Stream {
        match self {
            Self::Score(_) => Stream::Scores,
            Self::Alert(_) | Self::AlertUpdated(_) | Self::Retraction(_) => Stream::Alerts,
            Self::Summary(_) | Self::SummaryRemoved { .. } => Stream::Summaries,
            Self::DeadLetter(_) => Stream::DeadLetters,
        }
    }

    pub fn thread_id(&self) -> Option<&Id> {
        match self {
            Self::Score(Score { thread_id, .. })
            | Self::Retraction(Retraction { thread_id, .. })
            | Self::SummaryRemoved { thread_id } => Some(thread_id),
            Self::Alert(Alert { thread, .. })
            | Self::AlertUpdated(Alert { thread, .. })
            | Self::Summary(Summary { thread, .. }) => Some(&thread.thread_id),
            Self::DeadLetter(_) => None,
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        #[derive(Serialize)]
        struct Versioned<'a> {
            #[serde(flatten)]
            record: &'a Record,
            schema: u32,
        }
        serde_json::to_vec(&Versioned { record: self, schema: SCHEMA })
            .expect("a record has only string keys")
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Kafka { partition, offset } => {
                write!(f, "partition {partition}, offset {offset}")
            }
            Self::File { file, line } => write!(f, "{file}, line {line}"),
        }
    }
}
