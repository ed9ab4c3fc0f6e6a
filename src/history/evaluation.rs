//! Measures a model on a history with votes.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use serde::Serialize;

use super::metrics::{Cut, Outcome, Ranking, auc, precision_recall};
use super::swap::{HELD_OUT_FILLER, Swap, Swapper};
pub use super::trials::Survival;
use super::trials::Trials;
use super::{Field, History, Scored};
use crate::replay::Replay;
use crate::settings::Settings;

/// Which replies are measured, and what the model is denied.
pub struct Conditions {
    pub min_posts: usize,
    pub without: Vec<Field>,
}

#[derive(Serialize)]
pub struct Evaluation {
    pub model: String,
    pub topics: Vec<TopicMeasures>,
    pub all: Measures,
    pub swaps: BTreeMap<&'static str, Survival>,
}

#[derive(Serialize)]
pub struct TopicMeasures {
    pub topic: Option<String>,
    #[serde(flatten)]
    pub measures: Measures,
}

/// `None` stands for a figure that these replies cannot give.
#[derive(Serialize)]
pub struct Measures {
    pub replies: usize,
    pub helpful_rate: Option<f64>,
    #[serde(flatten)]
    pub ranking: Option<Ranking>,
    /// The mean over the threads that have both helpful and other replies.
    pub within_thread_auc: Option<f64>,
    pub alert_rate: Option<f64>,
    /// The share of alerts that are helpful.
    pub alert_precision: Option<f64>,
    #[serde(skip)]
    pub curve: Vec<Cut>,
}

struct Judged {
    topic: usize,
    thread: usize,
    score: f32,
    alerts: bool,
    helpful: Option<bool>,
}

impl Evaluation {
    pub fn run(
        history: &History,
        settings: &Settings,
        conditions: &Conditions,
        progress: &ProgressBar,
    ) -> Result<Self> {
        ensure!(
            history.replies().any(|(_, _, votes)| votes.helpful.is_some()),
            "no reply has `votes` or `helpful`, so there is nothing to measure against; \
             `calibrate` needs neither"
        );
        let mut replay = Replay::new(settings)?;
        let mut swapper = Swapper::new(history, HELD_OUT_FILLER);
        let mut trials = Trials::default();
        let mut judged = Vec::new();
        let omit = |thread: usize| {
            let long_enough = history.threads[thread].posts.len() >= conditions.min_posts;
            long_enough.then(|| conditions.without.clone())
        };
        history.replay(&mut replay, omit, progress, |replay, reply| {
            let Scored { record, thread, topic, votes } = reply;
            let (score, alerts) = (record.score, record.helpful);
            judged.push(Judged { topic, thread, score, alerts, helpful: votes.helpful });
            if !alerts {
                return Ok(());
            }
            let threshold = settings.alerts.threshold(history.topics[topic].as_deref());
            for swap in Swap::ALL {
                if let Some(context) = swapper.swap(swap, &record.context, topic) {
                    trials.add(swap, context, threshold, replay.engine())?;
                }
            }
            Ok(())
        })?;
        let swaps = trials.finish(replay.engine())?;
        ensure!(!judged.is_empty(), "no thread has {} posts or more", conditions.min_posts.max(2));

        judged.sort_by_key(|reply| (&history.topics[reply.topic], reply.thread));
        let topics = judged.chunk_by(|a, b| a.topic == b.topic).map(|replies| TopicMeasures {
            topic: history.topics[replies[0].topic].clone(),
            measures: Measures::of(replies),
        });
        let model = replay.engine().scorer().id().to_owned();
        Ok(Self { model, topics: topics.collect(), all: Measures::of(&judged), swaps })
    }
}

impl Measures {
    /// The replies of a thread must be next to each other.
    fn of(replies: &[Judged]) -> Self {
        let curve = precision_recall(outcomes(replies));
        let threads = replies.chunk_by(|a, b| a.thread == b.thread);
        let alerts = replies.iter().filter(|reply| reply.alerts);
        Self {
            replies: replies.len(),
            helpful_rate: mean(replies.iter().filter_map(|reply| reply.helpful)),
            ranking: Ranking::of(&curve),
            within_thread_auc: mean(threads.filter_map(|thread| auc(outcomes(thread)))),
            alert_rate: mean(replies.iter().map(|reply| reply.alerts)),
            alert_precision: mean(alerts.filter_map(|reply| reply.helpful)),
            curve,
        }
    }
}

fn outcomes(replies: &[Judged]) -> Vec<Outcome> {
    replies.iter().filter_map(|reply| Some((reply.score, reply.helpful?))).collect()
}

fn mean(values: impl Iterator<Item = impl Into<f64>>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value.into(), count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

impl TopicMeasures {
    pub fn name(&self) -> &str {
        self.topic.as_deref().unwrap_or("(no topic)")
    }
}
