//! Tells what an author says from what merely surrounds it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::split;
use crate::text::{Literal, Text};

/// Bounds the cost of a post, whatever its punctuation.
const MAX_SENTENCES: usize = 128;

/// A courtesy that goes on for longer has something to say.
const MAX_COURTESY_WORDS: usize = 12;

/// A sign-off that is followed by more than this many bytes did not end the post.
const MAX_SIGNATURE_BYTES: usize = 160;

/// A list marker or a salutation in front of a sentence.
static PREAMBLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?: [-*+•]\ | \d{1,2}[.)]\ 
            | (?:hi|hiya|hello|hey|howdy|greetings|dear|good\ (?:morning|afternoon|evening))
              (?: (?:\ [@\w.'-]+){0,2} (?:\ ?[,:!]+|\ [-–—]) \ 
                | \ (?:all|everyone|everybody|guys|folks)\  )
        )+",
    )
});

static COURTESY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W* (?:(?:edit|update)\ ?\d?:\ )?
          (?:(?:ok|okay|oh|wow|and|so|but|anyways?|great|awesome|cool|again|many|a\ big)\W+)*
          (?: hi|hiya|hello|hey|howdy|greetings|dear|good\ (?:morning|afternoon|evening)
            | welcome | you(?:'re|’re|\ are)\ (?:very\ )?welcome
            | thanks?|thanx|thx|tia|cheers|congrats|congratulations
            | (?:good|best\ of)\ luck | (?:best\ |kind\ |warm\ )?regards | best\ wishes | sincerely
            | (?:i\ )?hope\ (?:this|that|it)\ help(?:s|ed) | hth
            | have\ a\ (?:great|good|nice|wonderful|lovely|fun)
            | (?:any|all)\ [\w\ /]+\ (?:appreciated|welcome)
          )(?-u:\b)",
    )
});

/// A whole line after which only a name and an address are left.
static SIGN_OFF: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?: -- | __+ | sent\ from\ my\ .*
             | (?:(?:best|kind|warm)\ )?(?:regards|wishes)\W? | sincerely\W?
             | (?:best|cheers|thanks|thank\ you),
        )$",
    )
});

/// What a program wrote: a stack trace, a log, a mail client's attribution, a forum's tombstone.
static MACHINE_OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^(?: at\ [\w$.<>/]+\ ?\(.*\)$ | at\ \S+:\d+ | traceback\ \( | file\ ".*",\ line\ \d
              | caused\ by:\  | exception\ in\ thread | [\w.]+(?:exception|error):\ 
              | \#\d+\ 0x | \d+:\ (?:0x|\w+::) | \.\.\.\ \d+\ more$
              | \[?\d{4}-\d\d-\d\d[\ t]\d\d:\d\d | \[[\w\ :]*\d{4}\] | (?-i:\[?(?:ERROR|WARN|INFO|DEBUG))
              | \S+:\d+(?::\d+)?:\  | \$\  | //\  | \#(?:include|define)\ 
              | on\ .*\ wrote:$ | \[(?:deleted|removed)\]$ | \(post\ (?:deleted|withdrawn)\ by
        )"#,
    )
});

fn pattern(source: &str) -> Regex {
    // Unicode's word classes take milliseconds to compile, and these phrases are English.
    let ascii =
        (source.replace(r"\w", "[[:word:]]")).replace(r"\W", "[[:^word:]]").replace(r"\d", "[0-9]");
    let built = RegexBuilder::new(&ascii).case_insensitive(true).ignore_whitespace(true).build();
    built.expect("the patterns of this file are valid")
}

/// The sentences of a post that a summary may quote.
pub(super) fn sentences(text: &Text) -> Vec<Range<usize>> {
    let prose = text.prose();
    let signature = signature_start(prose);
    (split::sentences(text).into_iter())
        .take_while(|span| span.start < signature)
        .map(|span| {
            let preamble = PREAMBLE.find(&prose[span.clone()]).map_or(0, |found| found.end());
            span.start + preamble..span.end
        })
        .filter(|span| {
            let sentence = &prose[span.clone()];
            is_language(text, span) && !is_courtesy(sentence) && !MACHINE_OUTPUT.is_match(sentence)
        })
        .take(MAX_SENTENCES)
        .collect()
}

/// Whether a sentence makes little sense alone: a heading, a lead-in to code, a word or two.
pub(super) fn is_fragment(sentence: &str, words: usize) -> bool {
    let unfinished = sentence.ends_with(char::is_alphanumeric);
    words < if unfinished { 6 } else { 4 } || sentence.ends_with([':', ',', ';'])
}

fn signature_start(prose: &str) -> usize {
    let line_starts = prose.rmatch_indices('\n').map(|(at, _)| at + 1);
    line_starts
        .take_while(|start| prose.len() - start <= MAX_SIGNATURE_BYTES)
        .filter(|&start| prose[start..].lines().next().is_some_and(|line| SIGN_OFF.is_match(line)))
        .last()
        .unwrap_or(prose.len())
}

fn is_courtesy(sentence: &str) -> bool {
    COURTESY.is_match(sentence) && sentence.split(' ').count() <= MAX_COURTESY_WORDS
}

/// Whether there are words around the literals, and not the punctuation of unfenced code.
fn is_language(text: &Text, span: &Range<usize>) -> bool {
    let (mut letters, mut symbols) = (0, 0);
    let mut count = |plain: &str| {
        for c in plain.chars() {
            letters += usize::from(c.is_alphabetic());
            symbols += usize::from(matches!(c, '{' | '}' | '=' | '<' | '>' | '_' | '|' | '\\'));
        }
    };
    let mut next = span.start;
    for literal in literals_in(text, span) {
        count(&text.prose()[next..literal.span.start.max(next)]);
        next = literal.span.end.min(span.end);
    }
    let tail = &text.prose()[next..span.end];
    count(tail);
    letters > 1 && symbols * 12 < letters && !tail.ends_with(['{', '}']) && !tail.ends_with(");")
}

pub(super) fn literals_in<'a>(text: &'a Text, span: &Range<usize>) -> &'a [Literal] {
    let literals = text.literals();
    let literals = &literals[literals.partition_point(|literal| literal.span.end <= span.start)..];
    &literals[..literals.partition_point(|literal| literal.span.start < span.end)]
}
