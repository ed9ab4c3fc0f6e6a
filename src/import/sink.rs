//! Where imported events go.

use std::io::{self, Write};

use anyhow::Result;
use indicatif::ProgressBar;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;

use super::Spool;
use crate::log::kafka::Kafka;
use crate::log::{Log, Submission};
use crate::settings::Settings;
use crate::web::Client;

const BATCH_BYTES: usize = 1 << 20;

pub enum Sink {
    StandardOutput,
    Kafka(Box<Kafka>),
    /// Only `run` opens the embedded log, so events reach it through the API.
    Daemon(Client),
}

impl Sink {
    /// The daemon's input. It is tried at once, and not after an hour of reading.
    pub fn connect(settings: &Settings) -> Result<Self> {
        let sink = match settings.kafka.brokers {
            Some(_) => Self::Kafka(Box::new(Kafka::new(settings)?)),
            None => Self::Daemon(Client::new(settings, None)?),
        };
        sink.deliver(&[]).map(|()| sink)
    }

    pub fn drain(&self, spool: &Spool, progress: &ProgressBar) -> Result<()> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        spool.for_each(|event| {
            bytes += event.len();
            batch.push(event.to_vec());
            progress.inc(1);
            if bytes >= BATCH_BYTES {
                bytes = 0;
                self.deliver(&std::mem::take(&mut batch))?;
            }
            Ok(())
        })?;
        self.deliver(&batch)
    }

    fn deliver(&self, events: &[Vec<u8>]) -> Result<()> {
        let lines =
            || events.iter().flat_map(|event| [&event[..], b"\n"]).collect::<Vec<_>>().concat();
        match self {
            Self::StandardOutput => Ok(io::stdout().write_all(&lines())?),
            Self::Kafka(kafka) => {
                let events = events.iter().map(|json| Submission::parse(json));
                kafka.append(events.collect::<Result<_, _>>()?)
            }
            Self::Daemon(daemon) => {
                let request = daemon.request(Method::POST, &["events"]).body(lines());
                daemon.send(request.header(CONTENT_TYPE, "application/x-ndjson")).map(drop)
            }
        }
    }
}
