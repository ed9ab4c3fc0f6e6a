//! How scores are spread, for the operator's page: a Prometheus histogram cannot be read back.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct ScoreSpread([AtomicU64; 10]);

impl ScoreSpread {
    pub fn observe(&self, score: f32) {
        self.0[((score * 10.0) as usize).min(9)].fetch_add(1, Relaxed);
    }

    /// By tenths, from 0 to 1.
    pub fn counts(&self) -> [u64; 10] {
        self.0.each_ref().map(|count| count.load(Relaxed))
    }
}
