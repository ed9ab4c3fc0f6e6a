//! What an operator meets first: importing history, connecting Discourse, and running a service.

#[path = "../support/mod.rs"]
mod support;

mod live;
mod stand_in;

mod crawl;
mod exports;
mod last_look;
mod online;
mod package;
mod service;
mod sign_in;
mod tables;
mod webhook;

use std::ffi::OsStr;
use std::path::PathBuf;

use serde_json::Value;

use support::{from_lines, threadsift};

/// What `threadsift import` gave.
struct Imported {
    events: Vec<Value>,
    report: String,
    succeeded: bool,
}

impl Imported {
    fn by(command: &mut std::process::Command) -> Self {
        let output = command.output().unwrap();
        let events = from_lines(&String::from_utf8(output.stdout).unwrap());
        let report = String::from_utf8(output.stderr).unwrap();
        Self { events, report, succeeded: output.status.success() }
    }

    fn column(&self, field: &str) -> Value {
        self.events.iter().map(|event| event[field].clone()).collect()
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        assert!(self.report.contains(text), "{text:?} is not in:\n{}", self.report);
        self
    }
}

fn import(file: impl AsRef<OsStr>, options: &[&str]) -> Imported {
    Imported::by(threadsift().arg("import").arg(file).args(options))
}

fn export(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/adoption/exports", name].iter().collect()
}
