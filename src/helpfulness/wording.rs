//! The words and punctuation of a post, in a form that is quick to compare with another's.

use std::hash::Hasher;

use rustc_hash::FxHasher;

/// Words past this many are counted by the cleaner, but not compared.
const MAX_WORDS: usize = 256;

/// A word of this many letters is likely to name a subject, and they serve as its stem.
const STEM_LETTERS: usize = 5;

/// What two posts can have in common.
#[derive(Debug, Clone, Copy)]
pub enum Unit {
    Word,
    /// The stem of a long word.
    Term,
    /// Two words in a row.
    Pair,
}

pub const UNITS: [Unit; 3] = [Unit::Word, Unit::Term, Unit::Pair];

#[derive(Debug, Default)]
pub struct Wording {
    /// Distinct hashes, by [`Unit`]. Sixteen bits collide too rarely to move a share.
    hashes: [Box<[u16]>; UNITS.len()],
    pub marks: Marks,
}

/// Counts of characters, in the part of the prose that was read.
#[derive(Debug, Default, Clone, Copy)]
pub struct Marks {
    pub words: u16,
    pub letters: u16,
    pub capitals: u16,
    pub digits: u16,
    pub non_ascii: u16,
    pub questions: u16,
    pub exclamations: u16,
    pub commas: u16,
    pub full_stops: u16,
    pub line_breaks: u16,
}

impl Wording {
    pub fn of(prose: &str) -> Self {
        let mut marks = Marks::default();
        let (mut words, mut terms) = (Vec::with_capacity(MAX_WORDS), Vec::with_capacity(MAX_WORDS));
        let (mut word, mut letters) = (FxHasher::default(), 0);
        for c in prose.chars().take(u16::MAX.into()).chain([' ']) {
            marks.count(c);
            if c.is_alphanumeric() {
                word.write_u32(c.to_ascii_lowercase().into());
                letters += 1;
                if letters == STEM_LETTERS {
                    terms.push(word.finish() as u16);
                }
            } else if letters > 0 {
                words.push(std::mem::take(&mut word).finish() as u16);
                marks.letters += std::mem::take(&mut letters) as u16;
                if words.len() == MAX_WORDS {
                    break;
                }
            }
        }
        marks.words = words.len() as u16;
        let pairs = words.windows(2).map(|pair| pair[0].rotate_left(5) ^ pair[1]).collect();
        Self { hashes: [words, terms, pairs].map(distinct), marks }
    }

    pub fn hashes(&self, unit: Unit) -> &[u16] {
        &self.hashes[unit as usize]
    }

    pub fn heap_bytes(&self) -> usize {
        self.hashes.iter().map(|hashes| size_of_val(&**hashes)).sum()
    }
}

impl Marks {
    fn count(&mut self, c: char) {
        let count = match c {
            'a'..='z' | ' ' => return,
            'A'..='Z' => &mut self.capitals,
            '0'..='9' => &mut self.digits,
            '?' => &mut self.questions,
            '!' => &mut self.exclamations,
            ',' => &mut self.commas,
            '.' => &mut self.full_stops,
            '\n' => &mut self.line_breaks,
            '\u{80}'.. => &mut self.non_ascii,
            _ => return,
        };
        *count += 1;
    }
}

fn distinct(hashes: Vec<u16>) -> Box<[u16]> {
    let mut seen = HashBits::default();
    let mut distinct = Vec::with_capacity(hashes.len());
    distinct.extend(hashes.into_iter().filter(|&hash| seen.insert(hash)));
    distinct.into()
}

/// A set of hashes with one bit for each, so that a look-up takes no branch.
pub struct HashBits([u64; 1 << 10]);

impl Default for HashBits {
    fn default() -> Self {
        Self([0; _])
    }
}

impl HashBits {
    /// Says whether the hash is new.
    fn insert(&mut self, hash: u16) -> bool {
        let new = !self.contains(hash);
        self.0[usize::from(hash / 64)] |= 1 << (hash % 64);
        new
    }

    fn contains(&self, hash: u16) -> bool {
        self.0[usize::from(hash / 64)] >> (hash % 64) & 1 == 1
    }

    pub fn extend(&mut self, hashes: &[u16]) {
        for &hash in hashes {
            self.insert(hash);
        }
    }

    pub fn count_among(&self, hashes: &[u16]) -> usize {
        hashes.iter().filter(|&&hash| self.contains(hash)).count()
    }
}
