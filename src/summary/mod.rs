//! Chooses the sentences that summarise a thread. `docs/summaries.md` describes how.

mod features;
mod overlap;
mod quotable;
mod select;
mod sentences;
mod split;
pub mod study;
#[cfg(test)]
mod tests;
mod words;

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use features::Features;
use select::{Scores, Selection};
use sentences::Row;
pub use sentences::Sentences;

use crate::helpfulness::Place;
use crate::model::{Encoder, Graph, Input, ModelFiles, Runtime};
use crate::text::{Format, Text};

/// The best-scored replies of a thread whose text is kept for its summary.
pub const CANDIDATE_REPLIES: usize = 16;

/// What is kept of a thread.
pub struct Outline<'a> {
    pub title: Option<&'a str>,
    /// In thread order: the opening post, the best-scored replies and the window.
    pub posts: Vec<Candidate<'a>>,
    /// Replies that have ever arrived.
    pub replies: u32,
    /// The most words that the summary may have.
    pub budget: usize,
}

impl Outline<'_> {
    fn opening(&self) -> Option<&Candidate<'_>> {
        self.posts.first().filter(|post| post.is_opening())
    }

    fn kept_words(&self) -> u32 {
        self.posts.iter().map(|post| post.place.words).sum()
    }
}

pub struct Candidate<'a> {
    pub text: &'a Text,
    pub place: Place,
    /// The opening post has none.
    pub helpfulness: Option<f32>,
    /// What its direct replies have as [`Place::parent`].
    pub key: u64,
    /// Its direct replies, kept or not.
    pub responses: u32,
    pub sentences: &'a Sentences,
}

impl<'a> Candidate<'a> {
    /// A post of which only the text and the position are known.
    fn bare(text: &'a Text, position: u32, sentences: &'a Sentences) -> Self {
        let (depth, words) = (position.min(1), text.counts().words);
        let place = Place { position, depth, parent: None, author: None, created_at: None, words };
        Self { text, place, helpfulness: None, key: 0, responses: 0, sentences }
    }

    fn is_opening(&self) -> bool {
        self.place.position == 0
    }
}

/// A sentence of the summary: an index into [`Outline::posts`], and a part of that post's prose.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pick {
    pub post: usize,
    pub span: Range<usize>,
}

#[derive(Deserialize)]
struct Manifest {
    max_tokens: usize,
    features: Vec<String>,
    selection: Selection,
}

pub struct Summariser {
    id: String,
    encoder: Encoder,
    features: Features,
    head: Graph,
    selection: Selection,
}

impl Summariser {
    /// Fails unless the model can really summarise.
    pub fn load(runtime: &Runtime, files: &ModelFiles) -> Result<Self> {
        let (id, manifest): (_, Manifest) = files.manifest("summary")?;
        let mut summariser = Self {
            id,
            features: Features::named(&manifest.features)?,
            encoder: Encoder::load(runtime, files, manifest.max_tokens)?,
            head: Graph::load(runtime, &files.head).context("cannot load head.onnx")?,
            selection: manifest.selection,
        };
        summariser.rehearse().context("the model fails on a trial post")?;
        Ok(summariser)
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The summary's sentences, in thread order.
    pub fn summarise(&mut self, outline: &Outline<'_>) -> Result<Vec<Pick>> {
        let rows = sentences::rows(&mut self.encoder, &outline.posts)?;
        let chosen = self.choose(outline, &rows)?.into_iter().map(|index| rows[index]);
        Ok(chosen.map(|row| Pick { post: row.post, span: row.sentence.span() }).collect())
    }

    fn choose(&mut self, outline: &Outline<'_>, rows: &[Row<'_>]) -> Result<Vec<usize>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let features = self.features.compute(outline, rows);
        let scores = self.run_head(rows, &features).context("head.onnx failed")?;
        Ok(self.selection.choose(outline, rows, &scores))
    }

    fn run_head(&mut self, rows: &[Row<'_>], features: &[f32]) -> Result<Scores> {
        let vectors = rows.iter().map(|row| row.vector).collect::<Vec<_>>().concat();
        let rows = rows.len();
        let inputs = [
            ("sentences", Input::Floats(&[rows, vectors.len() / rows], &vectors)),
            ("features", Input::Floats(&[rows, self.features.width()], features)),
        ];
        let [salience, answer] = if self.selection.needs_answers() {
            self.head.run(&inputs, ["salience", "answer"], rows)?
        } else {
            let [salience] = self.head.run(&inputs, ["salience"], rows)?;
            [salience, Vec::new()]
        };
        ensure!(
            salience.len() == rows && answer.len() <= rows,
            "it must give one value a sentence"
        );
        Ok(Scores { salience, answer })
    }

    fn rehearse(&mut self) -> Result<()> {
        let text = Text::clean("Does it load? It has to score these two sentences.", Format::Plain);
        let sentences = Sentences::default();
        let posts = vec![Candidate::bare(&text, 0, &sentences)];
        self.summarise(&Outline { title: None, posts, replies: 0, budget: 20 }).map(drop)
    }
}
