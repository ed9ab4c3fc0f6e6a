//! The daemon as a process, on Apache Kafka.

#[path = "../support/mod.rs"]
mod support;

mod broker;
mod chaos;
mod site;

mod logs;
mod notifier;
mod operation;
mod producers;
mod recovery;
mod removal;
mod security;

use support::{PATIENCE, daemon, eventually};
