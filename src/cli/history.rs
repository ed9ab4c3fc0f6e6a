//! What `eval`, `calibrate` and `dataset` share: reading a history.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::progress::reading;
use crate::history::{Afterthoughts, History};

#[derive(clap::Args)]
pub struct Files {
    /// A forum's history, as JSON Lines of events: plain, gzip or zstd. `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Use only these hundredths of the threads: 0..80 and 80..100 split a history in two
    #[arg(long, default_value = "0..100", value_parser = part, value_name = "FROM..TO")]
    part: Range<u64>,
}

impl Files {
    pub fn read(&self, afterthoughts: Afterthoughts) -> Result<History> {
        let mut history = History::read(&self.files, afterthoughts, &reading(&self.files))?;
        if let Some(first) = &history.first_bad_line {
            eprintln!("{} bad lines were skipped; the first is {first}", history.bad_lines);
        }
        history.keep_part(&self.part);
        ensure!(history.events() > 0, "no thread falls in part {:?}", self.part);
        Ok(history)
    }
}

fn part(text: &str) -> Result<Range<u64>, &'static str> {
    let range = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    range
        .filter(|range| !range.is_empty() && range.end <= 100)
        .ok_or("expected two rising numbers from 0 to 100, such as 0..80")
}
