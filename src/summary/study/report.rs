//! What `threadsift eval` says of summaries.

use std::fmt;

use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;

use super::corpus::{Corpus, Example, MIN_POSTS_FOR_BEST_REPLY};
use super::rouge::Tokens;
use crate::settings::Settings;
use crate::summary::Pick;

/// Means over threads. Each is of the threads that have the label it needs.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub model: String,
    pub rouge_1: Mean,
    pub rouge_2: Mean,
    /// The summary's words as a share of the thread's, where there is a ROUGE.
    pub length: Mean,
    pub quotes_best_reply: Mean,
}

#[derive(Debug, Default, Clone, Copy, Serialize)]
pub struct Mean {
    pub threads: u32,
    pub mean: Option<f64>,
}

impl Report {
    pub fn measure(corpus: &Corpus, settings: &Settings, progress: &ProgressBar) -> Result<Self> {
        let mut report = Self::default();
        corpus.for_each_thread(settings, progress, |summariser, example| {
            summariser.id().clone_into(&mut report.model);
            if example.best_reply.is_some() || !example.references.is_empty() {
                report.add(&example, &summariser.summarise(example.outline)?);
            }
            Ok(())
        })?;
        Ok(report)
    }

    fn add(
        &mut self,
        Example { thread, outline, references, best_reply }: &Example,
        picks: &[Pick],
    ) {
        if let Some(best) = best_reply {
            let quoted = picks.iter().any(|pick| thread.kept()[pick.post].id == **best);
            self.quotes_best_reply.add(quoted.into());
        }
        if references.is_empty() {
            return;
        }
        let quote = |pick: &Pick| &outline.posts[pick.post].text.prose()[pick.span.clone()];
        let text = picks.iter().map(quote).collect::<Vec<_>>().join(" ");
        self.length
            .add(text.split_whitespace().count() as f64 / thread.tally().words.max(1) as f64);
        let summary = Tokens::new(&text);
        let references: Vec<_> = references.iter().map(|text| Tokens::new(text)).collect();
        for (n, mean) in [(1, &mut self.rouge_1), (2, &mut self.rouge_2)] {
            let sum: f64 = references.iter().map(|reference| summary.rouge(reference, n)).sum();
            mean.add(sum / references.len() as f64);
        }
    }
}

impl Mean {
    fn add(&mut self, value: f64) {
        self.threads += 1;
        let mean = self.mean.get_or_insert(0.0);
        *mean += (value - *mean) / f64::from(self.threads);
    }

    fn percent(self) -> Option<f64> {
        self.mean.map(|mean| 100.0 * mean)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Summaries by {}", self.model)?;
        let against_references = [self.rouge_1, self.rouge_2, self.length].map(Mean::percent);
        if let [Some(rouge_1), Some(rouge_2), Some(length)] = against_references {
            let threads = self.length.threads;
            writeln!(f, "  {threads} threads with summaries by people")?;
            writeln!(
                f,
                "  ROUGE-1 {rouge_1:.2}, ROUGE-2 {rouge_2:.2}, at {length:.1}% of the words"
            )?;
        }
        let threads = self.quotes_best_reply.threads;
        if threads > 0 || self.length.threads == 0 {
            writeln!(
                f,
                "  {threads} threads of {MIN_POSTS_FOR_BEST_REPLY} or more posts with an accepted \
                 answer or one top-voted reply"
            )?;
        }
        if let Some(share) = self.quotes_best_reply.percent() {
            writeln!(f, "  {share:.1}% of their summaries quote that reply")?;
        }
        Ok(())
    }
}
