//! A Kafka node, run by `tests/kafka`.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use tempfile::TempDir;

use crate::support::succeed;

pub struct Broker {
    pub address: String,
    /// `None` for the node that all tests share, which `tests/run` stops.
    own: Option<TempDir>,
}

impl Broker {
    pub fn shared() -> Arc<Self> {
        static SHARED: OnceLock<Arc<Broker>> = OnceLock::new();
        SHARED.get_or_init(|| Self::start(None, "")).clone()
    }

    /// A node that one test may kill.
    pub fn own() -> Arc<Self> {
        Self::start(Some(TempDir::new().unwrap()), "")
    }

    pub fn secure() -> Arc<Self> {
        Self::start(Some(TempDir::new().unwrap()), "1")
    }

    fn start(own: Option<TempDir>, secure: &str) -> Arc<Self> {
        let mut broker = Self { address: String::new(), own };
        let printed = succeed(broker.script("start").env("KAFKA_SECURE", secure));
        printed.lines().last().unwrap().clone_into(&mut broker.address);
        Arc::new(broker)
    }

    pub fn directory(&self) -> &Path {
        self.own.as_ref().unwrap().path()
    }

    pub fn script(&self, verb: &str) -> Command {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka"));
        command.arg(verb).envs(self.own.iter().map(|directory| ("KAFKA_NODE", directory.path())));
        command
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        if self.own.is_some() {
            let _ = self.script("stop").status();
        }
    }
}
