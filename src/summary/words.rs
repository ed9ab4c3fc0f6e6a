//! Words as small numbers, so that sentences are compared without their text.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

/// Words that agree in this many letters count as one, which is a stemmer at no cost.
const STEM_LETTERS: usize = 6;

/// Scripts without spaces would otherwise make any sentence one word long.
const MAX_BYTES_PER_WORD: usize = 16;

static STOP_WORDS: LazyLock<FxHashSet<u32>> = LazyLock::new(|| {
    stop_words::get("en").iter().flat_map(|word| spellings(word)).map(stem_hash).collect()
});

/// A hash of a word's stem. Its lowest bit says whether it is a stop word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Word(u32);

impl Word {
    pub fn new(spelling: &str) -> Self {
        let hash = stem_hash(spelling);
        Self(hash << 1 | u32::from(STOP_WORDS.contains(&hash)))
    }

    pub fn is_content(self) -> bool {
        self.0 & 1 == 0
    }
}

/// The runs of letters and digits in a text.
pub(super) fn spellings(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|spelling| !spelling.is_empty())
}

/// How much of a summary's budget a sentence takes.
pub(super) fn length(sentence: &str) -> usize {
    let words = 1 + sentence.bytes().filter(|&byte| byte == b' ').count();
    words.max(sentence.len() / MAX_BYTES_PER_WORD)
}

fn stem_hash(spelling: &str) -> u32 {
    let singular = spelling.strip_suffix('s').filter(|rest| rest.len() > 3).unwrap_or(spelling);
    let letters = singular.chars().take(STEM_LETTERS).map(|c| c.to_ascii_lowercase());
    letters.fold(0, |hash: u32, c| hash.wrapping_mul(131).wrapping_add(c.into()))
}
