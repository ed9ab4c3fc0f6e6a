//! `threadsift subscribers`: a client of the running daemon's API.

mod args;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::Method;
use serde_json::Value;

pub use args::Args;
use args::{Command, TargetArgs};

use crate::notify::{Channel, Explanation, Follow, Rule, Subscriber, Target, Trial};
use crate::settings::Settings;
use crate::web::Client;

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
