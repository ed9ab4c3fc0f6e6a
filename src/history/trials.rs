//! Scores alerts whose text was swapped, a batch at a time, and counts those that remain.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::swap::Swap;
use crate::engine::Engine;
use crate::helpfulness::Context;

const BATCH: usize = 256;

/// How many alerts outlive a swap of their text.
#[derive(Default, Serialize)]
pub struct Survival {
    pub swapped: usize,
    pub still_alert: usize,
}

#[derive(Default)]
pub(super) struct Trials {
    waiting: Vec<Context>,
    /// Of each that waits. A topic may have no threshold of its own.
    swaps_and_thresholds: Vec<(Swap, Option<f32>)>,
    survival: [Survival; Swap::ALL.len()],
}

impl Trials {
    pub fn add(
        &mut self,
        swap: Swap,
        context: Context,
        threshold: Option<f32>,
        engine: &mut Engine,
    ) -> Result<()> {
        self.waiting.push(context);
        self.swaps_and_thresholds.push((swap, threshold));
        if self.waiting.len() == BATCH { self.score(engine) } else { Ok(()) }
    }

    /// By the name of the swap.
    pub fn finish(mut self, engine: &mut Engine) -> Result<BTreeMap<&'static str, Survival>> {
        self.score(engine)?;
        Ok(Swap::ALL.map(Swap::name).into_iter().zip(self.survival).collect())
    }

    fn score(&mut self, engine: &mut Engine) -> Result<()> {
        let (k, scorer) = (engine.k(), engine.scorer());
        let verdicts = scorer.score(&std::mem::take(&mut self.waiting), k)?;
        for ((swap, threshold), verdict) in self.swaps_and_thresholds.drain(..).zip(verdicts) {
            let survival = &mut self.survival[swap as usize];
            survival.swapped += 1;
            survival.still_alert +=
                usize::from(verdict.score >= threshold.unwrap_or(scorer.threshold()));
        }
        Ok(())
    }
}
