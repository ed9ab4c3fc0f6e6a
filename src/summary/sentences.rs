//! What is worked out once for each sentence, and kept with its post.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::Result;

use super::words::{self, Word};
use super::{Candidate, quotable};
use crate::model::Encoder;
use crate::text::{LiteralKind, Text};

/// A post's sentences, split and encoded the first time that a summary needs them.
#[derive(Debug, Default)]
pub struct Sentences(OnceLock<Encoded>);

/// Three allocations for a post, however many sentences it has.
#[derive(Debug, Default)]
struct Encoded {
    sentences: Box<[Sentence]>,
    words: Box<[Word]>,
    vectors: Box<[f32]>,
}

/// Sixteen bits are enough, since a post's prose is at most 8 KiB.
#[derive(Debug)]
pub(super) struct Sentence {
    span: Range<u16>,
    words: Range<u16>,
    length: u16,
    /// Capitalised words after the first.
    pub names: u16,
    pub numbers: u16,
    pub is_fragment: bool,
    /// It needs the sentence before it. A post's first never does.
    pub refers_back: bool,
    pub is_question: bool,
    pub has_link: bool,
    pub has_code: bool,
}

/// A sentence in its thread.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    /// An index into the outline's posts.
    pub post: usize,
    pub sentence: &'a Sentence,
    pub words: &'a [Word],
    pub vector: &'a [f32],
}

impl Sentences {
    pub fn heap_bytes(&self) -> usize {
        self.0.get().map_or(0, |Encoded { sentences, words, vectors }| {
            size_of_val(&**sentences) + size_of_val(&**words) + size_of_val(&**vectors)
        })
    }
}

impl Sentence {
    /// Describes a part of `text`, and appends its words to `words`.
    fn new(text: &Text, span: Range<usize>, readable: &str, words: &mut Vec<Word>) -> Self {
        let first_word = words.len();
        let (mut names, mut numbers) = (0, 0);
        for spelling in words::spellings(readable) {
            let word = Word::new(spelling);
            let inner = words.len() > first_word && word.is_content();
            names += u16::from(inner && spelling.starts_with(char::is_uppercase));
            numbers += u16::from(spelling.starts_with(char::is_numeric));
            words.push(word);
        }
        let shown = &text.prose()[span.clone()];
        let length = words::length(shown);
        let has = |kind| quotable::literals_in(text, &span).iter().any(|l| l.kind == kind);
        Self {
            span: span.start as u16..span.end as u16,
            words: first_word as u16..words.len() as u16,
            length: length as u16,
            names,
            numbers,
            is_fragment: quotable::is_fragment(text, &span, length),
            refers_back: first_word > 0 && quotable::refers_back(shown),
            is_question: shown.trim_end_matches(['!', ')', '"']).ends_with(['?', '？']),
            has_link: has(LiteralKind::Url),
            has_code: has(LiteralKind::InlineCode),
        }
    }

    /// Where it is in its post's prose.
    pub fn span(&self) -> Range<usize> {
        widen(&self.span)
    }
}

impl<'a> Row<'a> {
    /// In words, as the budget counts them.
    pub fn length(&self) -> usize {
        self.sentence.length.into()
    }

    pub fn content_words(&self) -> impl Iterator<Item = Word> + use<'a> {
        self.words.iter().copied().filter(|word| word.is_content())
    }

    pub fn bigrams(&self) -> impl Iterator<Item = (Word, Word)> + use<'a> {
        self.words.windows(2).map(|pair| (pair[0], pair[1]))
    }
}

/// Every quotable sentence of `posts`, in order. Those that are new are encoded in one batch.
pub(super) fn rows<'a>(encoder: &mut Encoder, posts: &[Candidate<'a>]) -> Result<Vec<Row<'a>>> {
    encode_new(encoder, posts)?;
    let mut rows = Vec::new();
    for (post, candidate) in posts.iter().enumerate() {
        let Encoded { sentences, words, vectors } =
            candidate.sentences.0.get().expect("every post has just been encoded");
        let width = vectors.len() / sentences.len().max(1);
        rows.extend(sentences.iter().enumerate().map(|(index, sentence)| Row {
            post,
            sentence,
            words: &words[widen(&sentence.words)],
            vector: &vectors[index * width..][..width],
        }));
    }
    Ok(rows)
}

fn encode_new(encoder: &mut Encoder, posts: &[Candidate<'_>]) -> Result<()> {
    let (mut split, mut tokens) = (Vec::new(), Vec::new());
    for post in posts.iter().filter(|post| post.sentences.0.get().is_none()) {
        let spans = quotable::sentences(post.text);
        let mut sentences = Vec::with_capacity(spans.len());
        let mut words = Vec::with_capacity(post.text.prose().len() / 4);
        for span in spans {
            let readable = post.text.readable(span.clone());
            tokens.push(encoder.tokenise(&readable)?);
            sentences.push(Sentence::new(post.text, span, &readable, &mut words));
        }
        split.push((post.sentences, sentences, words));
    }
    let vectors = encoder.encode(&tokens)?;
    let mut unclaimed = vectors.as_slice();
    for (cache, sentences, words) in split {
        let (own, rest) = unclaimed.split_at(sentences.len());
        unclaimed = rest;
        cache.0.get_or_init(|| Encoded {
            sentences: sentences.into(),
            words: words.into(),
            vectors: own.concat().into(),
        });
    }
    Ok(())
}

fn widen(range: &Range<u16>) -> Range<usize> {
    range.start.into()..range.end.into()
}
