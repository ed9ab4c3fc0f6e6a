//! The notifier's figures: `cargo bench --bench notify`. Any further `key=value` arguments are
//! settings for the daemon, such as `kafka.brokers`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::collections::HashMap;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;
use threadsift::notify::store::{Store, overview::overview, subscribers};
use threadsift::notify::{Editor, Policy, take_in};
use threadsift::record::Record;
use threadsift::settings::Settings;

use support::receiver::Receiver;
use support::standalone::{Standalone, reply, with};

const FOLLOWS_EACH: usize = 10;
const AUDIENCES: [usize; 4] = [10, 100, 1000, 10_000];
const ALERTS_EACH: usize = 7;
const OLD_SUMMARIES: usize = 200_000;
const POSTS: u32 = 1000;
const BETWEEN_POSTS: Duration = Duration::from_millis(20);

fn main() -> Result<()> {
    let policy = Policy::new(&Settings::with(&["delivery.hold=1day"])?);
    println!("Queueing one alert, median (and slowest) of {ALERTS_EACH}, its commit included");
    let mut site = None;
    for subscribers in [10_000, 100_000] {
        let directory = TempDir::new()?;
        std::fs::create_dir(directory.path().join("notifier"))?;
        let store = Store::open(&directory.path().join("notifier/notifier.db"))?;
        populate(&store, subscribers, &policy)?;
        println!("  {subscribers} subscribers, {} follows", subscribers * FOLLOWS_EACH);
        for audience in AUDIENCES {
            let times = time_queueing(&store, audience, &policy)?;
            let (median, slowest) = (times[ALERTS_EACH / 2], times[ALERTS_EACH - 1]);
            println!("    {audience:>6} followers: {median:.1?} ({slowest:.1?})");
        }
        site = Some((store, directory));
    }
    let (store, directory) = site.expect("there was a last site");
    let rate = OLD_SUMMARIES as f64 / time_history(&store, &policy)?.as_secs_f64();
    println!("Storing {OLD_SUMMARIES} old summaries: {rate:.0} a second");
    drop(store);

    let times = time_post_to_webhook(directory);
    let [median, p99, slowest] = [50, 99, 100].map(|p| times[(times.len() * p).div_ceil(100) - 1]);
    println!("Post to webhook on that site, {POSTS} posts, one every {BETWEEN_POSTS:?}");
    println!("  median {median:.1?}, 99th percentile {p99:.1?}, slowest {slowest:.1?}");
    Ok(())
}

/// Each audience is spread evenly over the subscribers; their other follows are random threads.
fn populate(store: &Store, count: usize, policy: &Policy) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    store.blocking_write(|db| {
        for number in 0..count {
            let audiences = AUDIENCES.iter().filter(|&audience| number % (count / audience) == 0);
            let follows = (audiences.map(|audience| json!({"topic": format!("of{audience}")})))
                .chain(std::iter::repeat_with(|| json!({"thread_id": rng.usize(..count)})));
            // The hold keeps anything from ever being sent there.
            let channel = json!({"kind": "ntfy", "url": format!("http://127.0.0.1/{number}")});
            let follows = Vec::from_iter(follows.take(FOLLOWS_EACH));
            let new = serde_json::from_value(json!({"channels": [channel], "follows": follows}))?;
            subscribers::edit(db, &format!("u{number}"), Editor::Operator, policy, |old| {
                *old = new
            })?;
        }
        Ok(())
    })
}

fn record(fields: Value) -> Result<Record> {
    let thread = json!({"thread_id": "busy", "tags": ["a", "b"], "title": "A title", "model": "m"});
    Ok(serde_json::from_value(with(thread, fields))?)
}

fn time_queueing(store: &Store, audience: usize, policy: &Policy) -> Result<Vec<Duration>> {
    let now = Timestamp::now();
    let waiting = || store.blocking_write(|db| Ok(overview(db, now)?.waiting_deliveries as usize));
    let (before, mut times) = (waiting()?, Vec::new());
    for _ in 0..ALERTS_EACH {
        let id = format!("{:032x}", fastrand::u128(..));
        let alert = record(json!({
            "type": "alert", "id": id, "post_id": id, "topic": format!("of{audience}"),
            "created_at": now, "excerpt": "x".repeat(300), "score": 0.9, "relevance": 0.5, "novelty": 0.5,
        }))?;
        let start = Instant::now();
        store.blocking_write(|db| take_in(db, alert, policy, now))?;
        times.push(start.elapsed());
    }
    ensure!(waiting()? - before == audience * ALERTS_EACH, "not every follower was queued");
    times.sort();
    Ok(times)
}

fn time_history(store: &Store, policy: &Policy) -> Result<Duration> {
    let sentence = json!({"post_id": "1", "author": "someone", "text": "word ".repeat(20)});
    let (now, mut spent) = (Timestamp::now(), Duration::ZERO);
    for batch in Vec::from_iter(0..OLD_SUMMARIES).chunks(2000) {
        let summary = |thread: &usize| {
            record(json!({
                "type": "summary", "thread_id": thread.to_string(), "topic": "of10000", "version": 1,
                "last_post_at": "2020-01-01T00:00:00Z", "posts": 9, "sentences": vec![&sentence; 5],
            }))
        };
        let (records, start) =
            (batch.iter().map(summary).collect::<Result<Vec<_>>>()?, Instant::now());
        store.blocking_write(|db| {
            records.into_iter().try_for_each(|r| take_in(db, r, policy, now))
        })?;
        spent += start.elapsed();
    }
    Ok(spent)
}

/// From the moment a post is due to be sent, so that a stall counts against every post behind it.
fn time_post_to_webhook(directory: TempDir) -> Vec<Duration> {
    let given = Vec::from_iter(std::env::args().filter(|argument| argument.contains('=')));
    let settings = ["summary.interval=60s"].into_iter().chain(given.iter().map(String::as_str));
    let (site, hook) =
        (Standalone::start_in(directory, &Vec::from_iter(settings)), Receiver::accepting());
    site.api.subscribe("program", &hook.channel());
    let post = |number: u32| {
        let text =
            format!("Take bus {number} from the airport, and buy the ticket at the machine. ");
        with(
            reply(&number.to_string(), &text.repeat(4)),
            json!({"thread_id": format!("new{}", number % 50)}),
        )
    };
    site.api.send(&[post(POSTS)]);
    hook.await_requests(1);

    let (start, api) = (Instant::now(), &site.api);
    scope(|threads| {
        for number in 0..POSTS {
            sleep((start + BETWEEN_POSTS * number).saturating_duration_since(Instant::now()));
            threads.spawn(move || api.send(&[post(number)]));
        }
    });
    let requests = hook.await_requests(POSTS as usize + 1);
    let arrivals: HashMap<_, _> =
        requests.iter().map(|r| (r.json()["post_id"].to_string(), r.at)).collect();
    let latency = |number| arrivals[&format!("\"{number}\"")] - (start + BETWEEN_POSTS * number);
    let mut times = Vec::from_iter((0..POSTS).map(latency));
    times.sort();
    times
}
