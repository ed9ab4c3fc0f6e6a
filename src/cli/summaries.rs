//! `threadsift eval` and `threadsift dataset`, when they are about the summariser.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use super::history::Files;
use super::progress::progress;
use crate::history::Afterthoughts;
use crate::settings::Settings;
use crate::summary::study::{Corpus, Dataset, Report, Summarised};

/// Summarised threads if the files hold them, or their history if `--summaries` was given.
pub fn corpus(input: &Files, asked: bool) -> Result<Option<Corpus>> {
    for file in &input.files {
        if Summarised::fills(file)? {
            return Ok(Some(Corpus::Summarised(Summarised::read(&input.files)?)));
        }
    }
    asked.then(|| input.read(Afterthoughts::Keep).map(Corpus::Voted)).transpose()
}

pub fn eval(corpus: &Corpus, settings: &Settings, json: bool) -> Result<()> {
    let report = Report::measure(corpus, settings, &progress("Summarising", 0))?;
    match json {
        true => writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&report)?)?,
        false => write!(io::stdout(), "{report}")?,
    }
    Ok(())
}

pub fn dataset(corpus: &Corpus, settings: &Settings, output: &Path) -> Result<()> {
    let dataset = Dataset::build(corpus, settings, &progress("Building", 0))?;
    dataset.write(output)?;
    eprintln!("Wrote {} sentences to {}", dataset.sentences(), output.display());
    Ok(())
}
