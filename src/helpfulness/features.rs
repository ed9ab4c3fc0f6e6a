//! The figures that a head may take beside the vectors. A manifest asks for them by name, so a
//! name keeps its meaning for good, and a changed feature is a new one.

use anyhow::{Context as _, Result};

use super::context::{Context, Passage, Place};
use super::overlap::Overlap;
use super::wording::{Marks, PerUnit, Unit};
use crate::text::{Counts, LiteralKind};

type Named<F> = (&'static str, F);
type Feature = fn(&Reply<'_>) -> f32;
type Comparison = fn(&Earlier<'_>) -> f32;

/// Of the reply and its thread. An unknown count or delay is 0.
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
    ("bytes", |r| log(r.context.reply.text.prose().len() as u32)),
    ("starts_in_lower_case", |r| starts_in_lower_case(&r.context.reply)),
    ("previews", |r| log(r.literals(LiteralKind::Preview))),
    ("bare_urls", |r| log(r.literals(LiteralKind::Url))),
    ("branch_position", |r| log(r.branch().position)),
    ("branch_delay", |r| delay(r.context.opening_place, Some(r.branch()))),
    ("grandparent_by_author", |r| same(r.grandparent(), Some(r.place), author)),
    ("grandparent_by_opener", |r| same(r.grandparent(), r.context.opening_place, author)),
    ("ancestors_by_author", |r| r.ancestors_by_author()),
    ("since_author", |r| delay(r.last_like(Some(r.place), author), Some(r.place))),
    ("author_distance", |r| r.distance(r.last_like(Some(r.place), author))),
    ("since_opener", |r| delay(r.last_like(r.context.opening_place, author), Some(r.place))),
    ("opener_distance", |r| r.distance(r.last_like(r.context.opening_place, author))),
    ("since_sibling", |r| delay(r.last_like(Some(r.place), parent), Some(r.place))),
    ("seconds_since_parent", |r| log(seconds(r.context.parent_place, Some(r.place)))),
    ("pace", |r| log(r.place.position) - delay(r.context.opening_place, Some(r.place))),
    ("top_level", |r| log(r.context.top_level)),
    ("top_level_share", |r| share(r.context.top_level, r.place.position)),
    ("mean_words", |r| log(r.context.mean_words)),
    ("title_words", |r| log(r.title.words)),
    ("title_asks", |r| flag(r.title.questions > 0)),
    ("title_capital_share", |r| share(r.title.capitals, r.title.letters)),
    ("title_non_ascii", |r| flag(r.title.non_ascii > 0)),
    ("title_in_lower_case", |r| r.context.opening.as_deref().map_or(0.0, starts_in_lower_case)),
    ("opening_exclamations", |r| log(r.opening.exclamations)),
    ("opening_line_breaks", |r| log(r.opening.line_breaks)),
];

/// Of the reply against one earlier post: the opening post, the parent or one in the window.
const COMPARISONS: &[Named<Comparison>] = &[
    ("has_text", |e| flag(e.passage.is_some())),
    ("shared_words", |e| share(e.shared(Unit::Word), e.reply.distinct(Unit::Word))),
    ("shared_terms", |e| share(e.shared(Unit::Term), e.reply.distinct(Unit::Term))),
    ("shared_pairs", |e| share(e.shared(Unit::Pair), e.reply.distinct(Unit::Pair))),
    ("echoed_terms", |e| e.text(|p| share(e.shared(Unit::Term), terms(p)))),
    ("words", |e| e.place.map_or(0.0, |place| log(place.words))),
    ("questions", |e| e.text(|p| log(p.wording().marks.questions))),
    ("has_link", |e| e.has(|counts| counts.links)),
    ("has_image", |e| e.has(|counts| counts.images)),
    ("has_code", |e| e.has(|counts| counts.code_blocks + counts.inline_code)),
    ("same_author", |e| same(e.place, Some(e.reply.place), author)),
    ("by_opener", |e| same(e.place, e.reply.context.opening_place, author)),
    ("same_parent", |e| same(e.place, Some(e.reply.place), parent)),
    ("is_parent", |e| same(e.place, e.reply.context.parent_place, |place| Some(place.position))),
    ("depth", |e| e.place.map_or(0.0, |place| log(place.depth))),
    ("age", |e| delay(e.place, Some(e.reply.place))),
    ("distance", |e| e.reply.distance(e.place)),
];

/// A choice of features and comparisons, in the order that a head takes them.
pub struct Features {
    features: Vec<Named<Feature>>,
    comparisons: Vec<Named<Comparison>>,
    overlap: Overlap,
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
        Self {
            features: FEATURES.to_vec(),
            comparisons: COMPARISONS.to_vec(),
            overlap: Overlap::default(),
        }
    }

    pub fn named(features: &[String], comparisons: &[String]) -> Result<Self> {
        Ok(Self {
            features: choose(FEATURES, features)?,
            comparisons: choose(COMPARISONS, comparisons)?,
            overlap: Overlap::default(),
        })
    }

    pub fn feature_names(&self) -> Vec<&'static str> {
        self.features.iter().map(|&(name, _)| name).collect()
    }

    pub fn comparison_names(&self) -> Vec<&'static str> {
        self.comparisons.iter().map(|&(name, _)| name).collect()
    }

    /// Adds one reply's row.
    pub fn append(&mut self, context: &Context, k: usize, figures: &mut Figures) {
        let (wording, opening) = (context.reply.wording(), context.opening.as_deref());
        let earlier = context.earlier(k).map(|(_, passage)| passage.map(Passage::wording));
        let (shared, seen) = self.overlap.count(wording, earlier);
        let reply = Reply {
            context,
            place: context.place,
            counts: context.reply.text.counts(),
            marks: wording.marks,
            opening: opening.map(|opening| opening.wording().marks).unwrap_or_default(),
            title: opening.map(|opening| opening.wording().first_line).unwrap_or_default(),
            distinct: wording.distinct(),
            seen,
        };
        figures.features.extend(self.features.iter().map(|(_, feature)| feature(&reply)));

        for ((place, passage), shared) in context.earlier(k).zip(shared) {
            if place.is_none() && passage.is_none() {
                figures.comparisons.extend(self.comparisons.iter().map(|_| 0.0));
                continue;
            }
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
    opening: Marks,
    /// Without a title, the first line of the opening post stands in.
    title: Marks,
    distinct: PerUnit,
    /// What is also anywhere in the opening post or the window.
    seen: PerUnit,
}

impl Reply<'_> {
    fn distinct(&self, unit: Unit) -> u16 {
        self.distinct[unit as usize]
    }

    /// The time since the `n`th last reply, or since the oldest in a shorter window.
    fn since_last(&self, n: usize) -> f32 {
        let window = &self.context.window;
        let start = window.get(window.len().saturating_sub(n)).map(|&(place, _)| place);
        delay(start.or(self.context.opening_place), Some(self.place))
    }

    fn seen(&self, unit: Unit) -> f32 {
        share(self.seen[unit as usize], self.distinct(unit))
    }

    fn literals(&self, kind: LiteralKind) -> u32 {
        self.context.reply.text.literals().iter().filter(|found| found.kind == kind).count() as u32
    }

    /// The furthest ancestor, which as a rule began the branch, or else the reply itself.
    fn branch(&self) -> Place {
        self.context.ancestors.last().copied().unwrap_or(self.place)
    }

    fn grandparent(&self) -> Option<Place> {
        self.context.ancestors.get(1).copied()
    }

    fn ancestors_by_author(&self) -> f32 {
        let ancestors = self.context.ancestors.iter();
        ancestors.map(|&place| same(Some(place), Some(self.place), author)).sum::<f32>().ln_1p()
    }

    /// The latest post, of the window or the opening one, that has the same key as `model`.
    fn last_like(&self, model: Option<Place>, key: fn(Place) -> Option<u64>) -> Option<Place> {
        let wanted = Some(key(model?)?);
        let window = self.context.window.iter().rev().map(|&(place, _)| place);
        window.chain(self.context.opening_place).find(|&place| key(place) == wanted)
    }

    fn distance(&self, to: Option<Place>) -> f32 {
        to.map_or(0.0, |to| log(self.place.position.abs_diff(to.position)))
    }
}

struct Earlier<'a> {
    reply: &'a Reply<'a>,
    place: Option<Place>,
    passage: Option<&'a Passage>,
    shared: PerUnit,
}

impl Earlier<'_> {
    fn shared(&self, unit: Unit) -> u16 {
        self.shared[unit as usize]
    }

    fn text(&self, figure: impl FnOnce(&Passage) -> f32) -> f32 {
        self.passage.map_or(0.0, figure)
    }

    fn has(&self, count: fn(Counts) -> u32) -> f32 {
        self.text(|passage| flag(count(passage.text.counts()) > 0))
    }
}

fn terms(passage: &Passage) -> u16 {
    passage.wording().distinct()[Unit::Term as usize]
}

fn starts_in_lower_case(passage: &Passage) -> f32 {
    flag(passage.text.prose().starts_with(char::is_lowercase))
}

fn author(place: Place) -> Option<u64> {
    place.author
}

fn parent(place: Place) -> Option<u64> {
    place.parent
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

fn seconds(from: Option<Place>, to: Option<Place>) -> u32 {
    let second = |place: Option<Place>| Some(place?.created_at?.as_second());
    second(from)
        .zip(second(to))
        .map_or(0, |(from, to)| (to - from).clamp(0, u32::MAX.into()) as u32)
}

/// The logarithm of the minutes from one post to another.
fn delay(from: Option<Place>, to: Option<Place>) -> f32 {
    (seconds(from, to) as f32 / 60.0 + 1.0).ln()
}

/// Whether something is known of both posts, and equal.
fn same<T: PartialEq>(a: Option<Place>, b: Option<Place>, of: fn(Place) -> Option<T>) -> f32 {
    flag(a.and_then(of).is_some_and(|value| Some(value) == b.and_then(of)))
}
