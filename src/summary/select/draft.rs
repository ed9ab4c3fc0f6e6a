//! A summary in the making.

use rustc_hash::FxHashSet;

use crate::summary::sentences::Row;
use crate::summary::words::Word;

pub(super) struct Draft<'a> {
    pub rows: &'a [Row<'a>],
    chosen: Vec<bool>,
    room: usize,
    words: FxHashSet<Word>,
    bigrams: FxHashSet<(Word, Word)>,
    new_bigrams: f32,
}

impl<'a> Draft<'a> {
    pub fn new(rows: &'a [Row<'a>], budget: usize, new_bigrams: f32) -> Self {
        let expected_words = budget.min(rows.len() * 16);
        Self {
            rows,
            chosen: vec![false; rows.len()],
            room: budget,
            words: FxHashSet::with_capacity_and_hasher(expected_words, Default::default()),
            bigrams: FxHashSet::with_capacity_and_hasher(expected_words, Default::default()),
            new_bigrams,
        }
    }

    pub fn has(&self, index: usize) -> bool {
        self.chosen[index]
    }

    pub fn fits(&self, index: usize) -> bool {
        !self.chosen[index] && self.rows[index].length() <= self.room
    }

    /// Whether enough of a sentence's bigrams are not in the summary yet.
    pub fn is_new(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let new = row.bigrams().filter(|bigram| !self.bigrams.contains(bigram)).count();
        new as f32 >= self.new_bigrams * row.bigrams().count() as f32
    }

    /// The share of a sentence that is content words which the summary already has.
    pub fn repetition(&self, index: usize) -> f32 {
        let row = &self.rows[index];
        let repeated = row.content_words().filter(|word| self.words.contains(word)).count();
        repeated as f32 / row.words.len().max(1) as f32
    }

    /// Takes a sentence that [`fits`](Self::fits).
    pub fn add(&mut self, index: usize) {
        let row = &self.rows[index];
        self.chosen[index] = true;
        self.room -= row.length();
        self.words.extend(row.content_words());
        self.bigrams.extend(row.bigrams());
    }

    pub fn finish(self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&index| self.chosen[index]).collect()
    }
}
