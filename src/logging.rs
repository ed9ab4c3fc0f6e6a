//! Logs on standard error: for a terminal, for journald, or as JSON.

use std::fmt;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Registry, reload};

use crate::settings::LogFormat;

static LOGGER: OnceLock<Logger> = OnceLock::new();

struct Logger {
    filter: reload::Handle<Targets, Registry>,
    read_by_a_program: bool,
}

/// The first call in a process decides the format.
pub fn start(level: Level, format: LogFormat) {
    LOGGER.get_or_init(|| {
        let (filter, handle) = reload::Layer::new(targets(level));
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(io::stderr)
            .with_ansi(io::stderr().is_terminal())
            .with_target(false);
        let journal = writes_to_journal();
        let lines = match format {
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
            LogFormat::Text if journal => lines.event_format(Journal).boxed(),
            LogFormat::Text => lines.boxed(),
        };
        tracing_subscriber::registry().with(filter).with(lines).init();
        Logger { filter: handle, read_by_a_program: journal || format == LogFormat::Json }
    });
}

pub fn set_level(level: Level) {
    if let Some(Logger { filter, .. }) = LOGGER.get() {
        filter.reload(targets(level)).expect("the logger lives as long as the process");
    }
}

/// An error and its causes on one line. Some libraries already put the cause in their message.
pub fn causes(error: &anyhow::Error) -> String {
    let messages = error.chain().map(ToString::to_string);
    let join = |said: String, cause: String| {
        if said.contains(&cause) { said } else { format!("{said}: {cause}") }
    };
    messages.reduce(join).unwrap_or_default()
}

/// Says why the process ends.
pub fn last_words(error: &anyhow::Error) {
    match LOGGER.get() {
        Some(logger) if logger.read_by_a_program => tracing::error!("{}", causes(error)),
        _ => eprintln!("threadsift: {}", causes(error)),
    }
}

fn targets(level: Level) -> Targets {
    // librdkafka repeats every failure for each client and attempt; we report it once.
    let kafka = if level >= Level::DEBUG { LevelFilter::DEBUG } else { LevelFilter::OFF };
    // Other libraries stay at warnings: below that, they print settings and payloads.
    Targets::new()
        .with_default(level.min(Level::WARN))
        .with_targets([("librdkafka", kafka), ("rdkafka::client", kafka)])
        .with_target("threadsift", level)
}

/// The variable alone does not tell, since a program that systemd started passes it on.
fn writes_to_journal() -> bool {
    let stderr = io::stderr().as_fd().try_clone_to_owned().and_then(|fd| File::from(fd).metadata());
    let stream = stderr.map(|stream| format!("{}:{}", stream.dev(), stream.ino()));
    stream.is_ok_and(|stream| std::env::var("JOURNAL_STREAM") == Ok(stream))
}

/// journald adds the time, and takes the priority from a prefix.
struct Journal;

impl<S, N> FormatEvent<S, N> for Journal
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut line: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let priority = match *event.metadata().level() {
            Level::ERROR => 3,
            Level::WARN => 4,
            Level::INFO => 6,
            Level::DEBUG | Level::TRACE => 7,
        };
        write!(line, "<{priority}>")?;
        context.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}
