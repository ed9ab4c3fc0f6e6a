//! The settings forms as browsers send them: all text, with unticked boxes left out.

use std::str::FromStr;

use serde::Deserialize;

use crate::notify::{Channel, ChannelKind, Follow, Pace, Preferences, QuietHours, Rule, Target};
use crate::web::Problem;

#[derive(Deserialize)]
pub(super) struct FollowForm {
    scope: Scope,
    #[serde(default)]
    name: String,
    wants: Wants,
    pace: Option<Pace>,
    #[serde(default)]
    min_score: String,
    #[serde(default)]
    summary_hours: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scope {
    Topic,
    Tag,
    Thread,
    Everything,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wants {
    Alerts,
    Summaries,
    Both,
    Mute,
}

#[derive(Deserialize)]
pub(super) struct ChannelForm {
    kind: ChannelKind,
    address: String,
    secret: String,
}

#[derive(Deserialize)]
pub(super) struct PreferencesForm {
    follow_own_threads: Option<String>,
    time_zone: String,
    quiet_from: String,
    quiet_to: String,
    digest_at: String,
    hourly_cap: String,
    #[serde(default)]
    allowed_topics: String,
}

impl FollowForm {
    pub fn read(self) -> Result<Follow, Problem> {
        let (name, usual) = (self.name.trim().to_owned(), Rule::DEFAULT);
        let target = match self.scope {
            Scope::Topic => Target::Topic(name),
            Scope::Tag => Target::Tag(name),
            Scope::Thread => Target::Thread(name),
            Scope::Everything => Target::Everything,
        };
        let hours = optional(&self.summary_hours, "the hours between summaries")?;
        let rule = Rule {
            mute: self.wants == Wants::Mute,
            alerts: self.wants != Wants::Summaries,
            summaries: matches!(self.wants, Wants::Summaries | Wants::Both),
            min_score: optional(&self.min_score, "the lowest score")?,
            pace: self.pace.unwrap_or(usual.pace),
            summary_hours: hours.unwrap_or(usual.summary_hours),
        };
        Follow::new(target, rule).map_err(Problem::invalid)
    }
}

impl ChannelForm {
    pub fn read(self) -> Result<Channel, Problem> {
        Channel::new(self.kind, &self.address, filled(&self.secret)).map_err(Problem::invalid)
    }
}

impl PreferencesForm {
    pub fn read(self) -> Result<Preferences, Problem> {
        let usual = Preferences::default();
        let time = |text| optional(text, "a time of day");
        let quiet_hours = match (time(&self.quiet_from)?, time(&self.quiet_to)?) {
            (Some(from), Some(to)) => Some(QuietHours { from, to }),
            (None, None) => None,
            _ => return Err(Problem::invalid("quiet hours need both a start and an end")),
        };
        Ok(Preferences {
            follow_own_threads: self.follow_own_threads.is_some(),
            time_zone: filled(&self.time_zone).unwrap_or(&usual.time_zone).to_owned(),
            quiet_hours,
            digest_at: time(&self.digest_at)?.unwrap_or(usual.digest_at),
            hourly_cap: optional(&self.hourly_cap, "the hourly cap")?,
            allowed_topics: optional(&self.allowed_topics, "the list of topics")?,
            ..usual
        })
    }
}

pub(super) fn filled(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

fn optional<T: FromStr>(text: &str, what: &str) -> Result<Option<T>, Problem> {
    let parsed = filled(text).map(str::parse).transpose();
    parsed.map_err(|_| Problem::invalid(format!("cannot read {text:?} as {what}")))
}
