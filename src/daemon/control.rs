//! The flags that the processing thread shares with the rest of the daemon.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Control {
    ready: AtomicBool,
    stopping: AtomicBool,
    beats: AtomicU64,
}

impl Control {
    /// State is restored and events are being read.
    pub fn is_ready(&self) -> bool {
        self.ready.load(Relaxed) && !self.is_stopping()
    }

    pub fn set_ready(&self, ready: bool) {
        self.ready.store(ready, Relaxed);
    }

    /// Asked at the top of every loop that the processing thread can stay in. Asking is also that
    /// thread's sign of life, so no other thread may.
    pub fn carries_on(&self) -> bool {
        self.beats.fetch_add(1, Relaxed);
        !self.is_stopping()
    }

    /// Rises for as long as the processing thread does not hang.
    pub fn beats(&self) -> u64 {
        self.beats.load(Relaxed)
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }

    pub fn stop(&self) {
        self.stopping.store(true, Relaxed);
    }
}
