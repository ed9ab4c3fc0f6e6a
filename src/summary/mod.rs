//! Chooses the sentences that summarise a thread.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;
use serde::Deserialize;
use unicode_segmentation::UnicodeSegmentation;

use crate::helpfulness::Place;
use crate::model::{Encoder, Graph, Input, ModelFiles, Runtime};
use crate::text::Text;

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
    pub sentences: &'a Sentences,
}

/// A sentence of the summary: an index into [`Outline::posts`], and a part of that post's prose.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pick {
    pub post: usize,
    pub span: Range<usize>,
}

/// A post's sentences, split and encoded the first time that a summary needs them.
#[derive(Debug, Default)]
pub struct Sentences(OnceLock<Vec<Sentence>>);

#[derive(Debug)]
struct Sentence {
    span: Range<usize>,
    vector: Box<[f32]>,
}

impl Sentences {
    pub fn heap_bytes(&self) -> usize {
        let sentences = self.0.get().into_iter().flatten();
        sentences.map(|sentence| size_of::<Sentence>() + size_of_val(&*sentence.vector)).sum()
    }
}

#[derive(Deserialize)]
struct Manifest {
    max_tokens: usize,
}

pub struct Summariser {
    id: String,
    encoder: Encoder,
    head: Graph,
}

impl Summariser {
    pub fn load(runtime: &Runtime, files: &ModelFiles) -> Result<Self> {
        let (id, manifest): (_, Manifest) = files.manifest("summary")?;
        let encoder = Encoder::load(runtime, files, manifest.max_tokens)?;
        let head = Graph::load(runtime, &files.head).context("cannot load head.onnx")?;
        Ok(Self { id, encoder, head })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The summary's sentences, in thread order.
    pub fn summarise(&mut self, outline: &Outline<'_>) -> Result<Vec<Pick>> {
        let (mut picks, mut vectors) = (Vec::new(), Vec::new());
        for (post, candidate) in outline.posts.iter().enumerate() {
            for sentence in self.sentences(candidate)? {
                picks.push(Pick { post, span: sentence.span.clone() });
                vectors.extend_from_slice(&sentence.vector);
            }
        }
        if picks.is_empty() {
            return Ok(picks);
        }
        let shape = [picks.len(), vectors.len() / picks.len()];
        let inputs = [("sentences", Input::Floats(&shape, &vectors))];
        let [scores] =
            self.head.run(&inputs, ["score"], picks.len()).context("head.onnx failed")?;
        let mut ranked: Vec<_> = scores.into_iter().zip(picks).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

        let (mut chosen, mut said, mut room) = (Vec::new(), FxHashSet::default(), outline.budget);
        for (_, pick) in ranked {
            let words: Vec<_> =
                outline.posts[pick.post].text.prose()[pick.span.clone()].split(' ').collect();
            let bigrams: Vec<_> = words.windows(2).map(|pair| (pair[0], pair[1])).collect();
            let repeated = bigrams.iter().filter(|bigram| said.contains(*bigram)).count();
            if words.len() <= room && repeated * 2 <= bigrams.len() {
                room -= words.len();
                said.extend(bigrams);
                chosen.push(pick);
            }
        }
        chosen.sort_by_key(|pick| (pick.post, pick.span.start));
        Ok(chosen)
    }

    fn sentences<'a>(&mut self, post: &Candidate<'a>) -> Result<&'a [Sentence]> {
        if let Some(sentences) = post.sentences.0.get() {
            return Ok(sentences);
        }
        let spans: Vec<_> = (post.text.prose().split_sentence_bound_indices())
            .map(|(start, sentence)| start..start + sentence.trim_end().len())
            .collect();
        let tokens = (spans.iter())
            .map(|span| self.encoder.tokenise(&post.text.readable(span.clone())))
            .collect::<Result<Vec<_>>>()?;
        let encoded = spans.into_iter().zip(self.encoder.encode(&tokens)?);
        let sentences = encoded.map(|(span, vector)| Sentence { span, vector }).collect();
        Ok(post.sentences.0.get_or_init(|| sentences))
    }
}
