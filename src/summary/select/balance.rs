//! Weighs salience against what a reader needs: the question, the answer, and sentences that
//! make sense where they stand.

use serde::Deserialize;

use super::{Draft, Scores, highest_first};
use crate::summary::Outline;
use crate::summary::sentences::Row;

/// A sentence of fewer words than this seldom says enough to stand for its post.
const AMPLE_WORDS: f32 = 12.0;

/// As a floor, it lets any sentence through.
const ANY: f32 = f32::NEG_INFINITY;

/// Bonuses and penalties are in units of salience.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Balance {
    /// The likeliest answer is quoted, whatever its salience, until it has this many words.
    answer_words: usize,
    /// The share of the budget that the opening post may take, unless it is more of the thread.
    opening_share: f32,
    /// For a reply's first sentence in the summary, times the chance that it is the best reply.
    answer_bonus: f32,
    /// For a question, as the opening post's first sentence in the summary.
    question_bonus: f32,
    /// Times the share of a sentence that repeats the summary's words.
    repetition_penalty: f32,
    /// For a sentence that refers back to one that the summary lacks.
    dangling_penalty: f32,
    /// Times how far a sentence falls short of [`AMPLE_WORDS`], as a share.
    brevity_penalty: f32,
    /// For a question in a reply, and again for a sentence in a reply to a reply.
    aside_penalty: f32,
    /// What a sentence must be worth to take up spare room.
    floor: f32,
}

struct Chooser<'a, 'b> {
    balance: &'a Balance,
    outline: &'a Outline<'a>,
    draft: &'a mut Draft<'b>,
    /// By row: its value before anything that depends on the draft.
    merit: Vec<f32>,
    /// By row: what it gains on top while its post is not quoted.
    bonus: Vec<f32>,
    /// The rows, by falling merit and bonus, which is the most that a row can be worth.
    promising: Vec<usize>,
    /// By post: its words in the draft.
    quoted: Vec<usize>,
}

impl Balance {
    pub fn fill(&self, draft: &mut Draft<'_>, outline: &Outline<'_>, scores: &Scores) {
        let chances = chances_of_being_best(outline, draft.rows, &scores.answer);
        let mut chooser = Chooser::new(self, draft, outline, &scores.salience, &chances);
        if outline.opening().is_some() {
            chooser.quote(0);
        }
        let mut answers = highest_first(&chances).into_iter().filter(|&post| chances[post] > 0.0);
        if let Some(answer) = answers.find(|&post| chooser.quote(post)) {
            chooser.elaborate(answer);
        }
        chooser.fill_up();
    }

    fn faults(&self, outline: &Outline<'_>, row: &Row<'_>) -> f32 {
        let post = &outline.posts[row.post];
        let asks_back = row.sentence.is_question && !post.is_opening();
        let asides = f32::from(asks_back) + f32::from(post.place.depth > 1);
        let brevity = (1.0 - row.length() as f32 / AMPLE_WORDS).max(0.0);
        self.aside_penalty * asides + self.brevity_penalty * brevity
    }
}

impl<'a, 'b> Chooser<'a, 'b> {
    fn new(
        balance: &'a Balance,
        draft: &'a mut Draft<'b>,
        outline: &'a Outline<'a>,
        salience: &[f32],
        chances: &[f32],
    ) -> Self {
        let rows = draft.rows.iter();
        let bonus = |row: &Row<'_>| match outline.posts[row.post].is_opening() {
            true => balance.question_bonus * f32::from(row.sentence.is_question),
            false => balance.answer_bonus * chances[row.post],
        };
        let bonus: Vec<_> = rows.clone().map(bonus).collect();
        let merit = |(row, salience)| salience - balance.faults(outline, row);
        let merit: Vec<_> = rows.zip(salience).map(merit).collect();
        let ceilings: Vec<_> =
            merit.iter().zip(&bonus).map(|(merit, bonus)| merit + bonus).collect();
        let (promising, quoted) = (highest_first(&ceilings), vec![0; outline.posts.len()]);
        Self { balance, outline, draft, merit, bonus, promising, quoted }
    }

    /// Takes one sentence of a post: if it can, a whole one that leaves room for other posts.
    fn quote(&mut self, post: usize) -> bool {
        let half = self.outline.budget / 2;
        let is_whole = |row: &Row<'_>| row.post == post && !row.sentence.is_fragment;
        self.take_best(ANY, |row| is_whole(row) && row.length() <= half)
            || self.take_best(ANY, is_whole)
            || self.take_best(ANY, |row| row.post == post)
    }

    fn elaborate(&mut self, post: usize) {
        while self.quoted[post] < self.balance.answer_words
            && self.take_best(ANY, |row| row.post == post && !row.sentence.is_fragment)
        {}
    }

    fn fill_up(&mut self) {
        let outline = self.outline;
        let allowance = outline.opening().map(|opening| {
            let share = opening.place.words as f32 / outline.kept_words().max(1) as f32;
            (share.max(self.balance.opening_share) * outline.budget as f32) as usize
        });
        let has_room = |row: &Row<'_>, quoted: usize| {
            row.post > 0 || allowance.is_none_or(|allowance| quoted + row.length() <= allowance)
        };
        while let Some(&quoted) = self.quoted.first()
            && self.take_best(self.balance.floor, |row| {
                !row.sentence.is_fragment && has_room(row, quoted)
            })
        {}
    }

    fn take_best(&mut self, floor: f32, eligible: impl Fn(&Row<'_>) -> bool) -> bool {
        let (mut best, mut best_value) = (None, floor);
        for &index in &self.promising {
            if self.merit[index] + self.bonus[index] <= best_value {
                break;
            }
            if self.draft.fits(index) && eligible(&self.draft.rows[index]) {
                let value = self.value(index);
                if value > best_value && self.draft.is_new(index) {
                    (best, best_value) = (Some(index), value);
                }
            }
        }
        let Some(index) = best else { return false };
        let row = &self.draft.rows[index];
        self.quoted[row.post] += row.length();
        self.draft.add(index);
        true
    }

    fn value(&self, index: usize) -> f32 {
        let row = &self.draft.rows[index];
        let dangles = row.sentence.refers_back && !self.draft.has(index - 1);
        self.merit[index] + self.bonus[index] * f32::from(self.quoted[row.post] == 0)
            - self.balance.dangling_penalty * f32::from(dangles)
            - self.balance.repetition_penalty * self.draft.repetition(index)
    }
}

/// By post: a softmax over the replies that have a sentence, and 0 for the rest.
fn chances_of_being_best(outline: &Outline<'_>, rows: &[Row<'_>], logits: &[f32]) -> Vec<f32> {
    let mut chances = vec![0.0; outline.posts.len()];
    for (row, logit) in rows.iter().zip(logits) {
        if !outline.posts[row.post].is_opening() {
            chances[row.post] = logit.clamp(-40.0, 40.0).exp();
        }
    }
    let total = chances.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    chances.iter().map(|chance| chance / total).collect()
}
