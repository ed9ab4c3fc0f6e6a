//! Applies new thresholds and a new log level on SIGHUP.

use std::sync::mpsc::Sender;

use tokio::signal::unix::Signal;
use tracing::{error, info};

use crate::logging;
use crate::settings::{AlertSettings, Settings, Sources};

pub(super) async fn on_each(mut hangup: Signal, sources: Sources, engine: Sender<AlertSettings>) {
    while hangup.recv().await.is_some() {
        match sources.read() {
            Ok(Settings { alerts, log_level, .. }) => {
                logging::set_level(log_level);
                // A process that only notifies has no engine to tell.
                let _ = engine.send(alerts);
                info!("reloaded the thresholds and the log level; other settings need a restart");
            }
            Err(error) => error!("keeping the old settings: {error:#}"),
        }
    }
}
