//! The figures that a head may take for each sentence. Training and serving both read this table.

use anyhow::{Context, Result};

use super::overlap::{self, Overlap};
use super::sentences::Row;
use super::{Candidate, Outline};

struct PostView<'a> {
    outline: &'a Outline<'a>,
    post: &'a Candidate<'a>,
    /// One for each of the post's sentences.
    overlaps: &'a [Overlap],
}

struct SentenceView<'a> {
    row: &'a Row<'a>,
    overlap: &'a Overlap,
    prose: &'a str,
    /// Its place among its post's `of` sentences.
    index: usize,
    of: usize,
}

#[derive(Clone, Copy)]
enum Feature {
    /// The same for every sentence of a post, and so computed once.
    Post(fn(&PostView<'_>) -> f32),
    Sentence(fn(&SentenceView<'_>) -> f32),
}

use Feature::{Post, Sentence};

const TABLE: &[(&str, Feature)] = &[
    ("thread_replies", Post(|p| log(p.outline.replies))),
    ("thread_words", Post(|p| log(p.outline.kept_words()))),
    ("post_is_opening", Post(|p| p.post.is_opening().into())),
    ("post_by_asker", Post(|p| p.is_by_asker(p.post).into())),
    ("post_position", Post(|p| log(p.post.place.position))),
    ("post_lateness", Post(|p| share(p.post.place.position as f32, p.outline.replies as f32))),
    ("post_delay", Post(|p| p.minutes_after_opening().map_or(0.0, f32::ln_1p))),
    ("post_depth", Post(|p| log(p.post.place.depth))),
    ("post_words", Post(|p| log(p.post.place.words))),
    ("post_sentences", Post(|p| log(p.overlaps.len() as u32))),
    ("post_links", Post(|p| log(p.post.text.counts().links))),
    ("post_code_blocks", Post(|p| log(p.post.text.counts().code_blocks))),
    ("post_helpfulness_rank", Post(|p| p.rank_by(|post| post.helpfulness))),
    ("post_length_rank", Post(|p| p.rank_by(|post| post.place.words))),
    ("post_responses", Post(|p| log(p.post.responses))),
    ("post_responses_rank", Post(|p| p.rank_by(|post| post.responses))),
    ("post_asker_responded", Post(|p| p.asker_responded().into())),
    ("post_author_earlier", Post(|p| p.count(|post| p.shares_author(post) && p.follows(post)))),
    ("post_author_posts", Post(|p| p.count(|post| p.shares_author(post)))),
    ("post_in_opening", Post(|p| p.share(|overlap| overlap.in_opening))),
    ("post_in_later_posts", Post(|p| p.share(|overlap| overlap.in_later_posts))),
    ("post_first_said", Post(|p| p.share(|overlap| overlap.first_said))),
    ("index", Sentence(|s| log(s.index as u32))),
    ("lateness", Sentence(|s| share(s.index as f32, s.of as f32))),
    ("is_first", Sentence(|s| (s.index == 0).into())),
    ("is_last", Sentence(|s| (s.index + 1 == s.of).into())),
    ("length", Sentence(|s| log(s.row.length() as u32))),
    ("words_per_length", Sentence(|s| s.per_length(s.row.words.len() as f32))),
    ("bytes_per_length", Sentence(|s| s.per_length(s.text().len() as f32))),
    ("is_question", Sentence(|s| s.row.sentence.is_question.into())),
    ("is_exclamation", Sentence(|s| s.text().ends_with('!').into())),
    ("refers_back", Sentence(|s| s.row.sentence.refers_back.into())),
    ("has_link", Sentence(|s| s.row.sentence.has_link.into())),
    ("has_code", Sentence(|s| s.row.sentence.has_code.into())),
    ("names", Sentence(|s| s.per_word(s.row.sentence.names.into()))),
    ("numbers", Sentence(|s| s.per_word(s.row.sentence.numbers.into()))),
    ("content_words", Sentence(|s| s.per_word(s.overlap.content_words))),
    ("distinct_words", Sentence(|s| s.per_word(s.overlap.distinct))),
    ("word_counts", Sentence(|s| s.per_word(s.overlap.log_count))),
    ("word_posts", Sentence(|s| s.per_word(s.overlap.log_posts))),
    ("in_title", Sentence(|s| s.per_word(s.overlap.in_title))),
    ("title_words", Sentence(|s| s.overlap.in_title.ln_1p())),
    ("in_opening", Sentence(|s| s.per_word(s.overlap.in_opening))),
    ("in_other_posts", Sentence(|s| s.per_word(s.overlap.in_other_posts))),
    ("in_later_posts", Sentence(|s| s.per_word(s.overlap.in_later_posts))),
    ("first_said", Sentence(|s| s.per_word(s.overlap.first_said))),
    ("repeated_pairs", Sentence(|s| s.per_word(s.overlap.repeated_pairs))),
    ("centrality", Sentence(|s| s.overlap.centrality)),
];

/// A choice of features, in the order of a head's input columns.
pub(super) struct Features(Vec<Feature>);

impl Features {
    pub fn names() -> Vec<&'static str> {
        TABLE.iter().map(|(name, _)| *name).collect()
    }

    pub fn named(names: &[impl AsRef<str>]) -> Result<Self> {
        let find = |name: &str| {
            let entry = TABLE.iter().find(|(known, _)| *known == name);
            entry.map(|(_, feature)| *feature).with_context(|| {
                format!("manifest.json asks for the feature `{name}`, which this version lacks")
            })
        };
        names.iter().map(|name| find(name.as_ref())).collect::<Result<_>>().map(Self)
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// One row of values for each sentence.
    pub fn compute(&self, outline: &Outline<'_>, rows: &[Row<'_>]) -> Vec<f32> {
        let overlaps = overlap::measure(outline, rows);
        let mut values = Vec::with_capacity(rows.len() * self.width());
        let mut done = 0;
        for rows in rows.chunk_by(|a, b| a.post == b.post) {
            let post = &outline.posts[rows[0].post];
            let overlaps = &overlaps[done..][..rows.len()];
            done += rows.len();
            let (prose, of) = (post.text.prose(), rows.len());
            for (index, (row, overlap)) in rows.iter().zip(overlaps).enumerate() {
                let sentence = SentenceView { row, overlap, prose, index, of };
                for feature in &self.0 {
                    values.push(match feature {
                        Post(value) if index == 0 => value(&PostView { outline, post, overlaps }),
                        Post(_) => values[values.len() - self.width()],
                        Sentence(value) => value(&sentence),
                    });
                }
            }
        }
        values
    }
}

impl PostView<'_> {
    fn is_by_asker(&self, post: &Candidate<'_>) -> bool {
        post.place.author.is_some()
            && self
                .outline
                .opening()
                .is_some_and(|opening| opening.place.author == post.place.author)
    }

    fn shares_author(&self, other: &Candidate<'_>) -> bool {
        other.place.author.is_some() && other.place.author == self.post.place.author
    }

    fn follows(&self, other: &Candidate<'_>) -> bool {
        other.place.position < self.post.place.position
    }

    /// Where replies name no parent, the next post is taken to be the response.
    fn asker_responded(&self) -> bool {
        let responds = |other: &Candidate<'_>| match other.place.parent {
            Some(parent) => parent == self.post.key,
            None => other.place.position == self.post.place.position + 1,
        };
        self.outline.posts.iter().any(|other| responds(other) && self.is_by_asker(other))
    }

    fn minutes_after_opening(&self) -> Option<f32> {
        let delay =
            self.post.place.created_at?.duration_since(self.outline.opening()?.place.created_at?);
        Some(delay.as_secs_f32().max(0.0) / 60.0)
    }

    /// The logarithm of the post's rank among the replies. A rank holds for any scorer's scale.
    fn rank_by<K: PartialOrd>(&self, key: impl Fn(&Candidate<'_>) -> K) -> f32 {
        let own = key(self.post);
        self.count(|other| !other.is_opening() && key(other) > own)
    }

    fn count(&self, wanted: impl Fn(&Candidate<'_>) -> bool) -> f32 {
        log(self.outline.posts.iter().filter(|post| wanted(post)).count() as u32)
    }

    fn share(&self, part: impl Fn(&Overlap) -> f32) -> f32 {
        let whole = self.overlaps.iter().map(|overlap| overlap.distinct).sum();
        share(self.overlaps.iter().map(part).sum(), whole)
    }
}

impl SentenceView<'_> {
    fn text(&self) -> &str {
        &self.prose[self.row.sentence.span()]
    }

    fn per_word(&self, sum: f32) -> f32 {
        share(sum, self.row.words.len() as f32)
    }

    fn per_length(&self, sum: f32) -> f32 {
        share(sum, self.row.length() as f32)
    }
}

fn log(count: u32) -> f32 {
    (count as f32).ln_1p()
}

fn share(part: f32, whole: f32) -> f32 {
    part / whole.max(1.0)
}
