//! Chooses the sentences that summarise a thread. `docs/summaries.md` describes how.

mod features;
mod overlap;
mod quotable;
mod select;
mod sentences;
mod split;
pub mod study;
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

impl Candidate<'_> {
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
        let scores = self.score(outline, &rows)?;
        let chosen = self.selection.choose(outline, &rows, &scores).into_iter().map(|i| rows[i]);
        Ok(chosen.map(|row| Pick { post: row.post, span: row.sentence.span() }).collect())
    }

    fn score(&mut self, outline: &Outline<'_>, rows: &[Row<'_>]) -> Result<Scores> {
        let Some(first) = rows.first() else { return Ok(Scores::default()) };
        let count = rows.len();
        let vectors = rows.iter().map(|row| row.vector).collect::<Vec<_>>().concat();
        let features = self.features.compute(outline, rows);
        let inputs = [
            ("sentences", Input::Floats(&[count, first.vector.len()], &vectors)),
            ("features", Input::Floats(&[count, self.features.width()], &features)),
        ];
        let scores = if self.selection.answers == 0 {
            let outputs = self.head.run(&inputs, ["salience"], count);
            outputs.map(|[salience]| Scores { salience, answer: Vec::new() })
        } else {
            let outputs = self.head.run(&inputs, ["salience", "answer"], count);
            outputs.map(|[salience, answer]| Scores { salience, answer })
        };
        let scores = scores.context("head.onnx failed")?;
        ensure!(
            scores.salience.len() == count && scores.answer.len() <= count,
            "head.onnx must give one value a sentence"
        );
        Ok(scores)
    }

    fn rehearse(&mut self) -> Result<()> {
        let text = Text::clean("Does it load? It has to score these two sentences.", Format::Plain);
        let words = text.counts().words;
        let post = Candidate {
            text: &text,
            place: Place {
                position: 0,
                depth: 0,
                parent: None,
                author: None,
                created_at: None,
                words,
            },
            helpfulness: None,
            key: 0,
            responses: 0,
            sentences: &Sentences::default(),
        };
        let outline =
            Outline { title: None, posts: vec![post], replies: 0, budget: words as usize };
        self.summarise(&outline).map(drop)
    }
}
