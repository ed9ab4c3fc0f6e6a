//! One `threadsift run` process.

use std::fs;
use std::io::{self, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus};

use tempfile::NamedTempFile;

use super::{eventually, succeed};

pub struct Daemon {
    process: Child,
    log: NamedTempFile,
}

impl Daemon {
    pub fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        Self { process: command.stderr(log.reopen().unwrap()).spawn().unwrap(), log }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    #[track_caller]
    pub fn await_log(&self, text: &str) {
        eventually(|| {
            self.log().contains(text).then_some(()).ok_or(format!("never logged {text:?}"))
        });
    }

    #[track_caller]
    pub fn ready(mut self) -> Self {
        eventually(|| {
            assert!(self.is_running(), "the daemon exited");
            self.is_ready().then_some(()).ok_or("never ready".to_owned())
        });
        self
    }

    pub fn is_ready(&self) -> bool {
        self.get("/readyz").is_some_and(|response| response.starts_with("HTTP/1.0 200"))
    }

    pub fn is_running(&mut self) -> bool {
        self.process.try_wait().unwrap().is_none()
    }

    /// Where it listens, once it has said so.
    pub fn address(&self) -> Option<String> {
        Some(self.log().split_once("http=")?.1.split_once(' ')?.0.to_owned())
    }

    /// The whole response, or `None` if the daemon is not listening.
    pub fn get(&self, path: &str) -> Option<String> {
        let mut stream = TcpStream::connect(self.address()?).ok()?;
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).ok()?;
        io::read_to_string(stream).ok()
    }

    pub fn metric(&self, name: &str) -> Option<u64> {
        let prefix = format!("threadsift_{name} ");
        self.get("/metrics")?.lines().find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
    }

    #[track_caller]
    pub fn await_metric(&self, name: &str, value: usize) {
        eventually(|| match self.metric(name) {
            Some(found) if found == value as u64 => Ok(()),
            found => Err(format!("{name} is {found:?}, not {value}")),
        });
    }

    pub fn signal(&self, name: &str) {
        succeed(Command::new("kill").args(["-s", name, &self.process.id().to_string()]));
    }

    #[track_caller]
    pub fn exit(&mut self) -> ExitStatus {
        eventually(|| self.process.try_wait().unwrap().ok_or("the daemon does not exit".to_owned()))
    }

    /// Stops it as systemd does, and returns its log.
    #[track_caller]
    pub fn stop(mut self) -> String {
        self.signal("TERM");
        assert!(self.exit().success());
        self.log()
    }

    /// Waits for it to give up, and returns its log.
    #[track_caller]
    pub fn failure(mut self) -> String {
        assert!(self.exit().code().is_some_and(|code| code != 0));
        self.log()
    }
}

/// Dropping it is `kill -9`.
impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("--- the daemon's log ---\n{}", self.log());
        }
    }
}
