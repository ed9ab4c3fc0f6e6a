//! `threadsift dataset`.

use std::path::PathBuf;

use anyhow::Result;

use super::history::Files;
use super::progress::progress;
use super::summaries;
use crate::history::Afterthoughts;
use crate::history::dataset::Dataset;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    history: Files,
    /// The safetensors file to write
    #[arg(long, short, default_value = "dataset.safetensors", value_name = "FILE")]
    output: PathBuf,
    /// Add the rows that training needs: replies with swapped text, and with missing fields
    #[arg(long)]
    augment: bool,
    /// Write the summariser's input. Summarised threads need no flag
    #[arg(long, conflicts_with = "augment")]
    summaries: bool,
}

pub fn run(
    Args { history, output, augment, summaries }: Args,
    mut settings: Settings,
) -> Result<()> {
    if let Some(corpus) = summaries::corpus(&history, summaries)? {
        return summaries::dataset(&corpus, &settings, &output);
    }
    settings.summary.enabled = false;
    let history = history.read(Afterthoughts::Cut)?;
    let dataset = Dataset::build(&history, &settings, augment, &progress("Building", 0))?;
    dataset.write(&output)?;
    eprintln!("Wrote {} rows to {}", dataset.rows(), output.display());
    Ok(())
}
