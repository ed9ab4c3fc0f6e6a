//! The arguments of `threadsift subscribers`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::civil::Time;
use url::Url;

use crate::notify::{ChannelKind, Pace, QuietHours, Rule, Subscriber, Target, Topics};

#[derive(clap::Args)]
pub struct Args {
    /// The daemon's address. Default: that of `http.listen`
    #[arg(long, global = true)]
    pub(super) url: Option<Url>,
    #[command(subcommand)]
    pub(super) command: Command,
}

/// An id is the forum's `author` value. A change to an unknown one registers it.
#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print every subscriber's id
    List,
    /// Print a subscriber as JSON
    Show { id: String },
    /// Replace a subscriber with the JSON in a file; `-` is standard input
    Put { id: String, file: PathBuf },
    /// Delete a subscriber
    Remove { id: String },
    /// Follow a topic, a tag, a thread or everything
    Follow {
        id: String,
        #[command(flatten)]
        target: TargetArgs,
        #[command(flatten)]
        rule: RuleArgs,
    },
    /// Send nothing from a topic, a tag or a thread, whatever else is followed
    Mute {
        id: String,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Remove a follow or a mute
    Unfollow {
        id: String,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Add a channel, or turn a disabled one back on
    AddChannel {
        id: String,
        kind: ChannelKind,
        /// A URL or an e-mail address
        address: String,
        /// Holds an ntfy token, or a webhook's secret, which is otherwise made and printed once
        #[arg(long, value_name = "FILE")]
        secret_file: Option<PathBuf>,
    },
    /// Remove a channel
    RemoveChannel { id: String, address: String },
    /// Change preferences and allowed topics
    Set {
        id: String,
        #[command(flatten)]
        preferences: PreferenceArgs,
    },
    /// Print a personal link to the page
    Link { id: String },
    /// Void a subscriber's links, sessions and feed addresses
    Revoke { id: String },
    /// Send a test message on each of a subscriber's channels
    Test { id: String },
    /// Say why a post did or did not reach a subscriber
    Why {
        id: String,
        post_id: String,
        /// Needed only if threads share post ids
        #[arg(long, value_name = "ID")]
        thread: Option<String>,
    },
    /// Save a copy of the notifier's database
    Backup { file: PathBuf },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(super) struct TargetArgs {
    /// A subject area of the forum
    #[arg(long)]
    topic: Option<String>,
    /// Every thread with this tag
    #[arg(long)]
    tag: Option<String>,
    /// One thread
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// The whole forum
    #[arg(long)]
    everything: bool,
}

#[derive(clap::Args)]
pub(super) struct RuleArgs {
    /// Send summaries too
    #[arg(long)]
    summaries: bool,
    /// Send only summaries
    #[arg(long)]
    no_alerts: bool,
    /// Send only alerts with at least this score
    #[arg(long, value_name = "SCORE")]
    min_score: Option<f32>,
    /// At once, or as a digest
    #[arg(long, default_value_t = Rule::DEFAULT.pace)]
    pace: Pace,
    /// The least time between two summaries of a thread
    #[arg(long, value_name = "HOURS", default_value_t = Rule::DEFAULT.summary_hours)]
    summary_hours: u16,
}

#[derive(clap::Args)]
pub(super) struct PreferenceArgs {
    /// Such as Europe/Lisbon
    #[arg(long, value_name = "NAME")]
    time_zone: Option<String>,
    /// Such as 22:00-07:00, or `none`
    #[arg(long, value_name = "FROM-TO")]
    quiet_hours: Option<String>,
    /// When the daily digest goes out
    #[arg(long, value_name = "HH:MM")]
    digest_at: Option<Time>,
    /// Messages an hour on each channel
    #[arg(long, value_name = "COUNT")]
    hourly_cap: Option<u32>,
    /// Whether they follow the threads that they open
    #[arg(long, value_name = "BOOL")]
    follow_own_threads: Option<bool>,
    /// What they may read and be sent: names with commas, `*` for all or `-` for none
    #[arg(long, value_name = "TOPICS")]
    allowed_topics: Option<Topics>,
}

impl From<TargetArgs> for Target {
    fn from(TargetArgs { topic, tag, thread, .. }: TargetArgs) -> Self {
        let named = topic.map(Self::Topic).or(tag.map(Self::Tag)).or(thread.map(Self::Thread));
        named.unwrap_or(Self::Everything)
    }
}

impl From<RuleArgs> for Rule {
    fn from(RuleArgs { summaries, no_alerts, min_score, pace, summary_hours }: RuleArgs) -> Self {
        let (alerts, summaries) = (!no_alerts, summaries || no_alerts);
        Self { mute: false, alerts, summaries, min_score, pace, summary_hours }
    }
}

impl PreferenceArgs {
    pub fn apply(self, Subscriber { preferences: old, .. }: &mut Subscriber) -> Result<()> {
        match self.quiet_hours.as_deref() {
            None => {}
            Some("none") => old.quiet_hours = None,
            Some(span) => {
                let read = |(from, to): (&str, &str)| {
                    Some(QuietHours { from: from.parse().ok()?, to: to.parse().ok()? })
                };
                let hours = span.split_once('-').and_then(read);
                old.quiet_hours = Some(hours.context("quiet hours are written as 22:00-07:00")?);
            }
        }
        old.time_zone = self.time_zone.unwrap_or(old.time_zone.clone());
        old.digest_at = self.digest_at.unwrap_or(old.digest_at);
        old.hourly_cap = self.hourly_cap.or(old.hourly_cap);
        old.follow_own_threads = self.follow_own_threads.unwrap_or(old.follow_own_threads);
        old.allowed_topics = self.allowed_topics.or(old.allowed_topics.take());
        Ok(())
    }
}
