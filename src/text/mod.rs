//! Turns a post's body into the words its author wrote.

mod builder;
mod html;
mod markdown;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use icu_normalizer::ComposingNormalizerBorrowed;
use serde::{Deserialize, Serialize};

use builder::Builder;

/// Prose kept of one post. The rest is counted, but neither scored nor quoted.
pub const MAX_PROSE_BYTES: usize = 8 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Html,
    Plain,
}

/// A post without its markup, quotations and code blocks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text {
    prose: String,
    literals: Vec<Literal>,
    counts: Counts,
}

/// A stretch of the prose that is shown to people but is not language.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Literal {
    pub kind: LiteralKind,
    pub span: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum LiteralKind {
    Url,
    InlineCode,
    /// The placeholder `[code]`.
    CodeBlock,
    /// The placeholder `[image]`.
    Image,
    /// The placeholder `[link]`, for the preview of another page.
    Preview,
}

/// What the whole body held, including the parts that the prose leaves out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub words: u32,
    pub links: u32,
    pub inline_code: u32,
    pub code_blocks: u32,
    pub images: u32,
    pub list_items: u32,
    pub quotes: u32,
    pub mentions: u32,
}

impl Text {
    pub fn clean(body: &str, format: Format) -> Self {
        let (body, mut builder) = (&*canonical(body), Builder::for_body(body));
        match format {
            Format::Markdown => html::read(&markdown::to_html(body), &mut builder),
            Format::Html => html::read(body, &mut builder),
            Format::Plain => {
                for line in body.lines() {
                    builder.words(line);
                    builder.line_break();
                }
            }
        }
        builder.finish()
    }

    /// This text with `title` as its first paragraph.
    pub fn under_title(&self, title: &str) -> Self {
        let prose = format!("{title}\n{}", self.prose);
        let shift = title.len() + 1;
        let literals = self.literals.iter().map(|Literal { kind, span }| Literal {
            kind: *kind,
            span: span.start + shift..span.end + shift,
        });
        let words = self.counts.words + title.split_whitespace().count() as u32;
        Self { prose, literals: literals.collect(), counts: Counts { words, ..self.counts } }
    }

    /// One line per paragraph, heading or list item, with single spaces between words.
    pub fn prose(&self) -> &str {
        &self.prose
    }

    /// In order, and never overlapping.
    pub fn literals(&self) -> &[Literal] {
        &self.literals
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// A part of the prose as models read it: each literal becomes one word naming its kind.
    pub fn readable(&self, part: Range<usize>) -> Cow<'_, str> {
        let first = self.literals.partition_point(|literal| literal.span.end <= part.start);
        let mut readable = String::new();
        let mut next = part.start;
        for literal in self.literals[first..].iter().take_while(|l| l.span.start < part.end) {
            readable.push_str(&self.prose[next..literal.span.start.max(next)]);
            readable.push_str(match literal.kind {
                LiteralKind::Url | LiteralKind::Preview => " link ",
                LiteralKind::InlineCode | LiteralKind::CodeBlock => " code ",
                LiteralKind::Image => " image ",
            });
            next = literal.span.end.min(part.end);
        }
        let rest = &self.prose[next..part.end];
        if readable.is_empty() { Cow::Borrowed(rest) } else { Cow::Owned(readable + rest) }
    }

    /// The start of the prose on one line, cut between words where there are any.
    pub fn excerpt(&self, max_chars: usize) -> String {
        let prose = &self.prose;
        let Some((limit, _)) = prose.char_indices().nth(max_chars) else {
            return prose.replace('\n', " ");
        };
        let room = &prose[..prose.floor_char_boundary(limit - 1)];
        let end = room.rfind([' ', '\n']).filter(|&gap| gap > limit / 2).unwrap_or(room.len());
        room[..end].replace('\n', " ") + "…"
    }

    pub fn heap_bytes(&self) -> usize {
        self.prose.capacity() + self.literals.capacity() * size_of::<Literal>()
    }
}

/// A title, name or tag on one line, without characters that could steer a terminal.
pub fn one_line(label: &str, max_chars: usize) -> String {
    let label = canonical(label);
    let words = label.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    let mut line = String::with_capacity(label.len().min(max_chars));
    line.extend(words.skip(1).filter(|&c| !is_invisible(c)).take(max_chars));
    line
}

/// The same text however it was typed or pasted: composed accents, and no terminal colours.
fn canonical(text: &str) -> Cow<'_, str> {
    let composer = ComposingNormalizerBorrowed::new_nfc();
    if text.contains('\u{1b}') {
        return Cow::Owned(composer.normalize(&console::strip_ansi_codes(text)).into_owned());
    }
    composer.normalize(text)
}

/// Control characters, zero-width spaces and overrides of the writing direction.
fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{feff}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
