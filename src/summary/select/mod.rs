//! From scored sentences to a summary that fits its budget and does not repeat itself.

mod balance;
mod draft;

use serde::Deserialize;

use balance::Balance;
use draft::Draft;

use super::Outline;
use super::sentences::Row;

/// How a model wants its scores turned into a summary.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Selection {
    /// The least share of a sentence's bigrams that must be new to the summary.
    new_bigrams: f32,
    /// Without it, sentences are taken in order of salience, as in the published system.
    balance: Option<Balance>,
}

/// What a head says of each sentence.
#[derive(Debug, Default)]
pub(super) struct Scores {
    pub salience: Vec<f32>,
    /// The logit of its post being the best reply. Empty unless the selection needs it.
    pub answer: Vec<f32>,
}

impl Selection {
    pub fn needs_answers(&self) -> bool {
        self.balance.is_some()
    }

    /// The indices of the chosen rows, in thread order.
    pub fn choose(&self, outline: &Outline<'_>, rows: &[Row<'_>], scores: &Scores) -> Vec<usize> {
        let mut draft = Draft::new(rows, outline.budget, self.new_bigrams);
        match &self.balance {
            Some(balance) => balance.fill(&mut draft, outline, scores),
            None => {
                for index in highest_first(&scores.salience) {
                    if draft.fits(index) && draft.is_new(index) {
                        draft.add(index);
                    }
                }
            }
        }
        draft.finish()
    }
}

/// Indices by falling value, and by position among equals.
fn highest_first(values: &[f32]) -> Vec<usize> {
    let mut indices: Vec<_> = (0..values.len()).collect();
    indices.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    indices
}
