//! The daemon on Kafka. `docs/guarantees.md` says what it promises, and why that holds.

mod changelog;
mod clients;
mod homes;
mod inbox;
mod membership;
mod restore;
mod session;
mod topics;
mod writer;

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use tracing::warn;

pub use clients::Clients;
use homes::LocalCopies;
pub use homes::home_of;
use session::Session;
pub use topics::check;

use crate::daemon::{Control, DataDir, Processor};
use crate::settings::Settings;
use crate::state::is_damage;

/// How long one request to a broker may take.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

/// A failure that a fresh connection may cure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Interrupted(String);

/// Processes events until told to stop.
///
/// Every Kafka failure has the same remedy: drop the clients and what is in memory, and start
/// over. The new producer's epoch ends any transaction whose outcome was unknown, and the
/// changelog then tells what was committed.
pub fn run(
    clients: &Clients,
    settings: &Settings,
    data_dir: &DataDir,
    mut processor: Processor,
    control: &Control,
) -> Result<()> {
    let copies = LocalCopies::new(data_dir.private_directory("threads")?);
    let mut rebuilt = false;
    while !control.is_stopping() {
        let result = Session::open(clients, settings, &data_dir.instance(), &copies)
            .and_then(|session| session.run(&mut processor, control));
        control.set_ready(false);
        match result {
            Ok(()) => {}
            Err(error) if is_damage(&error) && !rebuilt => {
                warn!("{error:#}; rebuilding local state from {}", settings.kafka.topics.changelog);
                copies.remove_all()?;
                rebuilt = true;
            }
            Err(error) if is_refusal(&error) => {
                return Err(error)
                    .context("Kafka refuses this user; docs/kafka.md lists the rights it needs");
            }
            Err(error) if error.is::<KafkaError>() || error.is::<Interrupted>() => {
                warn!("{error:#}; connecting again");
                processor.metrics().reconnects.inc();
                thread::park_timeout(RECONNECT_PAUSE);
            }
            Err(error) if error.is::<rusqlite::Error>() => {
                return Err(error.context(data_dir.advice()));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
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
