//! Scores a reply by its relevance to the opening post and its novelty against the last k posts.

mod context;

use std::sync::Arc;

use anyhow::{Context as _, Result};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use context::Encoded;
pub use context::{Context, Passage, Place};

use crate::model::{Encoder, Graph, Input, ModelFiles, Runtime};

/// Replies in one call of the head.
const BATCH_REPLIES: usize = 128;

/// Three figures from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub score: f32,
    pub relevance: f32,
    pub novelty: f32,
}

#[derive(Deserialize)]
struct Manifest {
    k: usize,
    threshold: f32,
    max_tokens: usize,
}

pub struct Scorer {
    id: String,
    manifest: Manifest,
    encoder: Encoder,
    head: Graph,
}

impl Scorer {
    pub fn load(runtime: &Runtime, files: &ModelFiles) -> Result<Self> {
        let (id, manifest): (_, Manifest) = files.manifest("helpfulness")?;
        let encoder = Encoder::load(runtime, files, manifest.max_tokens)?;
        let head = Graph::load(runtime, &files.head).context("cannot load head.onnx")?;
        Ok(Self { id, manifest, encoder, head })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The window that the model was trained with.
    pub fn k(&self) -> usize {
        self.manifest.k
    }

    pub fn threshold(&self) -> f32 {
        self.manifest.threshold
    }

    /// One verdict for each reply, whose windows hold at most `k` posts. It does not depend on the
    /// other replies in the call.
    pub fn score(&mut self, replies: &[Context], k: usize) -> Result<Vec<Verdict>> {
        self.encode_new_passages(replies)?;
        let mut verdicts = Vec::with_capacity(replies.len());
        for batch in replies.chunks(BATCH_REPLIES) {
            verdicts.extend(self.run_head(batch, k).context("head.onnx failed")?);
        }
        Ok(verdicts)
    }

    fn encode_new_passages(&mut self, replies: &[Context]) -> Result<()> {
        let mut listed = FxHashSet::default();
        let new: Vec<_> = (replies.iter().flat_map(Context::passages))
            .filter(|passage| {
                passage.encoded.get().is_none() && listed.insert(Arc::as_ptr(passage))
            })
            .collect();
        let tokens = (new.iter().map(|passage| &passage.text))
            .map(|text| self.encoder.tokenise(&text.readable(0..text.prose().len())))
            .collect::<Result<Vec<_>>>()?;
        for (passage, vector) in new.into_iter().zip(self.encoder.encode(&tokens)?) {
            passage.encoded.get_or_init(|| Encoded { vector });
        }
        Ok(())
    }

    fn run_head(&mut self, replies: &[Context], k: usize) -> Result<Vec<Verdict>> {
        fn vector(passage: &Passage) -> &[f32] {
            &passage.encoded.get().expect("passages are encoded before the head runs").vector
        }
        let (rows, width) = (replies.len(), vector(&replies[0].reply).len());
        let mut reply = Vec::with_capacity(rows * width);
        let mut opening = vec![0.0; rows * width];
        let mut window = vec![0.0; rows * k * width];
        let mut window_mask = vec![0.0; rows * k];
        for (row, context) in replies.iter().enumerate() {
            reply.extend_from_slice(vector(&context.reply));
            if let Some(passage) = &context.opening {
                opening[row * width..][..width].copy_from_slice(vector(passage));
            }
            let slots = (row * k..(row + 1) * k).rev();
            for (slot, (_, passage)) in slots.zip(context.window.iter().rev()) {
                window[slot * width..][..width].copy_from_slice(vector(passage));
                window_mask[slot] = 1.0;
            }
        }
        let inputs = [
            ("reply", Input::Floats(&[rows, width], &reply)),
            ("opening", Input::Floats(&[rows, width], &opening)),
            ("window", Input::Floats(&[rows, k, width], &window)),
            ("window_mask", Input::Floats(&[rows, k], &window_mask)),
        ];
        let [score, relevance, novelty] =
            self.head.run(&inputs, ["score", "relevance", "novelty"], rows)?;
        let verdict = |row: usize| Verdict {
            score: score[row],
            relevance: relevance[row],
            novelty: novelty[row],
        };
        Ok((0..rows).map(verdict).collect())
    }
}
