//! The command line.

mod calibrate;
mod check;
mod dataset;
mod demo;
mod eval;
mod history;
mod import;
mod progress;
mod readable;
mod replay;
mod setup;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::daemon;
use crate::settings::{Layers, Settings};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    /// A TOML file of settings
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// One setting, which wins over the file and the environment. May be repeated
    #[arg(long, global = true, value_name = "SECTION.KEY=VALUE")]
    set: Vec<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the daemon
    Run,
    /// Show alerts and summaries for a few made-up threads, with no broker or settings
    Demo,
    /// Run files of events through the engine, and print its records as JSON Lines
    Replay(replay::Args),
    /// Turn a forum's export into events
    Import(Box<import::Args>),
    /// Check the settings, ONNX Runtime and the models
    Check(check::Args),
    /// Measure the helpfulness model on a history with votes
    Eval(eval::Args),
    /// Print the thresholds at which a given share of replies alert
    Calibrate(calibrate::Args),
    /// Write the tensors that the helpfulness model is trained on
    Dataset(dataset::Args),
    /// Install the ONNX Runtime library
    Setup,
}

pub fn main() -> ExitCode {
    match Cli::parse().execute() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("threadsift: {error:#}");
            ExitCode::FAILURE
        }
    }
}

impl Cli {
    fn execute(self) -> Result<()> {
        let settings = self.settings()?;
        start_logging(settings.log_level);
        match self.command {
            Command::Run => daemon::run(settings),
            Command::Demo => demo::run(&settings),
            Command::Replay(args) => replay::run(args, settings),
            Command::Import(args) => import::run(*args, &settings),
            Command::Check(args) => check::run(args, &settings),
            Command::Setup => setup::run(&settings),
            Command::Eval(args) => eval::run(args, settings),
            Command::Calibrate(args) => calibrate::run(args, settings),
            Command::Dataset(args) => dataset::run(args, settings),
        }
    }

    fn settings(&self) -> Result<Settings> {
        let mut layers = Layers::defaults();
        if let Some(file) = &self.config {
            layers.add_file(file)?;
        }
        layers.add_environment()?;
        for assignment in &self.set {
            layers.add_assignment(assignment)?;
        }
        Settings::read(layers)
    }
}

fn start_logging(level: Level) {
    // librdkafka repeats every failure for each client and attempt; we report it once.
    let kafka = if level >= Level::DEBUG { LevelFilter::DEBUG } else { LevelFilter::OFF };
    // Other libraries stay at warnings: below that, they print settings and payloads.
    let targets = Targets::new()
        .with_default(level.min(Level::WARN))
        .with_targets([("librdkafka", kafka), ("rdkafka::client", kafka)])
        .with_target("threadsift", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .with_target(false);
    tracing_subscriber::registry().with(lines).with(targets).init();
}

/// A reader such as `head` has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
