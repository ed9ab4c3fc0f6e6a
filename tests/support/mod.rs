//! What several test programs share.
#![allow(dead_code, reason = "each test program uses only a part")]

pub mod daemon;
pub mod forum;
pub mod receiver;
pub mod standalone;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::Once;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

/// Far longer than anything should take: it ends a hang, and measures nothing.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Repeats `attempt` until it succeeds.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(problem) if Instant::now() > deadline => panic!("{problem}"),
            Err(_) => sleep(Duration::from_millis(100)),
        }
    }
}

/// The binary, with ONNX Runtime installed.
pub fn threadsift() -> Command {
    static SETUP: Once = Once::new();
    let binary = || Command::new(env!("CARGO_BIN_EXE_threadsift"));
    SETUP.call_once(|| drop(succeed(binary().arg("setup"))));
    binary()
}

/// Fetches the program if it is missing.
pub fn path_of(name: &str) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tool");
    succeed(Command::new(script).arg(name)).trim().to_owned()
}

/// Runs a command that must succeed, and returns what it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().expect("the command starts");
    assert!(status.success(), "{command:?}: {status}\n{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// Runs a command that must fail, and returns its message.
#[track_caller]
pub fn fail(command: &mut Command) -> String {
    let Output { status, stderr, .. } = command.output().expect("the command starts");
    let message = String::from_utf8(stderr).unwrap();
    assert!(status.code().is_some_and(|code| code != 0 && code != 101), "{status}\n{message}");
    message
}

pub fn set<'a>(settings: &[&'a str]) -> Vec<&'a str> {
    settings.iter().flat_map(|setting| ["--set", setting]).collect()
}

pub fn file_of(bytes: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

pub fn contains(bytes: &[u8], marker: &str) -> bool {
    bytes.windows(marker.len()).any(|window| window == marker.as_bytes())
}

pub fn on_disk(path: &Path, marker: &str) -> bool {
    match fs::read_dir(path) {
        Ok(files) => files.flatten().any(|file| on_disk(&file.path(), marker)),
        Err(_) => fs::read(path).is_ok_and(|bytes| contains(&bytes, marker)),
    }
}

pub fn to_lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

pub fn from_lines(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The alerts and summaries that `threadsift replay` prints.
pub fn replay(events: &[Value], settings: &[&str]) -> Vec<Value> {
    let file = file_of(to_lines(events));
    from_lines(&succeed(threadsift().arg("replay").arg(file.path()).args(set(settings))))
}

/// What readers are left with, thread by thread: the part of the output that must not depend on
/// timing.
#[derive(Debug, Default)]
pub struct Outcome {
    /// Scores, alerts, updates and retractions, in order.
    pub notices: BTreeMap<String, Vec<Value>>,
    pub summaries: BTreeMap<String, Value>,
}

impl Outcome {
    pub fn of(records: impl IntoIterator<Item = Value>) -> Self {
        let mut outcome = Self::default();
        for mut record in records {
            let thread = record["thread_id"].as_str().unwrap().to_owned();
            match record["type"].as_str().unwrap() {
                "summary" => {
                    record["version"].take();
                    outcome.summaries.insert(thread, record);
                }
                "summary_removed" => drop(outcome.summaries.remove(&thread)),
                _ => outcome.notices.entry(thread).or_default().push(record),
            }
        }
        outcome
    }

    /// The first difference from `expected`. Figures may differ by 1e-4.
    pub fn difference(&self, expected: &Self) -> Option<String> {
        for thread in self.notices.keys().chain(expected.notices.keys()) {
            let [got, wanted] =
                [self, expected].map(|o| o.notices.get(thread).map_or(&[][..], |n| n));
            for index in 0..got.len().max(wanted.len()) {
                let [got, wanted] =
                    [got, wanted].map(|notices| notices.get(index).unwrap_or(&Value::Null));
                if !alike(got, wanted) {
                    return Some(format!(
                        "{thread}, record {index}:\n   got {got}\nwanted {wanted}"
                    ));
                }
            }
        }
        self.summaries.keys().chain(expected.summaries.keys()).find_map(|thread| {
            let [got, wanted] =
                [self, expected].map(|o| o.summaries.get(thread).unwrap_or(&Value::Null));
            (got != wanted).then(|| format!("{thread}, summary:\n   got {got}\nwanted {wanted}"))
        })
    }
}

fn alike(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| alike(a, b)))
        }
        _ => a == b || a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= 1e-4),
    }
}
