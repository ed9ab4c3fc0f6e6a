//! `threadsift demo`: the real daemon on throwaway state, driven through its API.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use reqwest::Method;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{readable, setup};
use crate::models::runtime_library;
use crate::notify::{Topics, random_secret};
use crate::record::Record;
use crate::settings::{Role, Settings, Sources};
use crate::web::Client;
use crate::{daemon, logging};

const SAMPLES: &str = include_str!("../../samples/made-up-threads.jsonl");
const MEMBER: &str = "member1";
const PATIENCE: Duration = Duration::from_secs(60);

pub fn run(mut settings: Settings, sources: Sources) -> Result<()> {
    let library = runtime_library(&settings.model)?;
    if !library.exists() {
        setup::install(&library)?;
    }
    let data_dir = tempfile::Builder::new().prefix("threadsift-demo-").tempdir()?;
    settings.data_dir = Some(data_dir.path().to_owned());
    isolate(&mut settings)?;
    logging::set_level(settings.log_level.min(tracing::Level::WARN));

    daemon::run_during(settings.clone(), sources, async |address| {
        settings.http_listen = address;
        let watched = io::stdout().is_terminal();
        tokio::task::spawn_blocking(move || play(&settings, watched)).await??;
        if watched { std::future::pending().await } else { Ok(()) }
    })
}

/// Keeps the models and thresholds that are set, and nothing that reaches a real site.
fn isolate(settings: &mut Settings) -> Result<()> {
    let usual = Settings::with(&["summary.interval=100ms", "delivery.hold=0s"])?;
    (settings.role, settings.kafka, settings.discourse) = (Role::All, usual.kafka, usual.discourse);
    (settings.summary, settings.state) = (usual.summary, usual.state);
    (settings.notify, settings.web) = (usual.notify, usual.web);
    settings.alerts.max_age = usual.alerts.max_age;
    settings.notify.allowed_topics = Topics::all();
    settings.web.admin_token = Some(random_secret().into());
    if TcpListener::bind(settings.http_listen).is_err() {
        settings.http_listen = (Ipv4Addr::LOCALHOST, 0).into();
    }
    Ok(())
}

fn play(settings: &Settings, watched: bool) -> Result<()> {
    let (daemon, posts) = (Client::new(settings, None)?, samples_as_of_now()?);
    let member = json!({"follows": [{"topic": "baking", "summaries": true, "pace": "daily"}]});
    daemon.send(daemon.request(Method::PUT, &["subscribers", MEMBER]).json(&member))?;
    daemon.send(daemon.request(Method::POST, &["events"]).json(&posts))?;
    let summaries = await_summaries(&daemon, &posts)?;
    let alerts: Vec<Record> = daemon.find(&["alerts"])?.unwrap_or_default();

    let mut out = io::stdout().lock();
    writeln!(
        out,
        "These threads are made up. The scores and summaries come from the real models."
    )?;
    for record in alerts.iter().rev().chain(&summaries) {
        readable::write(&mut out, record)?;
    }
    let replies = posts.len() - summaries.len();
    writeln!(out, "\n{} of {replies} replies alerted.", alerts.len())?;
    writeln!(out, "Try your own events with `threadsift replay FILE`.\n")?;
    if !watched {
        let page = daemon.resolve("/")?;
        return Ok(writeln!(out, "In a terminal, the demo goes on to serve its page at {page}")?);
    }
    let token = settings.web.admin_token.as_ref().map_or("", ExposeSecret::expose_secret);
    let link: Value =
        daemon.send(daemon.request(Method::POST, &["subscribers", MEMBER, "link"]))?.json()?;
    writeln!(out, "The page, as the operator:\n  {}", daemon.resolve(&format!("/enter/{token}"))?)?;
    writeln!(out, "As {MEMBER}:\n  {}", daemon.resolve(link["url"].as_str().unwrap_or("/"))?)?;
    Ok(writeln!(out, "\nCtrl-C ends the demo and deletes its state.")?)
}

/// The samples with their times moved, so that the last was posted just now.
fn samples_as_of_now() -> Result<Vec<Value>> {
    let mut posts: Vec<Value> =
        SAMPLES.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let time = |post: &Value| serde_json::from_value::<Timestamp>(post["created_at"].clone());
    let shift = Timestamp::now().duration_since(time(posts.last().context("no samples")?)?);
    for post in &mut posts {
        post["created_at"] = json!(time(post)? + shift);
    }
    Ok(posts)
}

/// Once every thread's summary covers all its posts, the alerts are in too.
fn await_summaries(daemon: &Client, posts: &[Value]) -> Result<Vec<Record>> {
    let mut lengths = BTreeMap::new();
    for thread in posts.iter().filter_map(|post| post["thread_id"].as_str()) {
        *lengths.entry(thread).or_insert(0) += 1;
    }
    let deadline = Instant::now() + PATIENCE;
    let await_one = |(thread, length)| loop {
        match daemon.find(&["threads", thread, "summary"])? {
            Some(Record::Summary(done)) if done.posts == length => {
                return Ok(Record::Summary(done));
            }
            _ => ensure!(Instant::now() < deadline, "the daemon made no summary of {thread}"),
        }
        std::thread::sleep(Duration::from_millis(30));
    };
    lengths.into_iter().map(await_one).collect()
}
