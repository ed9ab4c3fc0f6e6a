//! `threadsift run`: one thread that processes events, and an async runtime for all that waits.

mod control;
mod data_dir;
mod metrics;
mod processor;
mod reload;
mod status;
mod systemd;

use std::sync::{Arc, mpsc};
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

use crate::discourse::Discourse;
use crate::log;
use crate::models::load_engine;
use crate::settings::{Misconfigured, Settings, Sources};

/// How long the batch in hand may take after a signal. An unfinished one is redone at next start.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(8);

/// `sources` are read again on SIGHUP.
pub fn run(settings: Settings, sources: Sources) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(serve(settings, sources))
}

async fn serve(settings: Settings, sources: Sources) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let (reloaded, reloads) = mpsc::channel();
    tokio::spawn(reload::on_each(signal(SignalKind::hangup())?, sources, reloaded));
    let data_dir = DataDir::open(settings.data_dir.as_deref())?;
    let log = log::open(&settings, &data_dir)?;
    let listener = TcpListener::bind(settings.http_listen).await.with_context(|| {
        format!("cannot listen on {}; set `http.listen` to a free address", settings.http_listen)
    })?;
    let (control, metrics) = (Arc::new(Control::default()), Arc::new(Metrics::default()));
    let engine = load_engine(&settings).map_err(Misconfigured)?;
    let processor = Processor::new(engine, &settings.state, metrics.clone()).with_reloads(reloads);
    info!(http = %listener.local_addr()?, data_dir = %data_dir.path().display(), "starting");
    tokio::spawn(systemd::report(control.clone(), metrics.clone()));
    let discourse = Discourse::new(&settings.discourse, log.clone(), metrics.clone())?;
    let webhook = discourse.as_ref().map(Discourse::webhook).unwrap_or_default();
    let routes = status::routes(control.clone(), metrics).merge(webhook);
    tokio::spawn(axum::serve(listener, routes).into_future());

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
    systemd::stopping();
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
