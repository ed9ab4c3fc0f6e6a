//! The words and punctuation of a post, in a form that is quick to compare with another's.

use std::hash::Hasher;

use arrayvec::ArrayVec;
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

/// A count for each [`Unit`].
pub type PerUnit = [u16; UNITS.len()];

#[derive(Debug, Default)]
pub struct Wording {
    /// Distinct hashes, one [`Unit`] after another. Sixteen bits collide too rarely to move a share.
    hashes: Box<[u16]>,
    /// Where each unit's hashes end.
    ends: PerUnit,
    pub marks: Marks,
    /// Of an opening post that has a title, this is the title.
    pub first_line: Marks,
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
        let (mut marks, mut first_line) = (Marks::default(), None);
        let [mut words, mut terms] = [const { ArrayVec::<u16, MAX_WORDS>::new_const() }; 2];
        let (mut word, mut letters) = (FxHasher::default(), 0);
        for c in prose.chars().take(u16::MAX.into()).chain([' ']) {
            marks.count(c);
            if c.is_alphanumeric() {
                word.write_u32(c.to_ascii_lowercase().into());
                letters += 1;
                if letters == STEM_LETTERS {
                    terms.push(word.finish() as u16);
                }
                continue;
            }
            if letters > 0 {
                words.push(std::mem::take(&mut word).finish() as u16);
                marks.letters += std::mem::take(&mut letters) as u16;
                marks.words += 1;
                if words.is_full() {
                    break;
                }
            }
            if c == '\n' {
                first_line.get_or_insert(marks);
            }
        }
        let pairs = words.windows(2).map(|pair| pair[0].rotate_left(5) ^ pair[1]).collect();
        let (mut hashes, mut listed) =
            (ArrayVec::<u16, { 3 * MAX_WORDS }>::new(), HashBits::default());
        let ends = [words, terms, pairs].map(|unit| {
            hashes.extend(unit.iter().copied().filter(|&hash| listed.insert(hash)));
            listed.clear(&unit);
            hashes.len() as u16
        });
        let first_line = first_line.unwrap_or(marks);
        Self { hashes: hashes.as_slice().into(), ends, marks, first_line }
    }

    pub fn hashes(&self, unit: Unit) -> &[u16] {
        let start = (unit as usize).checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.hashes[start.into()..self.ends[unit as usize].into()]
    }

    pub fn distinct(&self) -> PerUnit {
        let [words, terms, pairs] = self.ends;
        [words, terms - words, pairs - terms]
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.hashes)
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

/// A set with one bit for each hash.
struct HashBits([u64; 1 << 10]);

impl Default for HashBits {
    fn default() -> Self {
        Self([0; _])
    }
}

impl HashBits {
    /// Says whether the hash is new.
    fn insert(&mut self, hash: u16) -> bool {
        let (word, bit) = (&mut self.0[usize::from(hash / 64)], 1 << (hash % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    /// Empties a set that holds no other hashes.
    fn clear(&mut self, all: &[u16]) {
        for &hash in all {
            self.0[usize::from(hash / 64)] = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_post_of_only_long_words_is_read_up_to_the_limit() {
        let prose: String = (10_000..11_000).map(|number| format!("{number}th ")).collect();
        assert_eq!(usize::from(Wording::of(&prose).marks.words), MAX_WORDS);
    }
}
