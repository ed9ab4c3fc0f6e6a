//! What `eval`, `calibrate` and `dataset` share: reading a history, and showing progress.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::history::{Afterthoughts, History};

#[derive(clap::Args)]
pub struct Files {
    /// A forum's history, as JSON Lines of events: plain, gzip or zstd. `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Files {
    pub fn read(&self, afterthoughts: Afterthoughts) -> Result<History> {
        let sizes = self.files.iter().filter_map(|file| Some(file.metadata().ok()?.len()));
        let history = History::read(&self.files, afterthoughts, &progress("Reading", sizes.sum()))?;
        if let Some(first) = &history.first_bad_line {
            eprintln!("{} bad lines were skipped; the first is {first}", history.bad_lines);
        }
        Ok(history)
    }
}

/// Drawn only when standard error is a terminal.
pub fn progress(task: &'static str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")
        .expect("the template is valid");
    ProgressBar::new(length)
        .with_style(style)
        .with_message(task)
        .with_finish(ProgressFinish::AndClear)
}
