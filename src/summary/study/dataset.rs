//! The summariser's training input: for each file of threads, one file of tensors.
//!
//! | Tensor | Shape | Holds |
//! |---|---|---|
//! | `features` | sentences × features | Every feature, as the metadata's `features` names them |
//! | `tokens` | tokens | The tokens of one sentence after another |
//! | `token_counts` | sentences | |
//!
//! A file of JSON Lines beside it has the text and the labels, one [`Entry`] for each thread.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde::Serialize;

use super::corpus::{self, Example};
use crate::settings::Settings;
use crate::summary::features::Features;
use crate::summary::{Summariser, sentences};

#[derive(Serialize)]
struct Entry<'a> {
    topic: Option<&'a str>,
    budget: usize,
    references: &'a [String],
    /// The position of the best reply, whose text may not have been kept.
    best_reply: Option<u32>,
    sentences: Vec<Sentence<'a>>,
}

#[derive(Serialize)]
struct Sentence<'a> {
    /// Its post's position: 0 for the opening post.
    post: u32,
    length: u16,
    text: &'a str,
}

/// Little-endian values, 32 bits each.
#[derive(Default)]
struct Tensors {
    features: Vec<u8>,
    tokens: Vec<u8>,
    token_counts: Vec<u8>,
}

/// Writes `NAME.summary.safetensors` and `NAME.summary.jsonl` into `directory` for each file
/// `NAME.*`, and returns the number of threads.
pub fn write_dataset(files: &[PathBuf], directory: &Path, settings: &Settings) -> Result<usize> {
    let mut names = FxHashSet::default();
    let mut threads = 0;
    for file in files {
        let name = file.file_prefix().unwrap_or_default().to_string_lossy();
        let output = directory.join(format!("{name}.summary.jsonl"));
        ensure!(names.insert(name), "two of the files would be written to {}", output.display());
        let entries = fs::create_dir_all(directory).and_then(|()| File::create(&output));
        let entries = entries.with_context(|| format!("cannot write {}", output.display()))?;
        let mut entries = BufWriter::new(entries);
        let mut tensors = Tensors::default();
        corpus::for_each_thread(file, settings, |summariser, example| {
            threads += 1;
            serde_json::to_writer(&mut entries, &tensors.add(summariser, example)?)?;
            Ok(entries.write_all(b"\n")?)
        })?;
        entries.flush()?;
        tensors.save(&output.with_extension("safetensors"))?;
    }
    Ok(threads)
}

impl Tensors {
    fn add<'a>(&mut self, summariser: &mut Summariser, example: Example<'a>) -> Result<Entry<'a>> {
        let Example { thread, outline, references, best_reply } = example;
        let rows = sentences::rows(&mut summariser.encoder, &outline.posts)?;
        let features = Features::named(&Features::names())?.compute(outline, &rows);
        self.features.extend(features.into_iter().flat_map(f32::to_le_bytes));
        let mut sentences = Vec::with_capacity(rows.len());
        for row in rows {
            let (post, span) = (&outline.posts[row.post], row.sentence.span());
            let tokens = summariser.encoder.tokenise(&post.text.readable(span.clone()))?;
            self.token_counts.extend((tokens.len() as u32).to_le_bytes());
            self.tokens.extend(tokens.into_iter().flat_map(u32::to_le_bytes));
            let text = &post.text.prose()[span];
            sentences.push(Sentence {
                post: post.place.position,
                length: row.sentence.length,
                text,
            });
        }
        Ok(Entry {
            topic: thread.head.details.topic.as_deref(),
            budget: outline.budget,
            references,
            best_reply: best_reply.and_then(|id| Some(thread.get(id)?.place?.position)),
            sentences,
        })
    }

    fn save(&self, path: &Path) -> Result<()> {
        let names = Features::names();
        let (sentences, tokens) = (self.token_counts.len() / 4, self.tokens.len() / 4);
        let tensors = [
            (
                "features",
                TensorView::new(Dtype::F32, vec![sentences, names.len()], &self.features)?,
            ),
            ("tokens", TensorView::new(Dtype::I32, vec![tokens], &self.tokens)?),
            ("token_counts", TensorView::new(Dtype::I32, vec![sentences], &self.token_counts)?),
        ];
        let metadata = HashMap::from([("features".to_owned(), serde_json::to_string(&names)?)]);
        safetensors::serialize_to_file(tensors, Some(metadata), path)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}
