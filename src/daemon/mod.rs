//! `threadsift run`: one thread that processes events, and an async runtime for all that waits.

mod control;
mod data_dir;
mod metrics;
mod processor;
mod reload;
mod score_spread;
mod status;
mod systemd;

use std::future::pending;
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tracing::{info, warn};

pub use control::Control;
pub use data_dir::DataDir;
pub use metrics::Metrics;
pub use processor::{Output, Processor, Stores};

use crate::discourse::Discourse;
use crate::log;
use crate::models::load_engine;
use crate::notify::Notifier;
use crate::settings::{Misconfigured, Role, Settings, Sources};
use crate::web::{self, App};

/// How long the batch in hand may take after a signal. An unfinished one is redone at next start.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(8);

/// `sources` are read again on SIGHUP.
pub fn run(settings: Settings, sources: Sources) -> Result<()> {
    run_during(settings, sources, async |_| pending().await)
}

/// Runs until a signal comes or `errand`, which is given the HTTP address, is done.
pub fn run_during(
    settings: Settings,
    sources: Sources,
    errand: impl AsyncFnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(serve(settings, sources, errand));
    // A request may be waiting for a broker that is down.
    runtime.shutdown_timeout(Duration::from_millis(500));
    result
}

async fn serve(
    settings: Settings,
    sources: Sources,
    errand: impl AsyncFnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let (reloaded, reloads) = mpsc::channel();
    tokio::spawn(reload::on_each(signal(SignalKind::hangup())?, sources, reloaded));
    let data_dir = Arc::new(DataDir::open(settings.data_dir.as_deref())?);
    let log = log::open(&settings, &data_dir)?;
    let listener = TcpListener::bind(settings.http_listen).await.with_context(|| {
        format!("cannot listen on {}; set `http.listen` to a free address", settings.http_listen)
    })?;
    let address = listener.local_addr()?;
    let (control, metrics) = (Arc::new(Control::default()), Arc::new(Metrics::default()));
    let engine = (settings.role != Role::Notifier).then(|| load_engine(&settings));
    let engine = engine.transpose().map_err(Misconfigured)?;
    let discourse = Discourse::new(&settings.discourse, log.clone(), metrics.clone())?;
    let notifier = (settings.role != Role::Scorer)
        .then(|| Notifier::open(&settings, &data_dir, metrics.clone()))
        .transpose()?
        .map(|notifier| match &discourse {
            Some(discourse) => Arc::new(notifier.with_public_check(discourse.public_check())),
            None => Arc::new(notifier),
        });
    let app = App::new(&settings, &data_dir, log.clone(), notifier.clone(), metrics.clone())?;
    info!(http = %address, data_dir = %data_dir.path().display(), "starting");
    tokio::spawn(systemd::report(control.clone(), metrics.clone()));
    if let (Some(discourse), Some(notifier)) = (&discourse, &notifier) {
        tokio::spawn(discourse.clone().patrol(notifier.clone()));
    }
    let forum_routes = discourse.map(|discourse| discourse.routes(&app)).unwrap_or_default();
    let routes =
        status::routes(control.clone(), metrics.clone()).merge(web::routes(app, forum_routes));
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, routes).into_future());

    // Each half ends by itself only when it fails.
    let mut halves = JoinSet::new();
    if let Some(notifier) = &notifier {
        halves.spawn(notifier.clone().run(log.clone(), control.clone()));
    }
    let mut worker = None;
    if let Some(engine) = engine {
        let processor = Processor::new(engine, &settings.state, metrics).with_reloads(reloads);
        let (report, finished) = oneshot::channel();
        let (control, data_dir) = (control.clone(), data_dir.clone());
        let process = move || report.send(log.process(processor, &data_dir, &control));
        worker = Some(std::thread::Builder::new().name("processor".into()).spawn(process)?);
        halves.spawn(async { finished.await.context("the processing thread panicked")? });
    }
    let result = tokio::select! {
        Some(ended) = halves.join_next() => ended?,
        result = errand(address) => result,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    info!("stopping");
    systemd::stopping();
    control.stop();
    worker.inspect(|worker| worker.thread().unpark());
    notifier.inspect(|notifier| notifier.stop());
    match tokio::time::timeout(SHUTDOWN_GRACE, halves.join_all()).await {
        Ok(results) => results.into_iter().fold(result, Result::and),
        Err(_) => {
            warn!("the last batch did not finish in time; it will be done again at next start");
            result
        }
    }
}
