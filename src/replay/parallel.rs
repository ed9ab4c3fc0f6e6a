//! Replays files on several cores. Each engine takes a share of the threads, and their records
//! are put back in the order of the input.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::thread::{self, Scope};

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxBuildHasher;

use super::{Replay, SUMMARIES_PER_STEP};
use crate::event::{Arrival, Event};
use crate::lines::Lines;
use crate::record::{DeadLetter, Record};
use crate::settings::Settings;

/// One reader cannot feed more.
const MAX_ENGINES: usize = 4;

/// Batches under way, so that an engine whose threads are quiet for a while can work ahead.
const BACKLOG: usize = 16;

/// Events or records, each with the number of the line in its batch that it comes from.
type Numbered<T> = Vec<(usize, T)>;

struct Batch {
    shares: Vec<Numbered<Event>>,
    dead_letters: Numbered<Record>,
}

/// One engine's thread. It answers each share of a batch, and after the last sends its summaries.
struct Worker {
    shares: Sender<Numbered<Event>>,
    answers: Receiver<Result<Numbered<Record>>>,
}

/// Hands every record to `print`, and returns the number of usable events.
pub fn replay_files(
    files: Vec<PathBuf>,
    settings: &Settings,
    mut print: impl FnMut(&[Record]) -> Result<()>,
) -> Result<usize> {
    let engines = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_ENGINES);
    let mut settings = settings.clone();
    settings.state.memory /= engines;
    let (sender, batches) = sync_channel(2);
    // Never joined: it may be waiting on standard input when something else fails.
    thread::spawn(move || read(&files, engines, &sender).or_else(|error| sender.send(Err(error))));

    thread::scope(|scope| {
        let workers: Vec<_> = (0..engines).map(|_| Worker::spawn(scope, &settings)).collect();
        // Each begins with an empty answer, once its models have loaded.
        let (mut under_way, mut usable) = (VecDeque::from([Vec::new()]), 0);
        let mut input = Ok(());
        loop {
            let batch = match under_way.len() {
                0 => batches.recv().ok(),
                1..BACKLOG => batches.try_recv().ok(),
                _ => None,
            };
            match batch {
                Some(Ok(Batch { shares, dead_letters })) => {
                    usable += shares.iter().map(Vec::len).sum::<usize>();
                    for (worker, share) in workers.iter().zip(shares) {
                        // A worker that has stopped says why in its answer.
                        let _ = worker.shares.send(share);
                    }
                    under_way.push_back(dead_letters);
                }
                Some(Err(error)) => input = Err(error),
                None => match under_way.pop_front() {
                    Some(dead_letters) => print(&gather(&workers, dead_letters)?)?,
                    None => break,
                },
            }
        }
        input?;
        for summaries in &last_summaries(workers).chunks(SUMMARIES_PER_STEP) {
            print(&summaries.collect::<Result<Vec<_>>>()?)?;
        }
        Ok(usable)
    })
}

fn read(files: &[PathBuf], engines: usize, batches: &SyncSender<Result<Batch>>) -> Result<()> {
    for file in files {
        let mut lines = Lines::open(file, &ProgressBar::hidden())?;
        while let Some(batch) = next_batch(&mut lines, engines)? {
            batches.send(Ok(batch)).ok().context("the replay has ended")?;
        }
    }
    Ok(())
}

/// The lines that are at hand, so that a live pipe is answered without delay.
fn next_batch(lines: &mut Lines, engines: usize) -> Result<Option<Batch>> {
    let mut batch = Batch { shares: vec![Vec::new(); engines], dead_letters: Vec::new() };
    let arrival = Arrival { now: Timestamp::now(), recorded_at: None };
    let mut count = 0;
    while let Some(line) = lines.next_line()? {
        match Event::parse(line, arrival) {
            Ok(event) => {
                let engine = FxBuildHasher.hash_one(&event.thread_id) as usize % engines;
                batch.shares[engine].push((count, event));
            }
            Err(rejection) => {
                let letter = DeadLetter { reason: rejection.to_string(), origin: lines.origin() };
                batch.dead_letters.push((count, Record::DeadLetter(letter)));
            }
        }
        count += 1;
        if lines.is_drained() {
            break;
        }
    }
    Ok((count > 0).then_some(batch))
}

fn gather(workers: &[Worker], mut records: Numbered<Record>) -> Result<Vec<Record>> {
    for worker in workers {
        records.extend(worker.answers.recv().context("an engine panicked")??);
    }
    records.sort_by_cached_key(|(line, _)| *line);
    Ok(records.into_iter().map(|(_, record)| record).collect())
}

/// By thread id, with an error ahead of any record.
fn last_summaries(workers: Vec<Worker>) -> impl Iterator<Item = Result<Record>> {
    let answers: Vec<_> = workers.into_iter().map(|worker| worker.answers).collect();
    let sorted = answers
        .into_iter()
        .map(|answers| answers.into_iter().flatten_ok().map_ok(|(_, record)| record));
    sorted.kmerge_by(|a, b| {
        a.as_ref().ok().map(Record::thread_id) < b.as_ref().ok().map(Record::thread_id)
    })
}

impl Worker {
    fn spawn<'scope>(scope: &'scope Scope<'scope, '_>, settings: &'scope Settings) -> Self {
        let ((shares, inbox), (outbox, answers)) = (channel(), sync_channel(BACKLOG));
        scope.spawn(move || {
            work(settings, &inbox, &outbox).or_else(|error| outbox.send(Err(error))).is_ok()
        });
        Self { shares, answers }
    }
}

fn work(
    settings: &Settings,
    shares: &Receiver<Numbered<Event>>,
    answers: &SyncSender<Result<Numbered<Record>>>,
) -> Result<()> {
    let answer = |records| answers.send(Ok(records)).ok().context("the replay has ended");
    let mut replay = Replay::new(settings)?;
    answer(Vec::new())?;
    for share in shares {
        let (lines, events): (Vec<_>, _) = share.into_iter().unzip();
        let (records, causes) = replay.step(|engine, step| engine.process(events, step))?;
        answer(causes.into_iter().map(|event| lines[event]).zip(records).collect())?;
    }
    replay.engine.sort_due_by_thread();
    while let Some(summaries) = replay.next_summaries()? {
        answer(summaries.into_iter().enumerate().collect())?;
    }
    Ok(())
}
