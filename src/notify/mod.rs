//! Brings alerts and summaries to the people who follow them. See `docs/notifications.md`.
//!
//! `intake` stores each record and queues it for its followers, `dispatch` wakes a `courier` for
//! each channel that has something due, and `channels` sends it. The outbox holds no forum text:
//! a message is written as it leaves, so edits and retractions apply to all that still waits.

mod channels;
mod courier;
mod dispatch;
mod explain;
mod gates;
mod intake;
mod links;
mod matching;
mod message;
pub mod outbox;
mod public_check;
pub mod store;
mod subscriber;
mod tokens;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use tokio::sync::{Notify, watch};

pub use channels::{Outcome, Transports, is_public};
pub use courier::Trial;
pub use explain::{Explanation, explain};
pub use gates::Gates;
pub use intake::take_in;
pub use links::Links;
pub use message::{Card, Quote};
pub use public_check::{PostRef, PublicCheck, Standing};
use store::Store;
pub use subscriber::*;
pub use tokens::{Purpose, Signer, Token, random_secret};

use crate::daemon::{Control, DataDir, Metrics};
use crate::log::Log;
use crate::settings::{AlertSettings, Misconfigured, NotifySettings, Role, Settings};

/// The longest time between two rounds of tidying.
const TIDY_INTERVAL: Duration = Duration::from_secs(10);

/// The operator's settings that decide who is told of what, and when.
#[derive(Debug, Clone)]
pub struct Policy {
    pub notify: NotifySettings,
    pub alerts: AlertSettings,
}

impl Policy {
    pub fn new(settings: &Settings) -> Self {
        Self { notify: settings.notify.clone(), alerts: settings.alerts.clone() }
    }
}

pub struct Notifier {
    pub store: Store,
    pub links: Links,
    pub policy: Arc<Policy>,
    transports: Transports,
    public_check: Option<Arc<dyn PublicCheck>>,
    metrics: Arc<Metrics>,
    /// How long an alert's text is kept.
    text_retention: Duration,
    tidy_interval: Duration,
    /// No scorer runs in this process, so readiness and signs of life are ours to give.
    alone: bool,
    stopping: Notify,
    outbox_changed: Notify,
    journal_changed: watch::Sender<()>,
}

impl Notifier {
    pub fn open(settings: &Settings, data_dir: &DataDir, metrics: Arc<Metrics>) -> Result<Self> {
        let Settings { notify, state, web, .. } = settings;
        let store = Store::open(&data_dir.private_directory("notifier")?.join("notifier.db"))?;
        let signer = Signer::new(&store.blocking_write(store::signing_key)?);
        Ok(Self {
            links: Links::new(signer, web.public_url.clone(), notify.link_lifetime),
            store,
            policy: Arc::new(Policy::new(settings)),
            transports: Transports::new(notify.mail.as_ref()).map_err(Misconfigured)?,
            public_check: None,
            metrics,
            text_retention: state.retention.unwrap_or(Duration::MAX).min(notify.keep),
            tidy_interval: state.erase_step().min(TIDY_INTERVAL),
            alone: settings.role == Role::Notifier,
            stopping: Notify::new(),
            outbox_changed: Notify::new(),
            journal_changed: watch::Sender::new(()),
        })
    }

    /// Has every notification wait until `check` finds the posts that it quotes public.
    pub fn with_public_check(self, check: Arc<dyn PublicCheck>) -> Self {
        Self { public_check: Some(check), ..self }
    }

    /// Changes whenever an alert arrives, is updated or is retracted.
    pub fn watch_journal(&self) -> watch::Receiver<()> {
        self.journal_changed.subscribe()
    }

    /// Reads the log and delivers, until it is stopped or the database fails.
    pub async fn run(self: Arc<Self>, log: Arc<dyn Log>, control: Arc<Control>) -> Result<()> {
        self.work(log, control).await.map_err(|error| self.store.explain(error))
    }

    async fn work(self: &Arc<Self>, log: Arc<dyn Log>, control: Arc<Control>) -> Result<()> {
        let (hold, now) = (self.policy.notify.hold, Timestamp::now());
        self.store.write(move |db| outbox::resume(db, now + hold)).await?;
        let (report, failure) = tokio::sync::oneshot::channel();
        std::thread::Builder::new().name("intake".into()).spawn({
            let notifier = self.clone();
            move || report.send(intake::run(&notifier, log, &control))
        })?;
        let intake_failure = async {
            failure.await.context("the notifier's intake panicked")??;
            // It was stopped, and the dispatcher is still finishing.
            std::future::pending().await
        };
        tokio::select! {
            result = dispatch::run(self) => result,
            result = self.keep_tidy() => result,
            result = intake_failure => result,
        }
    }

    /// A message that does not arrive within a short while is sent again at the next start.
    pub fn stop(&self) {
        self.stopping.notify_one();
    }

    async fn keep_tidy(&self) -> Result<()> {
        loop {
            let now = Timestamp::now();
            let (texts, history) = (now - self.text_retention, now - self.policy.notify.keep);
            while self.store.note(move |db| store::prune(db, texts, history)).await? {}
            self.store.erase_traces().await?;
            tokio::time::sleep(self.tidy_interval).await;
        }
    }

    fn announce_changes(&self) {
        self.outbox_changed.notify_one();
        self.journal_changed.send_replace(());
    }
}
