//! `threadsift subscribers`: a client of the running daemon's API.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::civil::Time;
use reqwest::Method;
use serde_json::Value;
use url::Url;

use crate::notify::{
    Channel, ChannelKind, Explanation, Follow, Pace, QuietHours, Rule, Subscriber, Target, Topics,
    Trial,
};
use crate::settings::Settings;
use crate::web::Client;

#[derive(clap::Args)]
pub struct Args {
    /// The daemon's address. Default: that of `http.listen`
    #[arg(long, global = true)]
    url: Option<Url>,
    #[command(subcommand)]
    command: Command,
}

/// An id is the forum's `author` value. A change to an unknown one registers it.
#[derive(clap::Subcommand)]
enum Command {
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
struct TargetArgs {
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
struct RuleArgs {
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
struct PreferenceArgs {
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

pub fn run(Args { url, command }: Args, settings: &Settings) -> Result<()> {
    let daemon = Daemon(Client::new(settings, url)?);
    let call = |method, path: &[&str]| daemon.0.send(daemon.0.request(method, path));
    match command {
        Command::List => daemon.list(),
        Command::Show { id } => print_json(&call(Method::GET, &["subscribers", &id])?.json()?),
        Command::Put { id, file } => daemon.put(&id, read(&file)?),
        Command::Remove { id } => call(Method::DELETE, &["subscribers", &id]).map(drop),
        Command::Follow { id, target, rule } => daemon.follow(&id, target, rule.into()),
        Command::Mute { id, target } => {
            daemon.follow(&id, target, Rule { mute: true, ..Rule::DEFAULT })
        }
        Command::Unfollow { id, target } => daemon.edit(&id, |subscriber| {
            let (target, before) = (Target::from(target), subscriber.follows.len());
            subscriber.unfollow(&target.key());
            ensure!(subscriber.follows.len() < before, "{id} neither follows nor mutes {target}");
            Ok(())
        }),
        Command::AddChannel { id, kind, address, secret_file } => daemon.edit(&id, |subscriber| {
            let secret = secret_file.as_deref().map(read).transpose()?;
            let channel = Channel::new(kind, &address, secret.as_deref().map(str::trim));
            subscriber.add_channel(Channel {
                reveals_secret: true,
                ..channel.map_err(|why| anyhow!(why))?
            });
            Ok(())
        }),
        Command::RemoveChannel { id, address } => daemon.edit(&id, |subscriber| {
            let removed = subscriber.channels.extract_if(.., |old| old.address == address).count();
            ensure!(removed > 0, "{id} has no channel with that address");
            Ok(())
        }),
        Command::Set { id, preferences } => {
            daemon.edit(&id, |subscriber| preferences.apply(subscriber))
        }
        Command::Link { id } => {
            let link: Value = call(Method::POST, &["subscribers", &id, "link"])?.json()?;
            print(daemon.0.resolve(link["url"].as_str().context("the daemon gave no link")?)?)
        }
        Command::Revoke { id } => call(Method::DELETE, &["subscribers", &id, "link"]).map(drop),
        Command::Test { id } => {
            report(&call(Method::POST, &["subscribers", &id, "test"])?.json::<Vec<_>>()?)
        }
        Command::Why { id, post_id, thread } => {
            let request = daemon.0.request(Method::GET, &["subscribers", &id, "why"]);
            let request = request.query(&[("post_id", Some(post_id)), ("thread_id", thread)]);
            let Explanation { reached, reasons } = daemon.0.send(request)?.json()?;
            print(if reached { "It reached them." } else { "It has not reached them." })?;
            reasons.iter().try_for_each(|reason| print(format_args!("  {reason}")))
        }
        Command::Backup { file } => save(call(Method::GET, &["backup"])?, &file)
            .with_context(|| format!("cannot write {}", file.display())),
    }
}

struct Daemon(Client);

impl Daemon {
    fn list(&self) -> Result<()> {
        let mut after = String::new();
        loop {
            let request = self.0.request(Method::GET, &["subscribers"]).query(&[("after", after)]);
            let mut ids: Vec<String> = self.0.send(request)?.json()?;
            ids.iter().try_for_each(print)?;
            let Some(last) = ids.pop() else { return Ok(()) };
            after = last;
        }
    }

    fn follow(&self, id: &str, target: TargetArgs, rule: Rule) -> Result<()> {
        self.edit(id, |subscriber| {
            subscriber.follow(Follow::new(target.into(), rule).map_err(|why| anyhow!(why))?);
            Ok(())
        })
    }

    fn edit(&self, id: &str, change: impl FnOnce(&mut Subscriber) -> Result<()>) -> Result<()> {
        let mut subscriber = self.0.find(&["subscribers", id])?.unwrap_or_default();
        change(&mut subscriber)?;
        self.put(id, serde_json::to_string(&subscriber)?)
    }

    fn put(&self, id: &str, json: String) -> Result<()> {
        let request = self.0.request(Method::PUT, &["subscribers", id]).body(json);
        print_json(&self.0.send(request)?.json()?)
    }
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
    fn apply(self, Subscriber { preferences: old, .. }: &mut Subscriber) -> Result<()> {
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

fn report(trials: &[Trial]) -> Result<()> {
    ensure!(!trials.is_empty(), "the subscriber has no channel");
    for Trial { channel, detail, .. } in trials {
        print(format_args!("{channel}: {detail}"))?;
    }
    ensure!(trials.iter().all(|trial| trial.sent), "not every channel works");
    Ok(())
}

/// The file is its owner's alone, and replaces an older one only once it is whole.
fn save(mut content: impl io::Read, path: &Path) -> Result<()> {
    let directory = std::path::absolute(path)?.with_file_name("");
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    io::copy(&mut content, &mut file)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn read(path: &Path) -> Result<String> {
    let text =
        if path == "-" { io::read_to_string(io::stdin()) } else { std::fs::read_to_string(path) };
    text.with_context(|| format!("cannot read {}", path.display()))
}

fn print_json(json: &Value) -> Result<()> {
    print(format_args!("{json:#}"))
}

fn print(line: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{line}")?)
}
