//! Scores a reply by its relevance to the opening post and its novelty against the last k posts.

mod context;
mod features;
mod overlap;
mod wording;

use anyhow::{Context as _, Result, ensure};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub use context::{Context, Passage, Place};
pub use features::{Features, Figures};

use crate::model::{Encoder, Graph, Input, ModelFiles, Runtime};
use crate::text::{Format, Text};

/// Posts in one call of the head, the windows included: few enough to stay in the processor's cache.
const BATCH_POSTS: usize = 1344;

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
    #[serde(default)]
    features: Vec<String>,
    #[serde(default)]
    comparisons: Vec<String>,
}

pub struct Scorer {
    id: String,
    manifest: Manifest,
    features: Features,
    encoder: Encoder,
    head: Graph,
}

impl Scorer {
    /// Scores one reply too, so that files which do not fit together fail here.
    pub fn load(runtime: &Runtime, files: &ModelFiles) -> Result<Self> {
        let (id, manifest): (_, Manifest) = files.manifest("helpfulness")?;
        let Manifest { k, threshold, .. } = manifest;
        ensure!((1..=256).contains(&k), "`k` in manifest.json must be from 1 to 256");
        ensure!(
            (0.0..=1.0).contains(&threshold),
            "`threshold` in manifest.json must be from 0 to 1"
        );
        let features = Features::named(&manifest.features, &manifest.comparisons)?;
        let encoder = Encoder::load(runtime, files, manifest.max_tokens)?;
        let head = Graph::load(runtime, &files.head).context("cannot load head.onnx")?;
        let mut scorer = Self { id, manifest, features, encoder, head };
        let trial = Context::alone(Text::clean("Does this model work?", Format::Plain));
        scorer.score(&[trial], k).context("the model fails on a trial reply")?;
        Ok(scorer)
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

    pub fn max_tokens(&self) -> usize {
        self.manifest.max_tokens
    }

    /// The tokens that the encoder reads.
    pub fn tokenise(&self, text: &Text) -> Result<Vec<u32>> {
        self.encoder.tokenise(&text.readable(0..text.prose().len()))
    }

    /// One verdict for each reply, whose windows hold at most `k` posts. It does not depend on the
    /// other replies in the call.
    pub fn score(&mut self, replies: &[Context], k: usize) -> Result<Vec<Verdict>> {
        self.encode_new_passages(replies, k)?;
        let mut verdicts = Vec::with_capacity(replies.len());
        for batch in replies.chunks(BATCH_POSTS.div_ceil(k + 3)) {
            verdicts.extend(self.run_head(batch, k).context("head.onnx failed")?);
        }
        Ok(verdicts)
    }

    fn encode_new_passages(&mut self, replies: &[Context], k: usize) -> Result<()> {
        let mut listed = FxHashSet::default();
        let new: Vec<&Passage> = (replies.iter())
            .flat_map(|context| context.earlier(k).filter_map(|(_, p)| p).chain([&*context.reply]))
            .filter(|&p| p.vector.get().is_none() && listed.insert(std::ptr::from_ref(p)))
            .collect();
        let tokens: Vec<_> = new.iter().map(|p| self.tokenise(&p.text)).collect::<Result<_>>()?;
        for (passage, vector) in new.into_iter().zip(self.encoder.encode(&tokens)?) {
            passage.vector.get_or_init(|| vector);
        }
        Ok(())
    }

    fn run_head(&mut self, replies: &[Context], k: usize) -> Result<Vec<Verdict>> {
        fn vector(passage: &Passage) -> &[f32] {
            passage.vector.get().expect("passages are encoded before the head runs")
        }
        let (rows, width) = (replies.len(), vector(&replies[0].reply).len());
        let blank = vec![0.0; width];
        let [mut reply, mut opening, mut parent, mut window] =
            [1, 1, 1, k].map(|posts| Vec::with_capacity(rows * posts * width));
        let mut window_mask = Vec::with_capacity(rows * k);
        let mut figures = Figures::default();
        for context in replies {
            reply.extend_from_slice(vector(&context.reply));
            for (slot, (_, passage)) in context.earlier(k).enumerate() {
                let vectors = match slot {
                    0 => &mut opening,
                    1 => &mut parent,
                    _ => &mut window,
                };
                vectors.extend_from_slice(passage.map_or(&blank, vector));
            }
            window_mask.extend((0..k).map(|slot| f32::from(slot < context.window.len())));
            self.features.append(context, k, &mut figures);
        }
        let Manifest { features, comparisons, .. } = &self.manifest;
        let inputs = [
            ("reply", Input::Floats(&[rows, width], &reply)),
            ("opening", Input::Floats(&[rows, width], &opening)),
            ("parent", Input::Floats(&[rows, width], &parent)),
            ("window", Input::Floats(&[rows, k, width], &window)),
            ("window_mask", Input::Floats(&[rows, k], &window_mask)),
            ("features", Input::Floats(&[rows, features.len()], &figures.features)),
            ("comparisons", Input::Floats(&[rows, 2 + k, comparisons.len()], &figures.comparisons)),
        ];
        let names = ["score", "relevance", "novelty"];
        let outputs = self.head.run(&inputs, names, rows)?;
        for (name, values) in names.iter().zip(&outputs) {
            // A runtime's fast sigmoid can overshoot by a rounding error.
            let fits = values.len() == rows && values.iter().all(|v| (-1e-3..=1.001).contains(v));
            ensure!(fits, "`{name}` must be one figure from 0 to 1 for each reply");
        }
        let verdict = |row: usize| {
            let [score, relevance, novelty] = outputs.each_ref().map(|v| v[row].clamp(0.0, 1.0));
            Verdict { score, relevance, novelty }
        };
        Ok((0..rows).map(verdict).collect())
    }
}
