//! `threadsift eval`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::history::Files;
use super::progress::progress;
use super::summaries;
use crate::history::evaluation::{Conditions, Evaluation, Measures, Survival};
use crate::history::{Afterthoughts, Field, plot};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    history: Files,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    /// Draw precision against recall in an SVG file
    #[arg(long, value_name = "FILE", value_parser = svg_file)]
    plot: Option<PathBuf>,
    /// Measure only threads of at least this many posts
    #[arg(long, default_value_t = 0, hide_default_value = true, value_name = "N")]
    min_posts: usize,
    /// Hide fields from the model, to see what their absence costs
    #[arg(long, value_delimiter = ',', value_name = "FIELDS")]
    without: Vec<Field>,
    /// Measure summaries: how often they quote the best reply. Summarised threads need no flag
    #[arg(long, conflicts_with_all = ["plot", "min_posts", "without"])]
    summaries: bool,
}

pub fn run(
    Args { history, json, plot, min_posts, without, summaries }: Args,
    mut settings: Settings,
) -> Result<()> {
    if let Some(corpus) = summaries::corpus(&history, summaries)? {
        return summaries::eval(&corpus, &settings, json);
    }
    settings.summary.enabled = false;
    let history = history.read(Afterthoughts::Keep)?;
    let conditions = Conditions { min_posts, without };
    let evaluation = Evaluation::run(
        &history,
        &settings,
        &conditions,
        &progress("Scoring", history.events() as u64),
    )?;
    let mut out = io::stdout().lock();
    match json {
        true => writeln!(out, "{}", serde_json::to_string_pretty(&evaluation)?)?,
        false => write_table(&mut out, &evaluation)?,
    }
    if let Some(path) = plot {
        std::fs::write(&path, plot::precision_recall(&evaluation)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn svg_file(name: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(name);
    let is_svg = path.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("svg"));
    is_svg.then_some(path).ok_or("the plot is SVG, so its name should end in .svg")
}

fn write_table(out: &mut impl Write, evaluation: &Evaluation) -> io::Result<()> {
    let header = ["replies", "helpful", "F1", "AP", "P@5", "thread AUC", "alerts", "precision"];
    let topics = evaluation.topics.iter().map(|topic| (topic.name(), cells(&topic.measures)));
    let rows: Vec<_> = [("topic", header.map(String::from))]
        .into_iter()
        .chain(topics)
        .chain([("all", cells(&evaluation.all))])
        .collect();
    let name_width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    writeln!(out, "Model {}\n", evaluation.model)?;
    for (name, cells) in rows {
        write!(out, "{name:name_width$}")?;
        for (cell, title) in cells.iter().zip(header) {
            write!(out, "  {cell:>width$}", width = title.len().max(6))?;
        }
        writeln!(out)?;
    }

    writeln!(out, "\nAlerts that remain when their text is swapped")?;
    for (swap, &Survival { swapped, still_alert }) in &evaluation.swaps {
        let share = percent((swapped > 0).then(|| still_alert as f64 / swapped as f64));
        writeln!(out, "{swap:9}  {share:>6}  ({still_alert} of {swapped})")?;
    }
    Ok(())
}

fn cells(measures: &Measures) -> [String; 8] {
    let figure = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.3}"));
    [
        measures.replies.to_string(),
        percent(measures.helpful_rate),
        figure(measures.ranking.map(|ranking| ranking.f1)),
        figure(measures.ranking.map(|ranking| ranking.average_precision)),
        figure(measures.ranking.map(|ranking| ranking.precision_at_5_percent)),
        figure(measures.within_thread_auc),
        percent(measures.alert_rate),
        figure(measures.alert_precision),
    ]
}

fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.1}%", share * 100.0))
}
