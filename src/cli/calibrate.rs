//! `threadsift calibrate`.

use std::io::{self, Write};

use anyhow::Result;

use super::history::Files;
use super::progress::progress;
use crate::history::Afterthoughts;
use crate::history::calibration::{Calibration, Threshold};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    history: Files,
    /// The share of replies that should alert, as in 10% or 0.1
    #[arg(long, default_value = "10%", value_parser = rate)]
    rate: f64,
    /// A topic with fewer replies keeps the general threshold, since its own would be noise
    #[arg(long, default_value_t = 50, value_name = "N")]
    min_replies: usize,
}

/// Prints settings that can be pasted into a configuration file.
pub fn run(Args { history, rate, min_replies }: Args, mut settings: Settings) -> Result<()> {
    settings.summary.enabled = false;
    let history = history.read(Afterthoughts::Keep)?;
    let Calibration { model, all, topics } =
        Calibration::run(&history, &settings, rate, &progress("Scoring", history.events() as u64))?;
    if all.replies < min_replies {
        eprintln!("only {} replies: too few to rely on", all.replies);
    }
    let line = |key: &str, Threshold { score, replies, alerts }: &Threshold| {
        format!("{key} = {score:?}  # {alerts} of {replies} replies")
    };
    let mut out = io::stdout().lock();
    writeln!(out, "# For the model {model}. Calibrate again when it changes.")?;
    writeln!(out, "[alerts]\n{}\n\n[alerts.thresholds]", line("threshold", &all))?;
    for (topic, threshold) in &topics {
        // A JSON string is a valid TOML key.
        let line = line(&serde_json::to_string(topic)?, threshold);
        match threshold.replies >= min_replies {
            true => writeln!(out, "{line}")?,
            false => writeln!(out, "# {line}: too few to rely on")?,
        }
    }
    Ok(())
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let rate = number.trim().parse().ok().map(|number: f64| number / whole);
    rate.filter(|&rate| rate > 0.0 && rate < 1.0)
        .ok_or("expected a share above 0% and below 100%, such as 10% or 0.1")
}
