//! What `eval`, `calibrate` and `dataset` share: reading a history.

use std::path::PathBuf;

use anyhow::Result;

use super::progress::reading;
use crate::history::{Afterthoughts, History};

#[derive(clap::Args)]
pub struct Files {
    /// A forum's history, as JSON Lines of events: plain, gzip or zstd. `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

impl Files {
    pub fn read(&self, afterthoughts: Afterthoughts) -> Result<History> {
        let history = History::read(&self.files, afterthoughts, &reading(&self.files))?;
        if let Some(first) = &history.first_bad_line {
            eprintln!("{} bad lines were skipped; the first is {first}", history.bad_lines);
        }
        Ok(history)
    }
}
