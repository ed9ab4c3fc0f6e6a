//! What readers thought of a post. Only the offline commands read it, and never as an input.

use serde::Deserialize;
use serde_json::Value;

use super::History;

/// A helpful reply has more votes than this share of its topic's replies.
const HELPFUL_ABOVE: f64 = 0.8;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Votes {
    pub count: Option<f32>,
    /// As stated, or else derived from the count.
    pub helpful: Option<bool>,
    pub accepted: Option<bool>,
}

impl Votes {
    /// A field of the wrong type counts as absent, as it does for the daemon.
    pub(super) fn parse(line: &[u8]) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Wire {
            votes: Value,
            helpful: Value,
            accepted: Value,
        }
        let Wire { votes, helpful, accepted } = serde_json::from_slice(line).unwrap_or_default();
        Self {
            count: votes.as_f64().map(|count| count as f32),
            helpful: helpful.as_bool(),
            accepted: accepted.as_bool(),
        }
    }

    /// A later event about the same post knows better.
    pub(super) fn update(&mut self, later: Self) {
        *self = Self {
            count: later.count.or(self.count),
            helpful: later.helpful.or(self.helpful),
            accepted: later.accepted.or(self.accepted),
        };
    }
}

pub(super) fn derive_labels(history: &mut History) {
    let mut counts = vec![Vec::new(); history.topics.len()];
    for (_, topic, votes) in history.replies() {
        counts[topic].extend(votes.count);
    }
    let bars: Vec<_> = counts.iter_mut().map(|counts| percentile(counts, HELPFUL_ABOVE)).collect();
    for thread in &mut history.threads {
        for votes in thread.posts.values_mut() {
            let above_bar = votes.count.zip(bars[thread.topic]).map(|(count, bar)| count > bar);
            votes.helpful = votes.helpful.or(above_bar);
        }
    }
}

/// The least value that at least `share` of the values do not exceed.
fn percentile(values: &mut [f32], share: f64) -> Option<f32> {
    let rank = ((values.len() as f64 * share).ceil() as usize).checked_sub(1)?;
    Some(*values.select_nth_unstable_by(rank, f32::total_cmp).1)
}
