//! The daemon as systemd sees it. `tests/systemd` runs the package under the real one.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use regex::Regex;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use crate::live::Live;
use crate::support::daemon::Daemon;
use crate::support::standalone::{Api, reply};
use crate::support::{PATIENCE, file_of, from_lines, path_of, succeed, threadsift};

const TOKEN: &str = "an-admin-token-from-a-credential";

struct Unit {
    directory: TempDir,
    states: Receiver<String>,
}

impl Unit {
    fn new(settings: &str) -> Self {
        let directory = TempDir::new().unwrap();
        let socket = UnixDatagram::bind(directory.path().join("notify")).unwrap();
        let (sender, states) = mpsc::channel();
        // A socket that nobody reads would hold the daemon up.
        std::thread::spawn(move || {
            let mut message = [0; 256];
            while let Ok(length) = socket.recv(&mut message) {
                let lines = str::from_utf8(&message[..length]).unwrap().lines();
                lines.for_each(|state| drop(sender.send(state.to_owned())));
            }
        });
        let unit = Self { directory, states };
        fs::write(unit.path("secrets.toml"), format!("http.admin_token = {TOKEN:?}")).unwrap();
        unit.configure(settings);
        unit
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn configure(&self, settings: &str) {
        fs::write(self.path("unit.toml"), format!("http.listen = '127.0.0.1:0'\n{settings}"))
            .unwrap();
    }

    fn command(&self) -> Command {
        let mut run = threadsift();
        run.arg("run").arg("--config").arg(self.path("unit.toml"));
        run.env("NOTIFY_SOCKET", self.path("notify"))
            .env("THREADSIFT_DATA_DIR", self.path("state"));
        run.env("CREDENTIALS_DIRECTORY", self.directory.path());
        run
    }

    fn start(&self) -> Daemon {
        let daemon = Daemon::spawn(&mut self.command());
        self.await_state("READY=1");
        assert!(daemon.is_ready());
        daemon
    }

    fn await_state(&self, state: &str) {
        while self.states.recv_timeout(PATIENCE).expect(state) != state {}
    }
}

/// Sends the reply with this number, and returns how many alerts there have been.
fn alerts_after_reply(daemon: &Daemon, number: usize) -> Option<u64> {
    Api::of(daemon, TOKEN).send(&[reply(&number.to_string(), "Oil the chain.")]);
    daemon.await_metric("latency_seconds_count", number);
    daemon.metric(r#"records_total{type="alert"}"#)
}

#[test]
fn it_says_when_it_is_ready_alive_and_stopping() {
    let unit = Unit::new("");
    let daemon = unit.start();
    unit.await_state("WATCHDOG=1");
    unit.await_state("WATCHDOG=1");
    daemon.stop();
    unit.await_state("STOPPING=1");
}

#[test]
fn a_reload_applies_good_settings_and_keeps_the_old_ones_for_bad() {
    let unit = Unit::new("alerts.threshold = 1");
    let daemon = unit.start();
    assert_eq!(alerts_after_reply(&daemon, 1), Some(0));

    unit.configure("alerts.threshold = 0");
    daemon.signal("HUP");
    daemon.await_log("reloaded");
    assert_eq!(alerts_after_reply(&daemon, 2), Some(1));

    unit.configure("alerts.threshold = 1\nlog.level = 'loud'");
    daemon.signal("HUP");
    daemon.await_log("keeping the old settings: bad setting `log.level`");
    assert_eq!(alerts_after_reply(&daemon, 3), Some(2));
    assert!(!daemon.stop().contains(TOKEN));
}

#[test]
fn logs_can_be_json_and_a_reload_changes_their_level() {
    let unit = Unit::new("log.level = 'error'\nlog.format = 'json'");
    let daemon = Daemon::spawn(&mut unit.command());
    unit.await_state("READY=1");
    assert_eq!(daemon.log(), "");
    unit.configure("log.level = 'info'");
    daemon.signal("HUP");
    daemon.await_log("reloaded");
    assert!(from_lines(&daemon.stop()).iter().all(|line| line["level"] == "INFO"));
}

#[test]
fn a_bad_configuration_has_its_own_status_and_reaches_the_journal_as_an_error() {
    for settings in [
        "alerts.treshold = 1",
        "model.helpfulness = '/nowhere'",
        "kafka.brokers = '127.0.0.1:1'\nkafka.properties.acks = 'some'",
    ] {
        let (unit, journal) = (Unit::new(settings), NamedTempFile::new().unwrap());
        let stream = journal.as_file().metadata().unwrap();
        let mut run = unit.command();
        run.env("JOURNAL_STREAM", format!("{}:{}", stream.dev(), stream.ino()));
        assert_eq!(run.stderr(journal.reopen().unwrap()).status().unwrap().code(), Some(78));
        assert!(fs::read_to_string(journal.path()).unwrap().starts_with("<3>"), "{settings}");
    }
    let unit = Unit::new("");
    let _first = unit.start();
    assert_eq!(Daemon::spawn(&mut unit.command()).exit().code(), Some(1), "this one may pass");
}

#[test]
fn the_units_are_hardened_and_differ_only_in_their_names() {
    let unit = fs::read_to_string("deploy/threadsift.service").unwrap();
    let template = fs::read_to_string("deploy/threadsift@.service").unwrap();
    assert_eq!(
        template.replace("/%i.", "/threadsift.").replace("-%i", "").replace(" %i", ""),
        unit
    );
    let analysis = ["security", "--offline=true", "--threshold=19", "deploy/threadsift.service"];
    succeed(Command::new("systemd-analyze").args(analysis));
}

#[test]
fn the_rules_and_the_dashboard_are_valid_and_ask_for_metrics_that_exist() {
    succeed(Command::new(path_of("promtool")).args([
        "test",
        "rules",
        "deploy/prometheus-rules.test.yml",
    ]));
    let dashboard = fs::read_to_string("deploy/grafana.json").unwrap();
    let panels = serde_json::from_str::<Value>(&dashboard).unwrap()["panels"].take();
    let queries =
        panels.as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let as_rule = |query: &Value| json!({"record": "panel", "expr": query["expr"].as_str().unwrap().replace("$__rate_interval", "1m")});
    let rules =
        json!({"groups": [{"name": "panels", "rules": queries.map(as_rule).collect::<Vec<_>>()}]});
    let rules = file_of(rules.to_string());
    succeed(
        Command::new(path_of("promtool")).args(["check", "rules", "--lint=none"]).arg(rules.path()),
    );

    let live = Live::start();
    let _inbox = live.subscribe("reader", json!({"topic": "travel"}));
    live.discuss(1);
    live.site.daemon.await_metric(r#"deliveries_total{channel="webhook",outcome="sent"}"#, 1);
    let metrics = live.site.daemon.get("/metrics").unwrap();
    let asked = dashboard + &fs::read_to_string("deploy/prometheus-rules.yml").unwrap();
    for name in Regex::new(r"threadsift_\w+").unwrap().find_iter(&asked) {
        let is_its_line = |line: &str| line.split([' ', '{']).next() == Some(name.as_str());
        assert!(metrics.lines().any(is_its_line), "{} is not reported", name.as_str());
    }
}
