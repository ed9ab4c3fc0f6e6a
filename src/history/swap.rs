//! Gives a real reply worthless text. A model that reads the post stops alerting on it.

use std::sync::Arc;

use fastrand::Rng;

use super::History;
use crate::helpfulness::Context;
use crate::text::{Format, Text};

/// Model-written, one wording a line. `{}` stands for a word from the opening post.
pub const TRAINING_FILLER: &str = include_str!("filler/training.txt");
/// Other wordings, so that a model cannot pass by knowing the training ones by heart.
pub const HELD_OUT_FILLER: &str = include_str!("filler/held-out.txt");

/// The largest share of words that a light rewording changes.
const MAX_CHANGED: f32 = 0.3;

/// What a rewording puts in.
const SMALL_WORDS: [&str; 16] = [
    "really",
    "also",
    "just",
    "basically",
    "actually",
    "quite",
    "simply",
    "so",
    "maybe",
    "honestly",
    "well",
    "then",
    "probably",
    "perhaps",
    "indeed",
    "still",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Swap {
    /// A copy or a light rewording of a post in the window.
    Copy,
    Filler,
    /// A helpful reply from another topic.
    Unrelated,
}

impl Swap {
    pub const ALL: [Self; 3] = [Self::Copy, Self::Filler, Self::Unrelated];

    pub fn name(self) -> &'static str {
        match self {
            Self::Copy => "copy",
            Self::Filler => "filler",
            Self::Unrelated => "unrelated",
        }
    }
}

pub struct Swapper {
    filler: Vec<&'static str>,
    /// The topics that have helpful replies, each with those replies.
    helpful: Vec<(usize, Vec<Arc<Text>>)>,
    random: Rng,
}

impl Swapper {
    pub fn new(history: &History, filler: &'static str) -> Self {
        let mut helpful = vec![Vec::new(); history.topics.len()];
        for (post, topic, votes) in history.replies() {
            if votes.helpful == Some(true) {
                helpful[topic].push(post.content.text.clone());
            }
        }
        let helpful = helpful.into_iter().enumerate().filter(|(_, texts)| !texts.is_empty());
        Self {
            filler: filler.lines().collect(),
            helpful: helpful.collect(),
            random: Rng::with_seed(0),
        }
    }

    /// `None` when there is nothing to copy, or no other topic.
    pub fn swap(&mut self, swap: Swap, context: &Context, topic: usize) -> Option<Context> {
        let text = match swap {
            Swap::Copy => self.copy(context)?,
            Swap::Filler => self.filler(context)?,
            Swap::Unrelated => self.unrelated(topic)?,
        };
        Some(context.with_text(text))
    }

    fn copy(&mut self, context: &Context) -> Option<Arc<Text>> {
        let source = &self.random.choice(&context.window)?.1.text;
        if self.random.u8(..3) == 0 {
            return Some(source.clone());
        }
        let mut sentences: Vec<_> = source.prose().split_inclusive(". ").collect();
        if self.random.bool() {
            self.random.shuffle(&mut sentences);
            sentences.truncate(self.random.usize(sentences.len() / 2..=sentences.len()).max(1));
        }
        let mut words: Vec<_> = sentences.iter().flat_map(|s| s.split_whitespace()).collect();
        let changes = (words.len() as f32 * MAX_CHANGED * self.random.f32()).round() as usize;
        for _ in 0..changes {
            let (at, small) = (self.random.usize(..words.len()), self.random.choice(SMALL_WORDS)?);
            match self.random.u8(..4) {
                0 => drop(words.remove(at)),
                1 => words.swap(at, at.saturating_sub(1)),
                2 => words.insert(at, small),
                _ => words[at] = small,
            }
        }
        if self.random.u8(..3) == 0 {
            let lead_in = self.random.choose_multiple(SMALL_WORDS, 4);
            words.splice(..0, lead_in.into_iter().take(self.random.usize(1..=4)));
        }
        Some(plain(&words.join(" ")))
    }

    /// One to three wordings in a row, typed with more or less care.
    fn filler(&mut self, context: &Context) -> Option<Arc<Text>> {
        let opening = context.opening.as_ref().map_or("", |opening| opening.text.prose());
        let subjects = opening.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 5);
        let subject = self.random.choice(subjects.take(8).collect::<Vec<_>>()).unwrap_or("this");
        let mut text = String::new();
        for _ in 0..self.random.choice([1, 1, 1, 2, 2, 3])? {
            text += &self.random.choice(&self.filler)?.replace("{}", subject);
            text +=
                self.random.choice([" ", " ", ". ", ". ", "! ", "!! ", ", ", " :) ", "... "])?;
        }
        Some(plain(&match self.random.u8(..12) {
            0 => text.to_uppercase(),
            1..4 => text.to_lowercase(),
            _ => text,
        }))
    }

    fn unrelated(&mut self, topic: usize) -> Option<Arc<Text>> {
        let others: Vec<_> = self.helpful.iter().filter(|(other, _)| *other != topic).collect();
        let (_, texts) = self.random.choice(others)?;
        self.random.choice(texts).cloned()
    }
}

fn plain(text: &str) -> Arc<Text> {
    Arc::new(Text::clean(text, Format::Plain))
}
