//! Finds the thresholds at which a given share of replies alert. It needs no votes.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

use super::History;
use crate::replay::Replay;
use crate::settings::Settings;

pub struct Calibration {
    pub model: String,
    pub all: Threshold,
    pub topics: BTreeMap<String, Threshold>,
}

#[derive(Debug, PartialEq)]
pub struct Threshold {
    pub score: f32,
    pub replies: usize,
    /// The replies that reach it.
    pub alerts: usize,
}

impl Calibration {
    /// `rate` is from 0 to 1.
    pub fn run(
        history: &History,
        settings: &Settings,
        rate: f64,
        progress: &ProgressBar,
    ) -> Result<Self> {
        let mut replay = Replay::new(settings)?;
        let mut scores = vec![Vec::new(); history.topics.len()];
        let whole = |_| Some(Vec::new());
        history.replay(&mut replay, whole, progress, |_, reply| {
            scores[reply.topic].push(reply.record.score);
            Ok(())
        })?;
        let all = scores.concat();
        ensure!(!all.is_empty(), "the input has no replies");
        let topics = (history.topics.iter().zip(scores))
            .filter(|(_, scores)| !scores.is_empty())
            .filter_map(|(topic, scores)| Some((topic.clone()?, Threshold::at(rate, scores))));
        let model = replay.engine().scorer().id().to_owned();
        Ok(Self { model, all: Threshold::at(rate, all), topics: topics.collect() })
    }
}

impl Threshold {
    /// `scores` is not empty.
    fn at(rate: f64, mut scores: Vec<f32>) -> Self {
        let replies = scores.len();
        let wanted = ((replies as f64 * rate).round() as usize).clamp(1, replies);
        let score = *scores.select_nth_unstable_by(replies - wanted, f32::total_cmp).1;
        Self { score, replies, alerts: scores.iter().filter(|&&other| other >= score).count() }
    }
}
