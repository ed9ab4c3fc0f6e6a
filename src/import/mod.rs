//! Turns a forum's history into events, in time order. `docs/importing.md` lists the formats.

mod crawl;
mod discourse;
mod format;
mod reddit;
mod report;
mod sink;
mod spool;
mod stack_exchange;
mod table;

use std::fmt::Display;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use jiff::Timestamp;
use serde::de::DeserializeOwned;

pub use crawl::Crawl;
pub use format::Format;
pub use report::Report;
use report::Skip;
pub use sink::Sink;
pub use spool::Spool;
pub use table::{Dates, Mapping};

use crate::event::{Action, Arrival, Draft, Event, Kind, MAX_EVENT_BYTES, Rejection};
use crate::lines::{Lines, open_text};
use crate::settings::{Categories, Site};

/// How much of a file is looked at to tell its format and its header.
const HEAD_BYTES: u64 = 256 * 1024;

pub struct Options {
    pub format: Option<Format>,
    pub mapping: Mapping,
    pub dates: Dates,
    /// For posts that have none.
    pub topic: Option<String>,
    /// Completes addresses that are only paths.
    pub site: Option<Site>,
    pub categories: Categories,
}

pub struct Import<'a> {
    options: &'a Options,
    spool: &'a Spool,
    pub report: Report,
    /// The latest time so far. An undated event is sorted there, behind all that came before it.
    clock: Timestamp,
}

/// An export, as text.
struct Source {
    name: String,
    text: Box<dyn Read + Send>,
}

impl<'a> Import<'a> {
    pub fn new(options: &'a Options, spool: &'a Spool) -> Self {
        Self { options, spool, report: Report::default(), clock: Timestamp::MIN }
    }

    /// After an error, what was read up to it is kept.
    pub fn read_file(&mut self, path: &Path, progress: &ProgressBar) -> Result<()> {
        let (name, mut text) = (path.display().to_string(), open_text(path, progress)?);
        let mut head = Vec::new();
        let read = (&mut text).take(HEAD_BYTES).read_to_end(&mut head);
        read.with_context(|| format!("cannot read {name}"))?;
        let source =
            Source { name: name.clone(), text: Box::new(Cursor::new(head.clone()).chain(text)) };
        self.read(source, &String::from_utf8_lossy(&head)).context(name)
    }

    fn read(&mut self, source: Source, head: &str) -> Result<()> {
        let mapped = !self.options.mapping.is_empty();
        match self.options.format.map_or_else(|| Format::recognise(head, mapped), Ok)? {
            Format::StackExchange => stack_exchange::read(source, self),
            Format::Reddit => reddit::read_dump(source, self),
            Format::RedditApi => reddit::read_threads(source, self),
            Format::Discourse => discourse::read(source, self),
            Format::Csv => table::read_csv(source, head, self),
            Format::Jsonl => table::read_json_lines(source, self),
        }
    }

    /// Keeps a post, or notes why it is skipped. Only a failure of the spool is an error.
    fn take(&mut self, post: Result<Draft, Skip>, place: impl Display) -> Result<()> {
        let time = post.as_ref().ok().and_then(|draft| match draft.kind {
            Kind::Post => draft.created_at,
            _ => draft.updated_at,
        });
        self.take_at(time, post, place)
    }

    /// The same, with the time by which it is sorted.
    fn take_at(
        &mut self,
        time: Option<Timestamp>,
        post: Result<Draft, Skip>,
        place: impl Display,
    ) -> Result<()> {
        match post.and_then(|draft| self.complete(draft)) {
            Ok((draft, json)) => {
                self.clock = self.clock.max(time.unwrap_or(self.clock));
                self.report.undated += u64::from(draft.history);
                self.report.bare_paths |= draft.url.is_some_and(|url| url.starts_with('/'));
                self.spool.push(time.unwrap_or(self.clock), draft.original == Some(true), &json)?;
            }
            Err(skip) => self.report.skip(skip, place),
        }
        Ok(())
    }

    /// Fills in what the options know. What the daemon would reject is rejected here.
    fn complete(&self, mut draft: Draft) -> Result<(Draft, Vec<u8>), Skip> {
        if draft.kind == Kind::Post {
            draft.topic = draft.topic.or_else(|| self.options.topic.clone());
        }
        if let (Some(site), Some(path)) = (&self.options.site, &mut draft.url)
            && path.starts_with('/')
        {
            *path = format!("{site}{path}");
        }
        // No text is ever rejected, and cleaning it would take half of an import's time.
        let body = draft.body.as_mut().map(std::mem::take);
        let arrival = Arrival { now: Timestamp::now(), recorded_at: None };
        if let Action::Write(_, post) = Event::parse(&draft.to_json(), arrival)?.action {
            draft.history |=
                post.created_at.is_none() && (draft.kind, draft.visibility) == (Kind::Post, None);
        }
        draft.body = body;
        let json = draft.to_json();
        if json.len() > MAX_EVENT_BYTES {
            return Err(Rejection::TooLarge.into());
        }
        Ok((draft, json))
    }
}

impl Source {
    /// Takes each line as a JSON object, so that a bad line costs only itself.
    fn each_line<T: DeserializeOwned>(
        self,
        import: &mut Import<'_>,
        mut convert: impl FnMut(T) -> Result<Draft, Skip>,
    ) -> Result<()> {
        let mut lines = Lines::new(self.name, self.text);
        while let Some(line) = lines.next_line()? {
            let post = Skip::unless_json(line).and_then(&mut convert);
            import.take(post, lines.place())?;
        }
        Ok(())
    }

    /// One JSON document, or several in a row.
    fn documents<T: DeserializeOwned>(self) -> impl Iterator<Item = serde_json::Result<T>> {
        serde_json::Deserializer::from_reader(BufReader::new(self.text)).into_iter()
    }
}
