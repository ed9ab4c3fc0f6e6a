//! The summariser's training input: one safetensors file.
//!
//! | Tensor | Shape | Holds |
//! |---|---|---|
//! | `threads` | bytes | JSON Lines: the text and the labels of each thread |
//! | `features` | sentences × features | Every feature, as the metadata's `features` names them |
//! | `tokens` | tokens | The tokens of one sentence after another |
//! | `token_counts` | sentences | |

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use bytemuck::cast_slice;
use indicatif::ProgressBar;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde::Serialize;

use super::corpus::{Corpus, Example};
use crate::settings::Settings;
use crate::summary::features::Features;
use crate::summary::{Summariser, sentences};

#[derive(Default)]
pub struct Dataset {
    threads: Vec<u8>,
    features: Vec<f32>,
    tokens: Vec<u32>,
    token_counts: Vec<u32>,
}

#[derive(Serialize)]
struct Entry<'a> {
    topic: Option<&'a str>,
    words: u64,
    budget: usize,
    references: &'a [String],
    /// The position of the best reply, whose text may not have been kept.
    best_reply: Option<u32>,
    texts: Vec<&'a str>,
    lengths: Vec<usize>,
    /// The position of each sentence's post.
    posts: Vec<u32>,
    /// The sentences that the loaded model chose, so that a benchmark can score the real thing.
    chosen: Vec<usize>,
}

impl Dataset {
    pub fn build(corpus: &Corpus, settings: &Settings, progress: &ProgressBar) -> Result<Self> {
        let (mut dataset, features) = (Self::default(), Features::named(&Features::names())?);
        corpus.for_each_thread(settings, progress, |summariser, example| {
            dataset.add(summariser, &features, example)
        })?;
        Ok(dataset)
    }

    pub fn sentences(&self) -> usize {
        self.token_counts.len()
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let (names, sentences) = (Features::names(), self.sentences());
        let view = TensorView::new;
        let tensors = [
            ("threads", view(Dtype::U8, vec![self.threads.len()], &self.threads)?),
            (
                "features",
                view(Dtype::F32, vec![sentences, names.len()], cast_slice(&self.features))?,
            ),
            ("tokens", view(Dtype::I32, vec![self.tokens.len()], cast_slice(&self.tokens))?),
            ("token_counts", view(Dtype::I32, vec![sentences], cast_slice(&self.token_counts))?),
        ];
        let metadata = HashMap::from([("features".to_owned(), serde_json::to_string(&names)?)]);
        safetensors::serialize_to_file(tensors, Some(metadata), path)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    fn add(
        &mut self,
        summariser: &mut Summariser,
        features: &Features,
        example: Example<'_>,
    ) -> Result<()> {
        let Example { thread, outline, references, best_reply } = example;
        let rows = sentences::rows(&mut summariser.encoder, &outline.posts)?;
        self.features.extend(features.compute(outline, &rows));
        let mut texts = Vec::with_capacity(rows.len());
        for row in &rows {
            let (text, span) = (outline.posts[row.post].text, row.sentence.span());
            let tokens = summariser.encoder.tokenise(&text.readable(span.clone()))?;
            self.token_counts.push(tokens.len() as u32);
            self.tokens.extend(tokens);
            texts.push(&text.prose()[span]);
        }
        let entry = Entry {
            topic: thread.head.details.topic.as_deref(),
            words: thread.tally().words,
            budget: outline.budget,
            references,
            best_reply: best_reply.and_then(|id| Some(thread.get(id)?.place?.position)),
            texts,
            lengths: rows.iter().map(|row| row.length()).collect(),
            posts: rows.iter().map(|row| outline.posts[row.post].place.position).collect(),
            chosen: summariser.choose(outline, &rows)?,
        };
        serde_json::to_writer(&mut self.threads, &entry)?;
        self.threads.push(b'\n');
        Ok(())
    }
}
