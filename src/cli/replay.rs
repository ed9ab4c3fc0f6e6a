//! `threadsift replay`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::readable;
use crate::record::{DeadLetter, Origin, Record, Stream};
use crate::replay::replay_files;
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
    usable: usize,
    bad: usize,
    first_bad: Option<DeadLetter>,
}

pub fn run(Args { files, emit, output }: Args, mut settings: Settings) -> Result<()> {
    settings.summary.enabled &= emit.contains(&Stream::Summaries);
    let mut stdout = BufWriter::new(io::stdout().lock());
    let as_text = output.map_or(io::stdout().is_terminal(), |output| output == Output::Text);
    let mut totals = readable::Totals::default();
    let mut tally = Tally::default();
    tally.usable = replay_files(files, &settings, |records| {
        totals.count(records);
        tally.count(records);
        for record in records.iter().filter(|record| emit.contains(&record.stream())) {
            if as_text {
                readable::write(&mut stdout, record)?;
            } else {
                stdout.write_all(&record.to_json())?;
                stdout.write_all(b"\n")?;
            }
        }
        Ok(stdout.flush()?)
    })?;
    if as_text && tally.usable > 0 {
        totals.write(&mut io::stdout())?;
    }
    tally.report()
}

impl Tally {
    fn count(&mut self, records: &[Record]) {
        for record in records {
            if let Record::DeadLetter(letter) = record {
                self.bad += 1;
                self.first_bad.get_or_insert_with(|| letter.clone());
            }
        }
    }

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
