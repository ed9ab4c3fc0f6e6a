//! How much of `state.memory` is worth using. Most threads go quiet for good, and are on disk anyway.

const FLOOR_BYTES: usize = 16 << 20;

/// Together they aim at one event in fifty that has to wake its thread from disk.
const EARNED_BY_WAKING: usize = 50 * SPENT_BY_EVENT;
const SPENT_BY_EVENT: usize = 2048;

pub struct Allowance {
    bytes: usize,
    ceiling: usize,
}

impl Allowance {
    pub fn up_to(ceiling: usize) -> Self {
        Self { bytes: FLOOR_BYTES.min(ceiling), ceiling }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn observe(&mut self, events: usize, woken_threads: usize) {
        let earned = self.bytes.saturating_add(woken_threads * EARNED_BY_WAKING);
        self.bytes =
            earned.saturating_sub(events * SPENT_BY_EVENT).max(FLOOR_BYTES).min(self.ceiling);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_grows_while_threads_wake_often_and_shrinks_once_they_do_not() {
        let mut allowance = Allowance::up_to(256 << 20);
        allowance.observe(100_000, 1000);
        assert_eq!(allowance.bytes(), FLOOR_BYTES);
        allowance.observe(10_000, 5000);
        assert_eq!(allowance.bytes(), 256 << 20);
        allowance.observe(1_000_000, 1000);
        assert_eq!(allowance.bytes(), FLOOR_BYTES);
    }

    #[test]
    fn a_low_ceiling_wins_over_the_floor() {
        let mut allowance = Allowance::up_to(1000);
        allowance.observe(10, 10);
        assert_eq!(allowance.bytes(), 1000);
    }
}
