//! The figures that a head may take beside the vectors. A manifest asks for them by name, so a
//! name keeps its meaning for good, and a changed feature is a new one.

use anyhow::{Context as _, Result};

use super::context::{Context, Passage, Place};
use super::wording::{HashBits, Marks, UNITS, Unit};
use crate::text::Counts;

type Named<F> = (&'static str, F);
type Feature = fn(&Reply<'_>) -> f32;
type Comparison = fn(&Earlier<'_>) -> f32;

/// Of the reply and its thread. What is unknown is 0.
const FEATURES: &[Named<Feature>] = &[
    ("position", |r| log(r.place.position)),
    ("depth", |r| log(r.place.depth)),
    ("is_first", |r| flag(r.place.position == 1)),
    ("siblings", |r| log(r.context.siblings)),
    ("names_parent", |r| flag(r.place.parent.is_some())),
    ("parent_known", |r| flag(r.context.parent_place.is_some())),
    ("parent_position", |r| r.context.parent_place.map_or(0.0, |parent| log(parent.position))),
    ("parent_siblings", |r| log(r.context.parent_siblings)),
    ("parent_delay", |r| delay(r.context.opening_place, r.context.parent_place)),
    ("author_known", |r| flag(r.place.author.is_some())),
    ("author_posts", |r| log(r.context.author_posts)),
    ("parent_author_posts", |r| log(r.context.parent_author_posts)),
    ("opener_posts", |r| log(r.context.opener_posts)),
    ("participants", |r| log(r.context.participants)),
    ("participants_per_post", |r| share(r.context.participants, r.place.position)),
    ("time_known", |r| flag(r.place.created_at.is_some())),
    ("since_third_last", |r| r.since_last(3)),
    ("since_tenth_last", |r| r.since_last(10)),
    ("words", |r| log(r.counts.words)),
    ("links", |r| log(r.counts.links)),
    ("inline_code", |r| log(r.counts.inline_code)),
    ("code_blocks", |r| log(r.counts.code_blocks)),
    ("images", |r| log(r.counts.images)),
    ("list_items", |r| log(r.counts.list_items)),
    ("quotes", |r| log(r.counts.quotes)),
    ("mentions", |r| log(r.counts.mentions)),
    ("questions", |r| log(r.marks.questions)),
    ("exclamations", |r| log(r.marks.exclamations)),
    ("line_breaks", |r| log(r.marks.line_breaks)),
    ("ends_in_question", |r| flag(r.context.reply.text.prose().ends_with('?'))),
    ("word_length", |r| share(r.marks.letters, r.marks.words).min(12.0)),
    ("capital_share", |r| share(r.marks.capitals, r.marks.letters)),
    ("digit_share", |r| share(r.marks.digits, r.marks.letters)),
    ("non_ascii_share", |r| share(r.marks.non_ascii, r.marks.letters).min(1.0)),
    ("commas_per_word", |r| share(r.marks.commas, r.marks.words).min(1.0)),
    ("full_stops_per_word", |r| share(r.marks.full_stops, r.marks.words).min(1.0)),
    ("distinct_word_share", |r| share(r.distinct(Unit::Word), r.marks.words)),
    ("terms", |r| log(r.distinct(Unit::Term))),
    ("seen_words", |r| r.seen(Unit::Word)),
    ("seen_terms", |r| r.seen(Unit::Term)),
    ("seen_pairs", |r| r.seen(Unit::Pair)),
];

/// Of the reply against one earlier post: the opening post, the parent or one in the window.
const COMPARISONS: &[Named<Comparison>] = &[
    ("has_text", |e| flag(e.passage.is_some())),
    ("shared_words", |e| share(e.shared(Unit::Word), e.reply.distinct(Unit::Word))),
    ("shared_terms", |e| share(e.shared(Unit::Term), e.reply.distinct(Unit::Term))),
    ("shared_pairs", |e| share(e.shared(Unit::Pair), e.reply.distinct(Unit::Pair))),
    ("echoed_terms", |e| e.text(|p| share(e.shared(Unit::Term), distinct(p, Unit::Term)))),
    ("words", |e| e.place.map_or(0.0, |place| log(place.words))),
    ("questions", |e| e.text(|p| log(p.wording().marks.questions))),
    ("has_link", |e| e.has(|counts| counts.links)),
    ("has_image", |e| e.has(|counts| counts.images)),
    ("has_code", |e| e.has(|counts| counts.code_blocks + counts.inline_code)),
    ("same_author", |e| same(e.place, Some(e.reply.place), |place| place.author)),
    ("by_opener", |e| same(e.place, e.reply.context.opening_place, |place| place.author)),
    ("same_parent", |e| same(e.place, Some(e.reply.place), |place| place.parent)),
    ("is_parent", |e| same(e.place, e.reply.context.parent_place, |place| Some(place.position))),
    ("depth", |e| e.place.map_or(0.0, |place| log(place.depth))),
    ("age", |e| delay(e.place, Some(e.reply.place))),
    ("distance", |e| e.place.map_or(0.0, |p| log(e.reply.place.position.abs_diff(p.position)))),
];

/// A choice of features and comparisons, in the order that a head takes them.
pub struct Features {
    features: Vec<Named<Feature>>,
    comparisons: Vec<Named<Comparison>>,
}

/// Rows of figures for a batch of replies.
#[derive(Default)]
pub struct Figures {
    /// Replies by features.
    pub features: Vec<f32>,
    /// Replies by `2 + k` by comparisons, for the posts of [`Context::earlier`].
    pub comparisons: Vec<f32>,
}

impl Features {
    pub fn all() -> Self {
        Self { features: FEATURES.to_vec(), comparisons: COMPARISONS.to_vec() }
    }

    pub fn named(features: &[String], comparisons: &[String]) -> Result<Self> {
        Ok(Self {
            features: choose(FEATURES, features)?,
            comparisons: choose(COMPARISONS, comparisons)?,
        })
    }

    pub fn feature_names(&self) -> Vec<&'static str> {
        self.features.iter().map(|&(name, _)| name).collect()
    }

    pub fn comparison_names(&self) -> Vec<&'static str> {
        self.comparisons.iter().map(|&(name, _)| name).collect()
    }

    /// Adds one reply's row.
    pub fn append(&self, context: &Context, k: usize, figures: &mut Figures) {
        let wording = context.reply.wording();
        let reply = Reply {
            context,
            place: context.place,
            counts: context.reply.text.counts(),
            marks: wording.marks,
        };
        figures.features.extend(self.features.iter().map(|(_, feature)| feature(&reply)));

        let mut own: [HashBits; UNITS.len()] = Default::default();
        for unit in UNITS {
            own[unit as usize].extend(wording.hashes(unit));
        }
        for (place, passage) in context.earlier(k) {
            if place.is_none() && passage.is_none() {
                figures.comparisons.extend(self.comparisons.iter().map(|_| 0.0));
                continue;
            }
            let shared = UNITS.map(|unit| {
                passage.map_or(0, |p| own[unit as usize].count_among(p.wording().hashes(unit)))
            });
            let earlier = Earlier { reply: &reply, place, passage, shared };
            let row = self.comparisons.iter().map(|(_, comparison)| comparison(&earlier));
            figures.comparisons.extend(row);
        }
    }
}

fn choose<F: Copy>(table: &[Named<F>], names: &[String]) -> Result<Vec<Named<F>>> {
    let find = |name: &String| {
        table.iter().copied().find(|(known, _)| known == name).with_context(|| {
            format!("manifest.json asks for the feature `{name}`, which this version lacks")
        })
    };
    names.iter().map(find).collect()
}

struct Reply<'a> {
    context: &'a Context,
    place: Place,
    counts: Counts,
    marks: Marks,
}

impl Reply<'_> {
    fn distinct(&self, unit: Unit) -> u16 {
        distinct(&self.context.reply, unit)
    }

    /// The time since the `n`th last reply, or since the oldest in a shorter window.
    fn since_last(&self, n: usize) -> f32 {
        let window = &self.context.window;
        let start = window.get(window.len().saturating_sub(n)).map(|&(place, _)| place);
        delay(start.or(self.context.opening_place), Some(self.place))
    }

    /// The share of the reply that is anywhere in the opening post or the window.
    fn seen(&self, unit: Unit) -> f32 {
        let mut seen = HashBits::default();
        let window = self.context.window.iter().map(|(_, passage)| passage);
        for passage in window.chain(&self.context.opening) {
            seen.extend(passage.wording().hashes(unit));
        }
        let own = self.context.reply.wording().hashes(unit);
        share(seen.count_among(own) as u16, self.distinct(unit))
    }
}

struct Earlier<'a> {
    reply: &'a Reply<'a>,
    place: Option<Place>,
    passage: Option<&'a Passage>,
    shared: [usize; UNITS.len()],
}

impl Earlier<'_> {
    fn shared(&self, unit: Unit) -> u16 {
        self.shared[unit as usize] as u16
    }

    fn text(&self, figure: impl FnOnce(&Passage) -> f32) -> f32 {
        self.passage.map_or(0.0, figure)
    }

    fn has(&self, count: fn(Counts) -> u32) -> f32 {
        self.text(|passage| flag(count(passage.text.counts()) > 0))
    }
}

fn distinct(passage: &Passage, unit: Unit) -> u16 {
    passage.wording().hashes(unit).len() as u16
}

fn flag(holds: bool) -> f32 {
    f32::from(holds)
}

fn log(count: impl Into<u32>) -> f32 {
    (count.into() as f32 + 1.0).ln()
}

fn share<N: Into<u32>>(part: N, whole: N) -> f32 {
    part.into() as f32 / whole.into().max(1) as f32
}

/// The logarithm of the minutes from one post to another.
fn delay(from: Option<Place>, to: Option<Place>) -> f32 {
    let second = |place: Option<Place>| Some(place?.created_at?.as_second());
    let seconds = second(from).zip(second(to)).map_or(0, |(from, to)| (to - from).max(0));
    (seconds as f32 / 60.0 + 1.0).ln()
}

/// Whether something is known of both posts, and equal.
fn same<T: PartialEq>(a: Option<Place>, b: Option<Place>, of: fn(Place) -> Option<T>) -> f32 {
    flag(a.and_then(of).is_some_and(|value| Some(value) == b.and_then(of)))
}
