//! The flags that the processing thread shares with the rest of the daemon.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Control {
    ready: AtomicBool,
    stopping: AtomicBool,
}

impl Control {
    /// State is restored and events are being read.
    pub fn is_ready(&self) -> bool {
        self.ready.load(Relaxed) && !self.is_stopping()
    }

    pub fn set_ready(&self, ready: bool) {
        self.ready.store(ready, Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }

    pub fn stop(&self) {
        self.stopping.store(true, Relaxed);
    }
}
