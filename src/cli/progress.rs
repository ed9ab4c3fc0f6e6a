//! Progress bars, which are drawn only when standard error is a terminal.

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn progress(task: &'static str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")
        .expect("the template is valid");
    ProgressBar::new(length)
        .with_style(style)
        .with_message(task)
        .with_finish(ProgressFinish::AndClear)
}

/// Advances by the bytes read from `files`.
pub fn reading(files: &[PathBuf]) -> ProgressBar {
    progress("Reading", files.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum())
}
