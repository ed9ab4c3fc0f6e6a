//! Runs labelled threads through the engine, and summarises each as it stands at its end.

use anyhow::Result;
use indicatif::ProgressBar;

use super::Summarised;
use crate::event::Id;
use crate::history::{self, History};
use crate::replay::Replay;
use crate::settings::Settings;
use crate::state::Thread;
use crate::summary::{Outline, Summariser};

/// In shorter threads a summary can hardly miss the best reply.
pub(super) const MIN_POSTS_FOR_BEST_REPLY: u32 = 5;

pub enum Corpus {
    Summarised(Vec<Summarised>),
    Voted(History),
}

/// A thread as the engine holds it, and what people made of it.
pub(super) struct Example<'a> {
    pub thread: &'a Thread,
    pub outline: &'a Outline<'a>,
    pub references: &'a [String],
    /// The accepted answer, or else the one reply with the most votes.
    pub best_reply: Option<&'a Id>,
}

impl Corpus {
    pub(super) fn for_each_thread(
        &self,
        settings: &Settings,
        progress: &ProgressBar,
        mut visit: impl FnMut(&mut Summariser, Example<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut settings = settings.clone();
        settings.summary.enabled = true;
        match self {
            Self::Summarised(threads) => {
                // ROUGE is comparable only at one share of the thread's length.
                (settings.summary.min_words, settings.summary.max_words) = (0, usize::MAX);
                let mut replay = Replay::new(&settings)?;
                progress.set_length(threads.len() as u64);
                for Summarised { id, events, references } in progress.wrap_iter(threads.iter()) {
                    replay.process(events.clone())?;
                    replay.study(id, |summariser, thread, outline| {
                        visit(summariser, Example { thread, outline, references, best_reply: None })
                    })?;
                }
            }
            Self::Voted(history) => {
                let mut replay = Replay::new(&settings)?;
                progress.set_length((history.events() + history.threads.len()) as u64);
                history.replay(&mut replay, |_| Some(Vec::new()), progress, |_, _| Ok(()))?;
                for voted in progress.wrap_iter(history.threads.iter()) {
                    replay.study(&voted.id, |summariser, thread, outline| {
                        let best_reply = best_reply(voted, thread);
                        visit(summariser, Example { thread, outline, references: &[], best_reply })
                    })?;
                }
            }
        }
        Ok(())
    }
}

fn best_reply<'a>(voted: &'a history::Thread, thread: &Thread) -> Option<&'a Id> {
    if thread.tally().posts < MIN_POSTS_FOR_BEST_REPLY {
        return None;
    }
    let is_reply = |id: &Id| thread.get(id).is_some_and(|mark| mark.verdict.is_some());
    let replies = || voted.posts.iter().filter(|(id, _)| is_reply(id));
    let accepted = replies().filter(|(_, votes)| votes.accepted == Some(true));
    accepted.map(|(id, _)| id).min().or_else(|| {
        let most = replies().filter_map(|(_, votes)| votes.count).max_by(f32::total_cmp)?;
        let mut leaders = replies().filter(|(_, votes)| votes.count == Some(most));
        leaders.next().filter(|_| leaders.next().is_none()).map(|(id, _)| id)
    })
}
