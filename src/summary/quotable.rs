//! Tells what an author says from what merely surrounds it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::split;
use super::words::Word;
use crate::text::{Literal, LiteralKind, Text};

/// Bounds the cost of a post, whatever its punctuation.
const MAX_SENTENCES: usize = 128;

/// A courtesy that goes on for longer has something to say.
const MAX_COURTESY_WORDS: usize = 12;

/// A sign-off that is followed by more than this many bytes did not end the post.
const MAX_SIGNATURE_BYTES: usize = 160;

/// A list marker or a salutation in front of a sentence.
static PREAMBLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?: [-*+]\  | •\ ? | \d{1,2}[.)]\ 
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
            | (?:i\ )?hope\ (?:this|that|it)\ help(?:s|ed) | hth | bump | following\W*$ | following, | remindme | (?:see\ |as\ (?:the\ )?)?title(?:\ says(?:\ it\ all)?)?\W*$
            | .{0,20} (?:me\ too | same\ here | same\ (?:problem|question|issue)(?:\ here)?) \W*$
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
              | \S+:\d+(?::\d+)?:\  | \$\  | \w+@[\w-]+:[~/] | //\  | \#(?:include|define)\ 
              | .*\[/?quote[\]=] | on\ .*\ wrote:$ | \[(?:deleted|removed)\]$ | \(post\ (?:deleted|withdrawn)\ by
        )"#,
    )
});

static BOT_NOTICE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:i\ am|i['’]m)\ a\ bot(?-u:\b) | beep\W+boop"));

/// A pronoun or a connective that points to the sentence before.
static BACK_REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W* (?: it | its | this | that | thats | these | those | they | he | she | such | which
                 | and | but | or | so | also | then | plus | still | yet | because | however
                 | otherwise | instead | therefore | thus | hence | besides | either\ way
                 | if\ (?:so|not) | for\ (?:example|instance) | in\ (?:fact|that\ case|the\ end)
        )(?-u:\b)",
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
    if BOT_NOTICE.is_match(&prose[signature_zone(prose)..]) {
        return Vec::new();
    }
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
pub(super) fn is_fragment(text: &Text, span: &Range<usize>, words: usize) -> bool {
    let sentence = &text.prose()[span.clone()];
    let leads_to_placeholder = literals_in(text, &(span.end + 1..span.end + 2))
        .iter()
        .any(|next| matches!(next.kind, LiteralKind::CodeBlock | LiteralKind::Image));
    let goes_on = span.end < text.prose().len();
    let ends_in_stop_word =
        || sentence.rsplit(' ').next().is_some_and(|w| !Word::new(w).is_content());
    let least_words = match sentence.ends_with(char::is_alphanumeric) {
        true if leads_to_placeholder || (goes_on && ends_in_stop_word()) => return true,
        // Many people leave out their last full stop, but only a heading or a label comes earlier.
        true if goes_on => 8,
        true => 6,
        false => 4,
    };
    words < least_words
        || [":", ",", ";", " e.g.", " i.e."].iter().any(|end| sentence.ends_with(end))
}

pub(super) fn refers_back(sentence: &str) -> bool {
    BACK_REFERENCE.is_match(sentence)
}

/// The earliest that a signature can start.
fn signature_zone(prose: &str) -> usize {
    prose.floor_char_boundary(prose.len().saturating_sub(MAX_SIGNATURE_BYTES))
}

fn signature_start(prose: &str) -> usize {
    let line_starts = prose.rmatch_indices('\n').map(|(at, _)| at + 1);
    line_starts
        .take_while(|&start| start >= signature_zone(prose))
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
        let mut previous = ' ';
        for c in plain.chars() {
            letters += usize::from(c.is_alphabetic());
            symbols += match c {
                '{' | '}' | '=' | '<' | '>' | '_' | '|' | '\\' => 1,
                '(' if previous.is_ascii_alphanumeric() => 1,
                _ => 0,
            };
            previous = c;
        }
    };
    let mut next = span.start;
    for literal in literals_in(text, span) {
        count(&text.prose()[next..literal.span.start.max(next)]);
        next = literal.span.end.min(span.end);
    }
    let tail = &text.prose()[next..span.end];
    count(tail);
    letters > 1 && symbols * 16 < letters && !tail.ends_with(['{', '}']) && !tail.ends_with(");")
}

pub(super) fn literals_in<'a>(text: &'a Text, span: &Range<usize>) -> &'a [Literal] {
    let literals = text.literals();
    let literals = &literals[literals.partition_point(|literal| literal.span.end <= span.start)..];
    &literals[..literals.partition_point(|literal| literal.span.start < span.end)]
}
