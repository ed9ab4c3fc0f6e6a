//! From scored sentences to a summary that fits its budget and does not repeat itself.

use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::Outline;
use super::sentences::Row;
use super::words::Word;

/// How a model wants its scores turned into a summary.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Selection {
    /// The least share of a sentence's bigrams that must be new to the summary.
    pub new_bigrams: f32,
    /// The likeliest answers that are quoted, after the question and before anything else.
    pub answers: usize,
}

/// What a head says of each sentence.
#[derive(Debug, Default)]
pub(super) struct Scores {
    pub salience: Vec<f32>,
    /// How likely its post is to be the best reply. Empty unless the model picks answers.
    pub answer: Vec<f32>,
}

impl Selection {
    /// The indices of the chosen rows, in thread order.
    pub fn choose(&self, outline: &Outline<'_>, rows: &[Row<'_>], scores: &Scores) -> Vec<usize> {
        let mut ranked: Vec<_> = (0..rows.len()).collect();
        ranked.sort_by(|&a, &b| {
            let whole_first = rows[a].sentence.is_fragment.cmp(&rows[b].sentence.is_fragment);
            whole_first.then(scores.salience[b].total_cmp(&scores.salience[a]))
        });
        let mut draft = Draft::new(rows, outline.budget, self.new_bigrams);
        for post in self.essential_posts(outline, rows, scores) {
            ranked.iter().filter(|&&row| rows[row].post == post).any(|&row| draft.add(row));
        }
        for &row in &ranked {
            if !rows[row].sentence.is_fragment || draft.chosen.is_empty() {
                draft.add(row);
            }
        }
        draft.chosen.sort_unstable();
        draft.chosen
    }

    /// The opening post, then the likeliest answers.
    fn essential_posts(
        &self,
        outline: &Outline<'_>,
        rows: &[Row<'_>],
        scores: &Scores,
    ) -> Vec<usize> {
        let mut posts: Vec<_> = rows.iter().map(|row| row.post).zip(&scores.answer).collect();
        posts.dedup_by_key(|(post, _)| *post);
        let (opening, mut replies): (Vec<_>, Vec<_>) =
            posts.into_iter().partition(|&(post, _)| outline.posts[post].is_opening());
        replies.sort_by(|a, b| b.1.total_cmp(a.1));
        replies.truncate(self.answers);
        opening.into_iter().chain(replies).map(|(post, _)| post).collect()
    }
}

struct Draft<'a> {
    rows: &'a [Row<'a>],
    chosen: Vec<usize>,
    said: FxHashSet<(Word, Word)>,
    room: usize,
    new_bigrams: f32,
}

impl<'a> Draft<'a> {
    fn new(rows: &'a [Row<'a>], room: usize, new_bigrams: f32) -> Self {
        Self { rows, chosen: Vec::new(), said: FxHashSet::default(), room, new_bigrams }
    }

    /// Takes a sentence if it fits and is new enough.
    fn add(&mut self, index: usize) -> bool {
        let row = &self.rows[index];
        let length = usize::from(row.sentence.length);
        if length > self.room || self.chosen.contains(&index) {
            return false;
        }
        let new = row.bigrams().filter(|bigram| !self.said.contains(bigram)).count();
        if (new as f32) < self.new_bigrams * row.bigrams().count() as f32 {
            return false;
        }
        self.room -= length;
        self.said.extend(row.bigrams());
        self.chosen.push(index);
        true
    }
}
