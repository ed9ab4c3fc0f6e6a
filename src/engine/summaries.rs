//! When a thread's summary is made again, and whether it is published.

use anyhow::{Context, Result};
use itertools::Itertools;
use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::alerts::thread_info;
use super::{Engine, Step};
use crate::event::Id;
use crate::record::{Record, Sentence, Summary};
use crate::state::{Archive, Thread, key_of};
use crate::summary::{Candidate, Outline, Summariser};

impl Engine {
    /// When the next summary falls due.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.due.front().map(|(_, due)| *due)
    }

    /// Summarises up to `limit` threads that are due by `deadline`, the longest waiting first.
    pub fn summarise(
        &mut self,
        deadline: Timestamp,
        limit: usize,
        step: &mut Step<'_>,
    ) -> Result<()> {
        let due = self.due.iter().take_while(|(_, due)| **due <= deadline).take(limit);
        for id in due.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.refresh(&id, step)?;
        }
        Ok(())
    }

    /// For a caller that is about to make all summaries, due or not.
    pub fn sort_due_by_thread(&mut self) {
        self.due = self.due.drain().sorted_unstable().collect();
    }

    /// Takes over summaries that were pending when their threads were last saved.
    pub fn resume_summaries(&mut self, threads: Vec<Id>, now: Timestamp) {
        self.due.extend(threads.into_iter().map(|id| (id, now)));
    }

    /// Lends a thread as the summariser sees it, to the commands that train and measure that model.
    pub fn study<T>(
        &mut self,
        id: &Id,
        archive: &dyn Archive,
        look: impl FnOnce(&mut Summariser, &Thread, &Outline<'_>) -> Result<T>,
    ) -> Result<T> {
        let summariser = self.summariser.as_mut().context("`summary.enabled` is off")?;
        let thread = &*self.threads.open(id, archive)?;
        look(summariser, thread, &outline(thread, self.summaries.budget(thread.tally().words)))
    }

    pub(super) fn refresh(&mut self, id: &Id, step: &mut Step<'_>) -> Result<()> {
        self.due.remove(id);
        let wakings = self.threads.wakings();
        // Before its first summary, a thread has no encoded sentences to lose by leaving memory.
        if self.threads.open(id, step.archive)?.head.published.is_some() {
            self.allowance.observe(0, self.threads.wakings() - wakings);
        }
        let thread = self.threads.open(id, step.archive)?;
        thread.head.schedule.summary_pending = false;
        let summary = match &mut self.summariser {
            Some(summariser) if self.summaries.wants(thread.tally().posts) => {
                compose(summariser, thread, self.summaries.budget(thread.tally().words))?
            }
            _ => None,
        };
        let fingerprint = summary.as_ref().map(serde_json::to_vec).transpose()?;
        let fingerprint = fingerprint.map(|json| xxh3_64(&json));
        if std::mem::replace(&mut thread.head.published, fingerprint) == fingerprint {
            return Ok(());
        }
        thread.head.summary_version += 1;
        step.out.push(match summary {
            Some(summary) => {
                Record::Summary(Summary { version: thread.head.summary_version, ..summary })
            }
            None => Record::SummaryRemoved { thread_id: id.clone() },
        });
        Ok(())
    }
}

fn outline(thread: &Thread, budget: usize) -> Outline<'_> {
    let posts = thread.kept().iter().map(|post| {
        let key = key_of(&post.id);
        Candidate {
            text: &post.content.text,
            place: post.place,
            helpfulness: post.score,
            key,
            responses: thread.tally().replies_by_parent.get(&Some(key)).copied().unwrap_or(0),
            sentences: &post.sentences,
        }
    });
    let title = thread.head.details.title.as_deref();
    Outline { title, posts: posts.collect(), replies: thread.head.replies, budget }
}

/// The thread's summary, without its version; `None` if nothing in it can be quoted.
fn compose(summariser: &mut Summariser, thread: &Thread, budget: usize) -> Result<Option<Summary>> {
    let kept = thread.kept();
    let sentences: Vec<_> = (summariser.summarise(&outline(thread, budget))?.into_iter())
        .map(|pick| {
            let post = &kept[pick.post];
            Sentence {
                post_id: post.id.clone(),
                author: post.content.author.clone(),
                url: post.content.url.clone(),
                text: post.content.text.prose()[pick.span].to_owned(),
            }
        })
        .collect();
    Ok((!sentences.is_empty()).then(|| Summary {
        thread: thread_info(thread),
        last_post_at: thread.head.last_post_at,
        version: 0,
        posts: thread.tally().posts,
        sentences,
        model: summariser.id().to_owned(),
    }))
}
