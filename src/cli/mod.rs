//! The command line.

mod calibrate;
mod check;
mod dataset;
mod demo;
mod eval;
mod history;
mod import;
mod manual;
mod progress;
mod readable;
mod replay;
mod setup;
mod subscribers;
mod summaries;

use std::io;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::Level;

use crate::settings::{LogFormat, Misconfigured, Sources};
use crate::{daemon, logging};

/// `EX_CONFIG`, after which the systemd unit does not restart.
const MISCONFIGURED: u8 = 78;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(flatten)]
    sources: Sources,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the daemon
    Run,
    /// Play a few made-up threads through the daemon, and show its page. Needs no settings
    Demo,
    /// Run files of events through the engine, and print its records as JSON Lines
    Replay(replay::Args),
    /// Turn a forum's export into events
    Import(Box<import::Args>),
    /// Manage who is told of what, through a running daemon
    Subscribers(Box<subscribers::Args>),
    /// Check the settings, ONNX Runtime and the models
    Check(check::Args),
    /// Measure a model: helpfulness on a history with votes, or summaries
    Eval(eval::Args),
    /// Print the thresholds at which a given share of replies alert
    Calibrate(calibrate::Args),
    /// Write the tensors that a model is trained on
    Dataset(dataset::Args),
    /// Install the ONNX Runtime library
    Setup,
    /// Write the man pages and shell completions into a directory
    Manual(manual::Args),
}

/// Returns the exit status.
pub fn main() -> u8 {
    match Cli::parse().execute() {
        Ok(()) => 0,
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            logging::last_words(&error);
            if error.is::<Misconfigured>() { MISCONFIGURED } else { 1 }
        }
    }
}

impl Cli {
    fn execute(self) -> Result<()> {
        let settings = self.sources.read().map_err(Misconfigured);
        let (level, format) = match &settings {
            Ok(settings) => (settings.log_level, settings.log_format),
            Err(_) => (Level::INFO, LogFormat::Text),
        };
        logging::start(level, format);
        let settings = settings?;
        match self.command {
            Command::Run => daemon::run(settings, self.sources),
            Command::Demo => demo::run(settings, self.sources),
            Command::Replay(args) => replay::run(args, settings),
            Command::Import(args) => import::run(*args, &settings),
            Command::Subscribers(args) => subscribers::run(*args, &settings),
            Command::Check(args) => check::run(args, &settings),
            Command::Manual(args) => manual::run(&args, Self::command()),
            Command::Setup => setup::run(&settings),
            Command::Eval(args) => eval::run(args, settings),
            Command::Calibrate(args) => calibrate::run(args, settings),
            Command::Dataset(args) => dataset::run(args, settings),
        }
    }
}

/// A reader such as `head` has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
