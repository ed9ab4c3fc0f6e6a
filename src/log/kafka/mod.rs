//! The daemon on Kafka. `docs/guarantees.md` says what it promises, and why that holds.

mod changelog;
mod clients;
mod homes;
mod inbox;
mod intake;
mod membership;
mod outlet;
mod polling;
mod restore;
mod session;
mod topics;
mod writer;

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use tracing::warn;

use clients::Clients;
use homes::LocalCopies;
pub use homes::home_of;
use intake::Intake;
use outlet::KafkaOutlet;
use session::Session;
use topics::Cluster;

use super::{Cursor, Log, Outlet, Submission, Timer};
use crate::daemon::{Control, DataDir, Processor};
use crate::logging::causes;
use crate::settings::Settings;
use crate::state::is_damage;

/// How long one request to a broker may take.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

/// Damage that is back sooner than this lies in the changelog or the disk, and ends the process.
const REBUILD_INTERVAL: Duration = Duration::from_hours(1);

/// A failure that a fresh connection may cure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Interrupted(String);

pub struct Kafka {
    settings: Settings,
    clients: Clients,
    intake: OnceLock<Intake>,
}

impl Kafka {
    /// Checks the settings. Nothing connects until it is used.
    pub fn new(settings: &Settings) -> Result<Self> {
        let clients = Clients::new(&settings.kafka)?;
        Ok(Self { settings: settings.clone(), clients, intake: OnceLock::new() })
    }

    /// Tries the broker and the topics without changing anything, and says what it found.
    pub fn check(&self) -> Result<String> {
        Cluster::connect(&self.clients, &self.settings)?.check()
    }
}

impl Log for Kafka {
    fn append(&self, events: Vec<Submission>) -> Result<()> {
        let intake = match self.intake.get() {
            Some(intake) => intake,
            None => {
                let intake = Intake::connect(&self.clients, &self.settings)?;
                self.intake.get_or_init(|| intake)
            }
        };
        intake.append(&events)
    }

    /// Every Kafka failure has the same remedy: drop the clients and what is in memory, and start
    /// over. The new producer's epoch ends any transaction whose outcome was unknown, and the
    /// changelog then tells what was committed.
    fn process(
        &self,
        mut processor: Processor,
        data_dir: &DataDir,
        control: &Control,
    ) -> Result<()> {
        let copies = LocalCopies::new(data_dir.private_directory("threads")?);
        let mut rebuild = Timer::every(REBUILD_INTERVAL);
        while control.carries_on() {
            let result =
                Session::open(&self.clients, &self.settings, &data_dir.instance(), &copies)
                    .and_then(|session| session.run(&mut processor, control));
            control.set_ready(false);
            match result {
                Ok(()) => {}
                Err(error) if is_damage(&error) && rebuild.is_due() => {
                    let changelog = &self.settings.kafka.topics.changelog;
                    warn!("{error:#}; rebuilding local state from {changelog}");
                    copies.remove_all()?;
                }
                Err(error) if is_refusal(&error) => {
                    return Err(error).context(
                        "Kafka refuses this user; docs/kafka.md lists the rights it needs",
                    );
                }
                Err(error) if error.is::<KafkaError>() || error.is::<Interrupted>() => {
                    warn!("{}; connecting again", causes(&error));
                    processor.metrics().reconnects.inc();
                    thread::park_timeout(RECONNECT_PAUSE);
                }
                Err(error) => return Err(data_dir.explain(error)),
            }
        }
        Ok(())
    }

    fn outlet(self: Arc<Self>, cursor: Cursor) -> Box<dyn Outlet> {
        Box::new(KafkaOutlet::new(self, cursor))
    }
}

fn is_refusal(error: &anyhow::Error) -> bool {
    let code = match error.downcast_ref() {
        Some(KafkaError::Transaction(error)) => Some(error.code()),
        other => other.and_then(KafkaError::rdkafka_error_code),
    };
    matches!(
        code,
        Some(
            Code::TopicAuthorizationFailed
                | Code::GroupAuthorizationFailed
                | Code::ClusterAuthorizationFailed
                | Code::TransactionalIdAuthorizationFailed
        )
    )
}
