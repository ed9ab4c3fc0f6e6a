//! `threadsift demo`.

use std::io::{self, Write};

use anyhow::Result;
use jiff::Timestamp;

use super::{readable, setup};
use crate::event::{Arrival, Event};
use crate::models::runtime_library;
use crate::record::{Record, Score};
use crate::replay::Replay;
use crate::settings::Settings;

const SAMPLES: &str = include_str!("../../samples/made-up-threads.jsonl");

pub fn run(settings: &Settings) -> Result<()> {
    let library = runtime_library(&settings.model)?;
    if !library.exists() {
        setup::install(&library)?;
    }
    let arrival = Arrival { now: Timestamp::now(), recorded_at: None };
    let events = SAMPLES.lines().map(|line| Event::parse(line.as_bytes(), arrival));
    let mut replay = Replay::new(settings)?;
    let mut records = replay.process(events.collect::<Result<_, _>>()?)?;
    while let Some(summaries) = replay.next_summaries()? {
        records.extend(summaries);
    }

    let mut stdout = io::stdout().lock();
    writeln!(
        stdout,
        "These threads are made up. The scores and summaries come from the real models.\n"
    )?;
    for record in records
        .iter()
        .filter(|record| !matches!(record, Record::Score(Score { helpful: true, .. })))
    {
        readable::write(&mut stdout, record)?;
    }
    Ok(writeln!(stdout, "\nTry your own events with `threadsift replay FILE`.")?)
}
