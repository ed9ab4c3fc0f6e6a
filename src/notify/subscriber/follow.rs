//! One thing that a subscriber follows or mutes.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::record::ThreadInfo;

const MAX_NAME_BYTES: usize = 1200;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Wire", into = "Wire")]
pub struct Follow {
    pub target: Target,
    pub rule: Rule,
    /// The operator made it, so it needs no other permission.
    pub granted: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    Everything,
    Topic(String),
    Tag(String),
    Thread(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rule {
    pub mute: bool,
    pub alerts: bool,
    pub summaries: bool,
    pub min_score: Option<f32>,
    pub pace: Pace,
    /// The least time between two summaries of one thread.
    pub summary_hours: u16,
}

/// In order of urgency.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Pace {
    Instant,
    Hourly,
    Daily,
}

impl Rule {
    pub const DEFAULT: Self = Self {
        mute: false,
        alerts: true,
        summaries: false,
        min_score: None,
        pace: Pace::Instant,
        summary_hours: 24,
    };
}

impl Follow {
    pub fn new(target: Target, rule: Rule) -> Result<Self, &'static str> {
        let name = target.name();
        if name.is_some_and(|name| name.trim().is_empty() || name.len() > MAX_NAME_BYTES) {
            Err("a topic, tag or thread id must be neither empty nor over 1200 bytes")
        } else if rule.min_score.is_some_and(|score| !(0.0..=1.0).contains(&score)) {
            Err("`min_score` must be from 0 to 1")
        } else if !(rule.alerts || rule.summaries || rule.mute) {
            Err("a follow needs `alerts`, `summaries` or `mute`")
        } else {
            Ok(Self { target, rule, granted: false })
        }
    }
}

impl Target {
    /// All that someone could follow to hear of a thread.
    pub fn covering(thread: &ThreadInfo) -> impl Iterator<Item = Self> {
        [Self::Everything, Self::Thread(thread.thread_id.to_string())]
            .into_iter()
            .chain(thread.topic.clone().map(Self::Topic))
            .chain(thread.tags.iter().cloned().map(Self::Tag))
    }

    /// Equal for equal targets. Topics and tags ignore case.
    pub fn key(&self) -> String {
        match self {
            Self::Everything => "everything".to_owned(),
            Self::Topic(topic) => format!("topic:{}", topic.to_lowercase()),
            Self::Tag(tag) => format!("tag:{}", tag.to_lowercase()),
            Self::Thread(id) => format!("thread:{id}"),
        }
    }

    fn name(&self) -> Option<&str> {
        match self {
            Self::Everything => None,
            Self::Topic(name) | Self::Tag(name) | Self::Thread(name) => Some(name),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everything => write!(out, "everything"),
            Self::Topic(topic) => write!(out, "topic {topic}"),
            Self::Tag(tag) => write!(out, "tag {tag}"),
            Self::Thread(id) => write!(out, "thread {id}"),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mute {
            return write!(out, "muted");
        }
        let alerts = self.alerts.then(|| match self.min_score {
            Some(score) => format!("alerts that score {score} or more"),
            None => "alerts".to_owned(),
        });
        let summaries = self.summaries.then(|| match self.summary_hours {
            0 => "every summary".to_owned(),
            hours => format!("a summary at most every {hours} h"),
        });
        let pace = match self.pace {
            Pace::Instant => "at once",
            Pace::Hourly => "in an hourly digest",
            Pace::Daily => "in a daily digest",
        };
        write!(out, "{}, {pace}", Vec::from_iter(alerts.into_iter().chain(summaries)).join(" and "))
    }
}

/// What is at its default is left out.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wire {
    #[serde(skip_serializing_if = "Option::is_none")]
    everything: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    topic: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thread_id: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mute: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alerts: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summaries: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    min_score: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pace: Option<Pace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary_hours: Option<u16>,
}

impl TryFrom<Wire> for Follow {
    type Error = &'static str;

    fn try_from(wire: Wire) -> Result<Self, Self::Error> {
        let name = |value| match value {
            Value::String(name) => Ok(name),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err("a topic, tag or thread id is a string or a number"),
        };
        let target = match (wire.everything == Some(true), wire.topic, wire.tag, wire.thread_id) {
            (true, None, None, None) => Target::Everything,
            (false, Some(topic), None, None) => Target::Topic(name(topic)?),
            (false, None, Some(tag), None) => Target::Tag(name(tag)?),
            (false, None, None, Some(id)) => Target::Thread(name(id)?),
            _ => return Err("a follow has one of `topic`, `tag`, `thread_id` and `everything`"),
        };
        let usual = Rule::DEFAULT;
        let rule = Rule {
            mute: wire.mute.unwrap_or(usual.mute),
            alerts: wire.alerts.unwrap_or(usual.alerts),
            summaries: wire.summaries.unwrap_or(usual.summaries),
            min_score: wire.min_score,
            pace: wire.pace.unwrap_or(usual.pace),
            summary_hours: wire.summary_hours.unwrap_or(usual.summary_hours),
        };
        Self::new(target, rule)
    }
}

impl From<Follow> for Wire {
    fn from(Follow { target, rule, .. }: Follow) -> Self {
        fn unless<T: PartialEq>(value: T, usual: T) -> Option<T> {
            (value != usual).then_some(value)
        }
        let usual = Rule::DEFAULT;
        let mut wire = Self {
            mute: unless(rule.mute, usual.mute),
            alerts: unless(rule.alerts, usual.alerts),
            summaries: unless(rule.summaries, usual.summaries),
            min_score: rule.min_score,
            pace: unless(rule.pace, usual.pace),
            summary_hours: unless(rule.summary_hours, usual.summary_hours),
            ..Self::default()
        };
        match target {
            Target::Everything => wire.everything = Some(true),
            Target::Topic(topic) => wire.topic = Some(topic.into()),
            Target::Tag(tag) => wire.tag = Some(tag.into()),
            Target::Thread(id) => wire.thread_id = Some(id.into()),
        }
        wire
    }
}
