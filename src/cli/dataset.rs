//! `threadsift dataset`.

use std::path::PathBuf;

use anyhow::Result;

use super::history::Files;
use super::progress::progress;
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
}

pub fn run(Args { history, output, augment }: Args, mut settings: Settings) -> Result<()> {
    settings.summary.enabled = false;
    let history = history.read(Afterthoughts::Cut)?;
    let dataset = Dataset::build(&history, &settings, augment, &progress("Building", 0))?;
    dataset.write(&output)?;
    eprintln!("Wrote {} rows to {}", dataset.rows(), output.display());
    Ok(())
}
