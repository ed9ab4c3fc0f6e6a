//! Finds the sentences of a post.

use std::ops::Range;

use sentencex::languages::{English, Language};

use crate::text::{MAX_PROSE_BYTES, Text};

/// Where each sentence is in the prose. None crosses a line, or ends inside a URL or inline code.
pub(super) fn sentences(text: &Text) -> Vec<Range<usize>> {
    let prose = text.prose();
    let mut spans = Vec::new();
    let mut line_start = 0;
    for line in prose.split('\n') {
        let line_end = line_start + line.len();
        let (mut start, mut end) = (line_start, line_start);
        // The English rules also know the full stops of other scripts.
        for piece in (English {}).segment(line) {
            end += piece.len();
            if end == line_end || is_boundary(text, end) {
                spans.push(trimmed(prose, start..end));
                start = end;
            }
        }
        line_start = line_end + 1;
    }
    // The prose of an overlong post stops in mid-sentence.
    if prose.len() + 8 > MAX_PROSE_BYTES {
        spans.pop();
    }
    spans.retain(|span| !span.is_empty());
    spans
}

/// The library cannot see literals, and takes the dot of `System.Console` for a full stop.
fn is_boundary(text: &Text, at: usize) -> bool {
    let literals = text.literals();
    let next = literals.get(literals.partition_point(|literal| literal.span.end <= at));
    let in_literal = next.is_some_and(|literal| literal.span.start < at);
    let (before, after) = text.prose().split_at(at);
    let spaced = before.ends_with(|c: char| c == ' ' || !c.is_ascii());
    !in_literal && (spaced || (English {}).next_word_is_sentence_starter(after))
}

fn trimmed(prose: &str, span: Range<usize>) -> Range<usize> {
    let sentence = prose[span.clone()].trim_start();
    let start = span.end - sentence.len();
    start..start + sentence.trim_end().len()
}
