//! Turns a history into the tensors that the trainer reads. `docs/training.md` lists them.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use clap::ValueEnum;
use fastrand::Rng;
use indicatif::ProgressBar;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_128;

use super::swap::{Swap, Swapper, TRAINING_FILLER};
use super::{Field, History, Scored};
use crate::engine::Engine;
use crate::helpfulness::{Context, Features, Figures, Passage, Scorer};
use crate::replay::Replay;
use crate::settings::Settings;
use crate::state::key_of;

/// The share of threads that come a second time, with fields left out.
const DEGRADED_THREADS: f32 = 1.0 / 3.0;

/// The chances of each swap. It teaches most where the real reply did well.
const SWAP_HELPFUL: f32 = 0.5;
const SWAP_OTHERS: f32 = 0.1;

/// Stands for a post or a label that is not known.
const ABSENT: i32 = -1;

pub struct Dataset {
    features: Features,
    k: usize,
    max_tokens: usize,
    topics: Vec<Option<String>>,
    /// By a hash of the text, so that each is stored once.
    passage_numbers: HashMap<u128, i32>,
    tokens: Vec<i32>,
    token_counts: Vec<i32>,
    rows: Rows,
}

#[derive(Default)]
struct Rows {
    reply: Vec<i32>,
    earlier: Vec<i32>,
    figures: Figures,
    helpful: Vec<i32>,
    votes: Vec<f32>,
    topic: Vec<i32>,
    thread: Vec<i32>,
    post: Vec<i32>,
    thread_posts: Vec<i32>,
    swap: Vec<i32>,
    degraded: Vec<i32>,
}

impl Dataset {
    /// A row for each reply. `augment` adds rows with swapped text, and rows with missing fields.
    pub fn build(
        history: &History,
        settings: &Settings,
        augment: bool,
        progress: &ProgressBar,
    ) -> Result<Self> {
        let mut replay = Replay::new(settings)?;
        let mut dataset = Self::new(history, replay.engine());
        let mut swapper = Swapper::new(history, TRAINING_FILLER);
        let mut random = Rng::with_seed(1);
        let passes: &[bool] = if augment { &[false, true] } else { &[false] };
        progress.set_length((history.events() * passes.len()) as u64);
        for &degraded in passes {
            let omit = |thread| if degraded { random_omissions(thread) } else { Some(Vec::new()) };
            history.replay(&mut replay, omit, progress, |replay, reply| {
                let (scorer, context) = (replay.engine().scorer(), &reply.record.context);
                dataset.add_inputs(scorer, context)?;
                dataset.rows.add_labels(history, &reply, None, degraded);
                let chance =
                    if reply.votes.helpful == Some(true) { SWAP_HELPFUL } else { SWAP_OTHERS };
                for swap in Swap::ALL.into_iter().filter(|_| augment && random.f32() < chance) {
                    if let Some(swapped) = swapper.swap(swap, context, reply.topic) {
                        dataset.add_inputs(scorer, &swapped)?;
                        dataset.rows.add_labels(history, &reply, Some(swap), degraded);
                    }
                }
                Ok(())
            })?;
        }
        ensure!(dataset.rows() > 0, "the input has no replies");
        Ok(dataset)
    }

    fn new(history: &History, engine: &mut Engine) -> Self {
        Self {
            features: Features::all(),
            k: engine.k(),
            max_tokens: engine.scorer().max_tokens(),
            topics: history.topics.clone(),
            passage_numbers: HashMap::new(),
            tokens: Vec::new(),
            token_counts: Vec::new(),
            rows: Rows::default(),
        }
    }

    pub fn rows(&self) -> usize {
        self.rows.reply.len()
    }

    fn add_inputs(&mut self, scorer: &Scorer, context: &Context) -> Result<()> {
        let reply = self.passage_number(scorer, &context.reply)?;
        self.rows.reply.push(reply);
        for (_, passage) in context.earlier(self.k) {
            let number = passage.map_or(Ok(ABSENT), |p| self.passage_number(scorer, p))?;
            self.rows.earlier.push(number);
        }
        self.features.append(context, self.k, &mut self.rows.figures);
        Ok(())
    }

    fn passage_number(&mut self, scorer: &Scorer, Passage { text, .. }: &Passage) -> Result<i32> {
        let key = xxh3_128(text.readable(0..text.prose().len()).as_bytes());
        if let Some(&number) = self.passage_numbers.get(&key) {
            return Ok(number);
        }
        let (number, tokens) = (self.token_counts.len() as i32, scorer.tokenise(text)?);
        self.passage_numbers.insert(key, number);
        self.token_counts.push(tokens.len() as i32);
        self.tokens.extend(tokens.into_iter().map(u32::cast_signed));
        Ok(number)
    }

    /// Writes one safetensors file.
    pub fn write(&self, path: &Path) -> Result<()> {
        let (n, slots, rows) = (self.rows(), 2 + self.k, &self.rows);
        let (features, comparisons) =
            (self.features.feature_names(), self.features.comparison_names());
        let tensors = [
            ("tokens", integers(&[self.tokens.len()], &self.tokens)?),
            ("token_counts", integers(&[self.token_counts.len()], &self.token_counts)?),
            ("reply", integers(&[n], &rows.reply)?),
            ("earlier", integers(&[n, slots], &rows.earlier)?),
            ("features", floats(&[n, features.len()], &rows.figures.features)?),
            ("comparisons", floats(&[n, slots, comparisons.len()], &rows.figures.comparisons)?),
            ("helpful", integers(&[n], &rows.helpful)?),
            ("votes", floats(&[n], &rows.votes)?),
            ("topic", integers(&[n], &rows.topic)?),
            ("thread", integers(&[n], &rows.thread)?),
            ("post", integers(&[n], &rows.post)?),
            ("thread_posts", integers(&[n], &rows.thread_posts)?),
            ("swap", integers(&[n], &rows.swap)?),
            ("degraded", integers(&[n], &rows.degraded)?),
        ];
        let names = json!({
            "features": features,
            "comparisons": comparisons,
            "topics": self.topics,
            "swaps": Swap::ALL.map(Swap::name),
            "max_tokens": self.max_tokens,
        });
        let metadata = HashMap::from([("threadsift".to_owned(), names.to_string())]);
        safetensors::serialize_to_file(tensors, Some(metadata), path)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Rows {
    fn add_labels(
        &mut self,
        history: &History,
        reply: &Scored,
        swap: Option<Swap>,
        degraded: bool,
    ) {
        self.helpful.push(reply.votes.helpful.map_or(ABSENT, i32::from));
        self.votes.push(reply.votes.count.unwrap_or(f32::NAN));
        self.topic.push(reply.topic as i32);
        self.thread.push(reply.thread as i32);
        self.post.push((key_of(&reply.record.post_id) >> 33) as i32);
        self.thread_posts.push(history.threads[reply.thread].posts.len() as i32);
        self.swap.push(swap.map_or(ABSENT, |swap| swap as i32));
        self.degraded.push(degraded.into());
    }
}

/// For some threads, one field and perhaps others. Every call for a thread gives the same answer.
fn random_omissions(thread: usize) -> Option<Vec<Field>> {
    let mut random = Rng::with_seed(thread as u64);
    let fields = Field::value_variants();
    let certain = random.choice(fields).filter(|_| random.f32() < DEGRADED_THREADS)?;
    Some(fields.iter().copied().filter(|field| field == certain || random.u8(..4) == 0).collect())
}

fn integers<'a>(shape: &[usize], values: &'a [i32]) -> Result<TensorView<'a>> {
    Ok(TensorView::new(Dtype::I32, shape.to_vec(), bytemuck::cast_slice(values))?)
}

fn floats<'a>(shape: &[usize], values: &'a [f32]) -> Result<TensorView<'a>> {
    Ok(TensorView::new(Dtype::F32, shape.to_vec(), bytemuck::cast_slice(values))?)
}
