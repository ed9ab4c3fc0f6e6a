//! From text to tokens, and from tokens to one vector.

use anyhow::{Context, Result, anyhow, ensure};
use tokenizers::{EncodeOptions, Token, Tokenizer};

use super::{Graph, Input, ModelFiles, Runtime};

/// Tokens in one call of the graph, padding included: few enough to stay in the processor's cache.
const BATCH_TOKENS: usize = 2048;

/// Text past this many bytes for each allowed token cannot matter, so it is not tokenised.
const BYTES_PER_TOKEN: usize = 8;

pub struct Encoder {
    tokenizer: Tokenizer,
    options: EncodeOptions,
    graph: Graph,
    max_tokens: usize,
}

impl Encoder {
    pub fn load(runtime: &Runtime, files: &ModelFiles, max_tokens: usize) -> Result<Self> {
        ensure!(
            (1..=8192).contains(&max_tokens),
            "`max_tokens` in manifest.json must be 1 to 8192"
        );
        let tokenizer = tokenizers::from_bytes(&files.tokenizer)
            .map_err(|error| anyhow!("tokenizer.json is not valid: {error}"))?;
        // A typed "[PAD]" is just text, and the file's own truncation must not apply unseen.
        let options = EncodeOptions::no_specials()
            .with_encode_special_tokens(true)
            .without_padding()
            .without_truncation();
        let graph = Graph::load(runtime, &files.encoder).context("cannot load encoder.onnx")?;
        Ok(Self { tokenizer, options, graph, max_tokens })
    }

    pub fn tokenise(&self, text: &str) -> Result<Vec<u32>> {
        let text = &text[..text.floor_char_boundary(self.max_tokens * BYTES_PER_TOKEN)];
        let mut tokens = Vec::with_capacity(text.len() / 3);
        self.tokenizer
            .encode_into(text, &self.options, &mut tokens)
            .map_err(|error| anyhow!("the tokenizer failed: {error}"))?;
        Ok(tokens.into_iter().take(self.max_tokens).map(Token::id).collect())
    }

    /// One vector for each text. Texts of like length share a call, padded with token 0.
    pub fn encode(&mut self, texts: &[Vec<u32>]) -> Result<Vec<Box<[f32]>>> {
        let mut longest_first: Vec<usize> = (0..texts.len()).collect();
        longest_first.sort_by_key(|&index| std::cmp::Reverse(texts[index].len()));
        let mut vectors = vec![Box::default(); texts.len()];
        let mut waiting = longest_first.as_slice();
        while let Some(&longest) = waiting.first() {
            let width = texts[longest].len().max(1);
            let rows = (BATCH_TOKENS / width).clamp(1, waiting.len());
            let (batch, rest) = waiting.split_at(rows);
            let mut tokens = vec![0; rows * width];
            for (row, &index) in tokens.chunks_mut(width).zip(batch) {
                for (cell, &token) in row.iter_mut().zip(&texts[index]) {
                    *cell = i64::from(token);
                }
            }
            let [values] = self
                .graph
                .run(&[("tokens", Input::Integers(&[rows, width], &tokens))], ["vector"], rows)
                .context("encoder.onnx failed")?;
            for (vector, &index) in values.chunks(values.len() / rows).zip(batch) {
                vectors[index] = vector.into();
            }
            waiting = rest;
        }
        Ok(vectors)
    }
}
