//! `threadsift replay`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use jiff::Timestamp;

use super::readable;
use crate::event::{Arrival, Event};
use crate::lines::Lines;
use crate::record::{DeadLetter, Origin, Record, Stream};
use crate::replay::Replay;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    /// Events as JSON Lines: plain, gzip or zstd. `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The records to print
    #[arg(long, value_delimiter = ',', default_value = "alerts,summaries", value_name = "KINDS")]
    emit: Vec<Stream>,
    /// How to print them. Default: text in a terminal, and JSON Lines anywhere else
    #[arg(long)]
    output: Option<Output>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Output {
    Text,
    Json,
}

#[derive(Default)]
struct Tally {
    usable: u64,
    bad: u64,
    first_bad: Option<DeadLetter>,
}

pub fn run(Args { files, emit, output }: Args, mut settings: Settings) -> Result<()> {
    settings.summary.enabled &= emit.contains(&Stream::Summaries);
    let mut replay = Replay::new(&settings)?;
    let mut stdout = BufWriter::new(io::stdout().lock());
    let as_text = output.map_or(io::stdout().is_terminal(), |output| output == Output::Text);
    let mut totals = readable::Totals::default();
    let mut print = |records: Vec<Record>| -> io::Result<()> {
        totals.count(&records);
        for record in records.iter().filter(|record| emit.contains(&record.stream())) {
            if as_text {
                readable::write(&mut stdout, record)?;
            } else {
                stdout.write_all(&record.to_json())?;
                stdout.write_all(b"\n")?;
            }
        }
        stdout.flush()
    };

    let mut tally = Tally::default();
    for file in &files {
        let mut lines = Lines::open(file, &ProgressBar::hidden())?;
        while let Some((events, dead_letters)) = next_batch(&mut lines, &mut tally)? {
            print(replay.process(events)?)?;
            print(dead_letters)?;
        }
    }
    while let Some(summaries) = replay.next_summaries()? {
        print(summaries)?;
    }
    if as_text && tally.usable > 0 {
        totals.write(&mut io::stdout())?;
    }
    tally.report()
}

/// The lines that are at hand, so that a live pipe is answered without delay.
fn next_batch(lines: &mut Lines, tally: &mut Tally) -> Result<Option<(Vec<Event>, Vec<Record>)>> {
    let (mut events, mut dead_letters) = (Vec::new(), Vec::new());
    let arrival = Arrival { now: Timestamp::now(), recorded_at: None };
    while let Some(line) = lines.next_line()? {
        match Event::parse(line, arrival) {
            Ok(event) => events.push(event),
            Err(rejection) => {
                let letter = DeadLetter { reason: rejection.to_string(), origin: lines.origin() };
                tally.first_bad.get_or_insert_with(|| letter.clone());
                dead_letters.push(Record::DeadLetter(letter));
            }
        }
        if lines.is_drained() {
            break;
        }
    }
    tally.usable += events.len() as u64;
    tally.bad += dead_letters.len() as u64;
    Ok((events.len() + dead_letters.len() > 0).then_some((events, dead_letters)))
}

impl Tally {
    fn report(self) -> Result<()> {
        if let Some(DeadLetter { reason, origin: Origin::File { file, line } }) = self.first_bad {
            let (bad, total) = (self.bad, self.bad + self.usable);
            eprintln!("{bad} of {total} lines were bad (`--emit dead-letters` lists them)");
            eprintln!("the first is {file}, line {line}: {reason}");
        }
        if self.usable == 0 {
            bail!(
                "the input has no usable event; it must be JSON Lines, one event on each line, \
                 which `threadsift import` makes from a forum's export"
            );
        }
        Ok(())
    }
}
