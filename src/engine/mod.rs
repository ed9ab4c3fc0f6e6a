//! Events and a clock reading go in; records and changed entries come out. No I/O happens here.

mod alerts;
mod changes;
mod posts;
mod summaries;

use anyhow::Result;
use hashlink::LinkedHashMap;
use jiff::Timestamp;
use rustc_hash::FxHashSet;

use changes::Change;
use posts::Unscored;

use crate::event::{Event, Id};
use crate::helpfulness::Scorer;
use crate::record::Record;
use crate::settings::{AlertSettings, Settings, SummarySettings};
use crate::state::{Allowance, Archive, Cache, Entry};
use crate::summary::Summariser;

/// A thread's id and its place in the queue of summaries.
const DUE_BYTES: usize = 128;

/// The records of a thread depend on its events and their order, never on how they were batched
/// or on when the thread left memory.
///
/// After an error the threads in memory may be half changed: [`clear`](Self::clear) them.
pub struct Engine {
    scorer: Scorer,
    /// `None` when summaries are off.
    summariser: Option<Summariser>,
    k: usize,
    alerts: AlertSettings,
    summaries: SummarySettings,
    memory: usize,
    allowance: Allowance,
    threads: Cache,
    /// When each changed thread's summary is due, earliest first.
    due: LinkedHashMap<Id, Timestamp>,
}

/// What one call of the engine works with.
pub struct Step<'a> {
    pub now: Timestamp,
    pub archive: &'a dyn Archive,
    pub out: &'a mut Vec<Record>,
}

impl Engine {
    pub fn new(scorer: Scorer, summariser: Option<Summariser>, settings: &Settings) -> Self {
        Self {
            k: settings.window_k.unwrap_or(scorer.k()),
            scorer,
            summariser,
            alerts: settings.alerts.clone(),
            summaries: settings.summary.clone(),
            memory: settings.state.memory,
            allowance: Allowance::up_to(settings.state.memory),
            threads: Cache::default(),
            due: LinkedHashMap::new(),
        }
    }

    /// Only a thread's own records come out in the order of its events. For a caller that wants
    /// them all in order, this returns the index of the event behind each record.
    pub fn process(&mut self, events: Vec<Event>, step: &mut Step<'_>) -> Result<Vec<usize>> {
        let (count, wakings) = (events.len(), self.threads.wakings());
        let mut causes = Vec::new();
        let mut unscored = Vec::new();
        let mut awaiting_scores = FxHashSet::default();
        let mut corrected = Vec::new();
        for (index, event) in events.into_iter().enumerate() {
            let mut thread = self.threads.open(&event.thread_id, step.archive)?;
            // Scoring waits for a full batch, unless this event could touch a waiting reply.
            if awaiting_scores.contains(&thread.id) && !posts::only_appends(thread, &event) {
                self.score(std::mem::take(&mut unscored), &mut causes, step)?;
                awaiting_scores.clear();
                thread = self.threads.open(&event.thread_id, step.archive)?;
            }
            let outcome = Change::new(thread, self.k, step.out).apply(event);
            causes.resize(step.out.len(), index);
            if !outcome.changed {
                continue;
            }
            thread.head.schedule.active_at = Some(step.now.as_second());
            if let Some(reply) = outcome.unscored {
                awaiting_scores.insert(thread.id.clone());
                unscored.push((index, reply));
            }
            // Readers must not be left with text that was edited or withdrawn.
            if outcome.corrects && thread.head.published.is_some() {
                corrected.push((index, thread.id.clone()));
            }
            let wanted = self.summariser.is_some() && self.summaries.wants(thread.tally().posts);
            if wanted || thread.head.published.is_some() {
                thread.head.schedule.summary_pending = true;
                if !self.due.contains_key(&thread.id) {
                    let due = step.now.saturating_add(self.summaries.delay())?;
                    self.due.insert(thread.id.clone(), due);
                }
            }
        }
        self.score(unscored, &mut causes, step)?;
        for (index, id) in corrected.into_iter().rev() {
            if self.due.contains_key(&id) {
                self.refresh(&id, step)?;
                causes.resize(step.out.len(), index);
            }
        }
        self.allowance.observe(count, self.threads.wakings() - wakings);
        Ok(causes)
    }

    fn score(
        &mut self,
        replies: Vec<(usize, Unscored)>,
        causes: &mut Vec<usize>,
        step: &mut Step<'_>,
    ) -> Result<()> {
        let (replies, contexts): (Vec<_>, Vec<_>) = replies
            .into_iter()
            .map(|(index, unscored)| ((index, unscored.reply), unscored.context))
            .unzip();
        let verdicts = self.scorer.score(&contexts, self.k)?;
        for (((index, reply), context), verdict) in replies.into_iter().zip(contexts).zip(verdicts)
        {
            let thread = self.threads.open(&reply.thread_id, step.archive)?;
            let threshold = self.alerts.threshold(thread.head.details.topic.as_deref());
            let helpful = verdict.score >= threshold.unwrap_or(self.scorer.threshold());
            thread.mark(&reply.post_id, |mark| mark.verdict = Some(verdict));
            let alert = (helpful && self.alerts.is_fresh(reply.dated, step.now))
                .then(|| alerts::raise(thread, &reply, self.scorer.id()))
                .flatten();
            if context.place.position == thread.head.replies {
                thread.prune(self.k);
            }
            step.out.push(reply.scored(verdict.score, helpful, context));
            step.out.extend(alert.map(Record::Alert));
            causes.resize(step.out.len(), index);
        }
        Ok(())
    }

    /// Drops all text of a thread, and withdraws its summary. Its marks stay.
    pub fn forget(&mut self, id: &Id, step: &mut Step<'_>) -> Result<()> {
        Change::new(self.threads.open(id, step.archive)?, self.k, step.out).forget();
        self.refresh(id, step)
    }

    /// What changed since the last call. It must reach the archive before the next step.
    pub fn take_entries(&mut self) -> Vec<Entry> {
        self.threads.take_entries()
    }

    /// Whether threads take more than `state.memory`.
    pub fn is_full(&mut self) -> bool {
        self.threads.bytes() > self.room()
    }

    /// Lets cold threads whose entries were taken leave memory.
    pub fn make_room(&mut self) {
        // With some slack, a caller that saves only when full does so rarely.
        self.threads.shrink_to(self.room() / 16 * 15);
    }

    /// For a caller that saves after every step: keeps only as many threads as pay their way.
    pub fn keep_active_threads(&mut self) {
        self.threads.shrink_to(self.room().min(self.allowance.bytes()));
    }

    /// The memory for threads, less that for the summaries that are due.
    fn room(&self) -> usize {
        self.memory.saturating_sub(self.due.len() * DUE_BYTES).max(self.memory / 2)
    }

    /// The threads in memory, and their estimated bytes.
    pub fn usage(&mut self) -> (usize, usize) {
        (self.threads.threads(), self.threads.bytes())
    }

    /// Drops every thread from memory, unsaved changes included.
    pub fn clear(&mut self) {
        self.threads = Cache::default();
        self.due.clear();
    }

    /// For the replies that come after.
    pub fn set_thresholds(&mut self, AlertSettings { threshold, thresholds, .. }: AlertSettings) {
        (self.alerts.threshold, self.alerts.thresholds) = (threshold, thresholds);
    }

    pub fn scorer(&mut self) -> &mut Scorer {
        &mut self.scorer
    }

    pub fn summary_model(&self) -> Option<&str> {
        self.summariser.as_ref().map(Summariser::id)
    }

    pub fn k(&self) -> usize {
        self.k
    }
}
