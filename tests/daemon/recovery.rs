//! Local state that is missing, damaged, foreign or unwritable.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::daemon::Daemon;
use crate::site::Site;
use crate::support::forum::Forum;

/// Stops the daemon halfway, lets `harm` at its stores, and returns the second run's log.
fn survives(seed: u64, harm: impl FnOnce(&Path)) -> String {
    let site = Site::new();
    let events: Vec<_> = Forum::new(seed).take(1000).collect();
    run_through(&site, &events[..500]);
    harm(&site.data_dir(0).join("threads"));
    site.send(&events[500..]);
    // With no memory to spare, every thread is read from disk each time.
    let daemon = site.start(&["state.memory=1KiB"]);
    site.await_replay_of(&events);
    daemon.stop()
}

fn run_through(site: &Site, events: &[Value]) {
    let daemon = site.start(&[]);
    site.send(events);
    daemon.await_metric("events_total", events.len());
    daemon.stop();
}

fn rewrite_each(directory: &Path, change: impl Fn(&mut Vec<u8>)) {
    for file in fs::read_dir(directory).unwrap() {
        let path = file.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        change(&mut bytes);
        fs::write(path, bytes).unwrap();
    }
}

#[test]
fn a_wiped_data_dir_is_restored_from_the_changelog() {
    survives(6, |stores| fs::remove_dir_all(stores.parent().unwrap()).unwrap());
}

#[test]
fn a_store_that_is_cut_short_is_rebuilt() {
    let log = survives(7, |stores| rewrite_each(stores, |bytes| bytes.truncate(bytes.len() / 2)));
    assert!(log.contains("rebuilding local state"), "{log}");
}

#[test]
fn a_changed_letter_in_a_store_never_reaches_the_output() {
    let misspell = |bytes: &mut Vec<u8>| {
        for start in 0..bytes.len() {
            if bytes[start..].starts_with(b"minutes") {
                bytes[start] = b'M';
            }
        }
    };
    let log = survives(8, |stores| rewrite_each(stores, misspell));
    assert!(log.contains("a checksum does not match"), "{log}");
}

#[test]
fn the_stores_of_another_group_are_not_trusted() {
    let other = Site::new();
    run_through(&other, &Forum::new(9).take(100).collect::<Vec<_>>());
    let log = survives(10, |stores| {
        fs::remove_dir_all(stores).unwrap();
        fs::rename(other.data_dir(0).join("threads"), stores).unwrap();
    });
    assert!(log.contains("of another changelog"), "{log}");
}

#[test]
fn a_disk_that_takes_no_more_stops_the_daemon_and_loses_nothing() {
    let site = Site::new();
    let events: Vec<_> = Forum::new(11).take(2000).collect();
    let run = site.command("run", 0, &["state.erase_within=4s", "role=scorer"]);
    let mut limited = Command::new("bash");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 64; exec "$@""#, "bash"]);
    limited.arg(run.get_program()).args(run.get_args());
    limited.envs(run.get_envs().map(|(name, value)| (name, value.unwrap())));
    let daemon = Daemon::spawn(&mut limited).ready();
    site.send(&events);
    let log = daemon.failure();
    assert!(log.contains("free some space"), "{log}");

    let _daemon = site.start(&[]);
    site.await_replay_of(&events);
}
