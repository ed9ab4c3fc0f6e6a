//! `threadsift run`: one thread that processes events, and an async runtime for all that waits.

mod control;
mod data_dir;
mod metrics;
mod processor;
mod status;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tracing::{info, warn};

pub use control::Control;
pub use data_dir::DataDir;
pub use metrics::Metrics;
pub use processor::{Output, Processor, Stores};

use crate::log;
use crate::models::load_engine;
use crate::settings::Settings;

/// How long the batch in hand may take after a signal. An unfinished one is redone at next start.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(8);

pub fn run(settings: Settings) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(serve(settings))
}

async fn serve(settings: Settings) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let data_dir = DataDir::open(settings.data_dir.as_deref())?;
    let log = log::open(&settings, &data_dir)?;
    let listener = TcpListener::bind(settings.http_listen).await.with_context(|| {
        format!("cannot listen on {}; set `http.listen` to a free address", settings.http_listen)
    })?;
    let (control, metrics) = (Arc::new(Control::default()), Arc::new(Metrics::default()));
    let processor = Processor::new(load_engine(&settings)?, &settings.state, metrics.clone());
    info!(http = %listener.local_addr()?, data_dir = %data_dir.path().display(), "starting");
    tokio::spawn(axum::serve(listener, status::routes(control.clone(), metrics)).into_future());

    let (report, mut finished) = oneshot::channel();
    let worker = std::thread::Builder::new().name("processor".into()).spawn({
        let (log, control) = (log.clone(), control.clone());
        move || report.send(log.process(processor, &data_dir, &control))
    })?;
    tokio::select! {
        result = &mut finished => return result.context("the processing thread panicked")?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    info!("stopping");
    control.stop();
    worker.thread().unpark();
    match tokio::time::timeout(SHUTDOWN_GRACE, finished).await {
        Ok(result) => result.context("the processing thread panicked")??,
        Err(_) => {
            warn!("the last batch did not finish in time; it will be done again at next start")
        }
    }
    Ok(())
}
