//! ROUGE-N F with Google's `rouge-score` conventions: stemmed, and with stop words kept.

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;

pub(super) struct Tokens(Vec<String>);

impl Tokens {
    pub fn new(text: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let lower = text.to_lowercase();
        let words = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let stem =
            |word: &str| if word.len() > 3 { stemmer.stem(word).into() } else { word.into() };
        Self(words.map(stem).collect())
    }

    /// The harmonic mean of precision and recall over runs of `n` tokens.
    pub fn rouge(&self, reference: &Self, n: usize) -> f64 {
        let mut unmatched = FxHashMap::<_, u32>::default();
        for gram in reference.0.windows(n) {
            *unmatched.entry(gram).or_default() += 1;
        }
        let mut matched = 0;
        for gram in self.0.windows(n) {
            if let Some(left @ 1..) = unmatched.get_mut(gram) {
                *left -= 1;
                matched += 1;
            }
        }
        let grams = self.0.windows(n).len() + reference.0.windows(n).len();
        2.0 * f64::from(matched) / grams.max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::Tokens;

    /// The expected figures are `rouge-score`'s, which `models/train/tests` checks on these texts.
    #[test]
    fn agrees_with_rouge_score() {
        let summary = Tokens::new("The buses were running late, so we walked the 2.5 miles.");
        let reference = Tokens::new("They walk the last miles: the buses run late.");
        assert!((summary.rouge(&reference, 1) - 14.0 / 21.0).abs() < 1e-9);
        assert!((summary.rouge(&reference, 2) - 6.0 / 19.0).abs() < 1e-9);
        assert_eq!(Tokens::new("").rouge(&Tokens::new("…"), 1), 0.0);
    }
}
