//! `threadsift import`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use jiff::tz::TimeZone;

use super::progress::{progress, reading};
use crate::discourse::Forum;
use crate::import::{Crawl, Dates, Format, Import, Mapping, Options, Sink, Spool};
use crate::settings::{Settings, Site};

#[derive(clap::Args)]
pub struct Args {
    /// A forum's export: plain, gzip or zstd. `-` is standard input
    #[arg(value_name = "FILE", required_unless_present = "discourse")]
    files: Vec<PathBuf>,
    /// Read this forum's public threads instead. An import that stops carries on when repeated
    #[arg(long, value_name = "URL", conflicts_with_all = ["files", "format", "map", "site"])]
    discourse: Option<Site>,
    /// Send the events to the daemon's input, instead of printing them
    #[arg(long)]
    send: bool,
    /// The files' format. Default: told from each file's content
    #[arg(long)]
    format: Option<Format>,
    /// The forum's address, for an export whose links are only paths
    #[arg(long, value_name = "URL")]
    site: Option<Site>,
    /// The topic of posts that have none
    #[arg(long)]
    topic: Option<String>,
    /// The column of a table that fills a field, as in post_id=id,body=message
    #[arg(long, value_delimiter = ',', value_name = "FIELD=COLUMN")]
    map: Vec<String>,
    /// How a table writes dates that do not begin with the year, as in '%d/%m/%Y %H:%M'
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
    /// The zone of a table's times that name none, as in Europe/Paris
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = TimeZone::get)]
    time_zone: TimeZone,
}

pub fn run(args: Args, settings: &Settings) -> Result<()> {
    let options = Options {
        format: args.format,
        mapping: Mapping::new(&args.map)?,
        dates: Dates { format: args.date_format, zone: args.time_zone },
        topic: args.topic,
        site: args.discourse.clone().or(args.site),
        categories: settings.discourse.categories.clone(),
    };
    let sink = if args.send { Sink::connect(settings)? } else { Sink::StandardOutput };
    match args.discourse {
        Some(site) => {
            from_forum(Forum::new(site, settings.discourse.requests_per_minute)?, &options, &sink)
        }
        None => from_files(&args.files, &options, &sink),
    }
}

fn from_files(files: &[PathBuf], options: &Options, sink: &Sink) -> Result<()> {
    // A slip in the last name should not wait for the first dump to be read.
    for file in files {
        ensure!(file.as_os_str() == "-" || file.exists(), "there is no file {}", file.display());
    }
    let spool = Spool::temporary()?;
    let mut import = Import::new(options, &spool);
    let bar = reading(files);
    let failures: Vec<_> = (files.iter())
        .filter_map(|file| import.read_file(file, &bar).err())
        .map(|error| format!("{error:#}"))
        .collect();
    bar.finish_and_clear();
    eprint!("{}", import.report);
    if failures.is_empty() || spool.count()? > 0 {
        emit(&spool, sink)?;
    }
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}

fn from_forum(forum: Forum, options: &Options, sink: &Sink) -> Result<()> {
    let crawl = Crawl::new(forum, &options.categories, !matches!(sink, Sink::StandardOutput))?;
    let spool = crawl.spool()?;
    let mut import = Import::new(options, &spool);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(crawl.read(&mut import, &progress("Fetching", 0)))?;
    eprint!("{}", import.report);
    emit(&spool, sink)?;
    drop(spool);
    crawl.finish()
}

fn emit(spool: &Spool, sink: &Sink) -> Result<()> {
    let count = spool.count()?;
    ensure!(count > 0, "no post could be imported");
    // Whatever reads our output may be printing to the same terminal, so we fall silent first.
    if let Sink::StandardOutput = sink {
        eprintln!("imported {count}");
        return sink.drain(spool, &ProgressBar::hidden());
    }
    sink.drain(spool, &progress("Sending", count))?;
    eprintln!("sent {count}");
    Ok(())
}
