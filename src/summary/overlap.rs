//! How much of each sentence's wording the rest of its thread shares.

use rustc_hash::FxHashMap;

use super::Outline;
use super::sentences::Row;
use super::words::{self, Word};

/// Each figure is a sum over the sentence's content words, unless it says otherwise.
#[derive(Default)]
pub(super) struct Overlap {
    pub content_words: f32,
    /// Content words that the sentence has not used before. The figures below count only these.
    pub distinct: f32,
    pub log_count: f32,
    pub log_posts: f32,
    pub in_title: f32,
    pub in_opening: f32,
    pub in_other_posts: f32,
    pub in_later_posts: f32,
    pub first_said: f32,
    /// The cosine with the whole thread, under tf-idf weights. Not a sum.
    pub centrality: f32,
    /// Pairs of adjacent words, not both stop words, that the thread has more than once.
    pub repeated_pairs: f32,
}

/// Where a content word occurs in the thread.
#[derive(Default)]
struct Term {
    count: u32,
    posts: u32,
    first_row: usize,
    last_post: Option<usize>,
    in_title: bool,
    in_opening: bool,
    /// The last row that has been measured with it.
    measured: Option<usize>,
}

pub(super) fn measure(outline: &Outline<'_>, rows: &[Row<'_>]) -> Vec<Overlap> {
    let mut terms = terms(outline, rows);
    let pairs = pair_counts(rows);
    let rarity = |term: &Term| (1.0 + rows.len() as f32 / term.count as f32).ln();
    let thread_norm =
        terms.values().map(|term| (term.count as f32 * rarity(term)).powi(2)).sum::<f32>().sqrt();
    let overlap = |(index, row): (usize, &Row<'_>)| {
        let mut sum = Overlap::default();
        let mut squares = 0.0;
        for word in row.content_words() {
            sum.content_words += 1.0;
            let term = terms.get_mut(&word).expect("every content word is a term");
            if term.measured.replace(index) == Some(index) {
                continue;
            }
            sum.distinct += 1.0;
            sum.log_count += (term.count as f32).ln();
            sum.log_posts += (term.posts as f32).ln();
            sum.in_title += f32::from(term.in_title);
            sum.in_opening += f32::from(term.in_opening);
            sum.in_other_posts += f32::from(term.posts > 1);
            sum.in_later_posts += f32::from(term.last_post > Some(row.post));
            sum.first_said += f32::from(term.first_row == index);
            let square = rarity(term).powi(2);
            sum.centrality += square * term.count as f32;
            squares += square;
        }
        sum.centrality /= (squares.sqrt() * thread_norm).max(f32::EPSILON);
        sum.repeated_pairs = telling_pairs(row).filter(|pair| pairs[pair] > 1).count() as f32;
        sum
    };
    rows.iter().enumerate().map(overlap).collect()
}

fn terms(outline: &Outline<'_>, rows: &[Row<'_>]) -> FxHashMap<Word, Term> {
    let mut terms = FxHashMap::with_capacity_and_hasher(rows.len() * 6, Default::default());
    for (index, row) in rows.iter().enumerate() {
        for word in row.content_words() {
            let term = terms.entry(word).or_insert(Term { first_row: index, ..Term::default() });
            term.count += 1;
            term.posts += u32::from(term.last_post.replace(row.post) != Some(row.post));
            term.in_opening |= outline.posts[row.post].is_opening();
        }
    }
    for word in words::spellings(outline.title.unwrap_or_default()).map(Word::new) {
        terms.entry(word).and_modify(|term| term.in_title = true);
    }
    terms
}

fn pair_counts(rows: &[Row<'_>]) -> FxHashMap<(Word, Word), u32> {
    let mut counts = FxHashMap::with_capacity_and_hasher(rows.len() * 14, Default::default());
    for pair in rows.iter().flat_map(telling_pairs) {
        *counts.entry(pair).or_default() += 1;
    }
    counts
}

fn telling_pairs<'a>(row: &Row<'a>) -> impl Iterator<Item = (Word, Word)> + use<'a> {
    row.bigrams().filter(|(first, second)| first.is_content() || second.is_content())
}
