//! Outside programs that the tests start on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::support::eventually;

pub struct Server(Child);

/// Below the range that the kernel hands out, so that no other test is given it meanwhile.
pub fn free_port() -> u16 {
    let mut candidates = std::iter::repeat_with(|| fastrand::u16(2000..10_000));
    candidates.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

impl Server {
    /// Returns once it listens on all of `ports`.
    pub fn start(command: &mut Command, ports: &[u16]) -> Self {
        let mut server = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        for &port in ports {
            eventually(|| {
                assert_eq!(server.0.try_wait().unwrap(), None, "{command:?} ended");
                TcpStream::connect(("127.0.0.1", port))
                    .map_err(|error| format!("{command:?}: {error}"))
            });
        }
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
