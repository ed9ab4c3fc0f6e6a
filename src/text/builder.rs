//! Collects what a parser finds into a [`Text`], with tidy white space and a bounded size.

use linkify::{LinkFinder, LinkKind};

use super::{Counts, Literal, LiteralKind, MAX_PROSE_BYTES, Text, is_invisible};

/// The separator owed before the next word. A wider one absorbs a narrower one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    None,
    Space,
    Line,
    #[default]
    Paragraph,
}

#[derive(Default)]
pub(super) struct Builder {
    text: Text,
    gap: Gap,
    /// The line began with `>`, which is how plain text and mail quote.
    in_quoted_line: bool,
    /// Where the prose that is yet to be searched for bare URLs begins.
    unsearched: usize,
    full: bool,
}

impl Builder {
    pub fn for_body(body: &str) -> Self {
        let prose = String::with_capacity(body.len().min(MAX_PROSE_BYTES));
        Self { text: Text { prose, ..Text::default() }, ..Self::default() }
    }

    pub fn counts(&mut self) -> &mut Counts {
        &mut self.text.counts
    }

    pub fn words(&mut self, words: &str) {
        for (index, word) in words.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.space();
            }
            if self.gap >= Gap::Line && !self.in_quoted_line && opens_quotation(word) {
                self.in_quoted_line = true;
                self.text.counts.quotes += 1;
            }
            if word.len() > 1 && word.starts_with('@') && !self.in_quoted_line {
                self.text.counts.mentions += 1;
            }
            self.word(word);
        }
    }

    pub fn literal(&mut self, kind: LiteralKind, shown: &str) {
        self.mark_bare_urls();
        let mut start = None;
        for (index, word) in shown.split_whitespace().enumerate() {
            if index > 0 {
                self.space();
            }
            start = start.or(self.word(word));
        }
        self.unsearched = self.text.prose.len();
        if let Some(start) = start {
            self.text.literals.push(Literal { kind, span: start..self.unsearched });
        }
    }

    /// Stands in, as a paragraph of its own, for something that is not prose.
    pub fn placeholder(&mut self, kind: LiteralKind, shown: &str) {
        let words = self.text.counts.words;
        self.paragraph_break();
        self.literal(kind, shown);
        self.paragraph_break();
        self.text.counts.words = words;
    }

    pub fn space(&mut self) {
        self.gap = self.gap.max(Gap::Space);
    }

    pub fn line_break(&mut self) {
        self.gap = if self.gap >= Gap::Line { Gap::Paragraph } else { Gap::Line };
        self.in_quoted_line = false;
    }

    pub fn paragraph_break(&mut self) {
        self.gap = Gap::Paragraph;
        self.in_quoted_line = false;
    }

    pub fn finish(mut self) -> Text {
        self.mark_bare_urls();
        // A copy, since an allocator may keep the whole of a block that is shrunk.
        self.text.prose = self.text.prose.as_str().to_owned();
        self.text
    }

    /// Appends a word, or the next piece of one, and returns where it was put.
    fn word(&mut self, word: &str) -> Option<usize> {
        let first = word.chars().find(|&c| !is_invisible(c))?;
        if self.in_quoted_line {
            return None;
        }
        let gap = std::mem::replace(&mut self.gap, Gap::None);
        self.text.counts.words += u32::from(gap != Gap::None);
        let prose = &mut self.text.prose;
        if self.full || prose.len() + 8 > MAX_PROSE_BYTES {
            self.full = true;
            return None;
        }
        let wraps_sentence = || first.is_lowercase() && !prose.ends_with(['.', '!', '?', ':']);
        match gap {
            _ if prose.is_empty() => {}
            Gap::None => {}
            Gap::Space => prose.push(' '),
            Gap::Line if wraps_sentence() => prose.push(' '),
            Gap::Line | Gap::Paragraph => prose.push('\n'),
        }
        let start = prose.len();
        if word.bytes().all(|byte| byte.is_ascii_graphic()) {
            prose.push_str(word);
        } else {
            prose.extend(word.chars().filter(|&c| !is_invisible(c)));
        }
        if prose.len() > MAX_PROSE_BYTES {
            prose.truncate(prose.floor_char_boundary(MAX_PROSE_BYTES));
            self.full = true;
        }
        Some(start)
    }

    fn mark_bare_urls(&mut self) {
        let start = std::mem::replace(&mut self.unsearched, self.text.prose.len());
        for link in LinkFinder::new().kinds(&[LinkKind::Url]).links(&self.text.prose[start..]) {
            let span = start + link.start()..start + link.end();
            self.text.literals.push(Literal { kind: LiteralKind::Url, span });
            self.text.counts.links += 1;
        }
    }
}

/// `>`, `>>` and `>word` quote; `>50%` and `>_<` do not.
fn opens_quotation(word: &str) -> bool {
    word.starts_with('>')
        && word.trim_start_matches('>').chars().next().is_none_or(|c| c.is_alphabetic() || c == '"')
}
