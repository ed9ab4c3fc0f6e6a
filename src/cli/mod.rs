//! The command line.

mod replay;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::model::{Runtime, runtime};
use crate::models::runtime_library;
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
    /// Run files of events through the engine, and print its records as JSON Lines
    Replay(replay::Args),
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
            Command::Replay(args) => replay::run(args, settings),
            Command::Setup => setup(&settings),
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

fn setup(settings: &Settings) -> Result<()> {
    let library = runtime_library(&settings.model)?;
    if Runtime::load(&library).is_err() {
        eprintln!("Fetching ONNX Runtime {}", runtime::VERSION);
        runtime::install(&library)?;
    }
    eprintln!("ONNX Runtime is installed at {}", library.display());
    Ok(())
}

fn start_logging(level: Level) {
    // Libraries get no finer level than this: at theirs, they print settings and payloads.
    let targets =
        Targets::new().with_default(level.min(Level::WARN)).with_target("threadsift", level);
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
