//! Whether a subscriber wants a record, and how soon. No I/O and no clock.

use super::{Follow, Pace, Policy, Preferences, Rule, Target};
use crate::record::{Alert, Summary, ThreadInfo};

/// Something to tell of.
#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Alert(Alert),
    Summary(Summary),
}

/// A subscriber, with only those follows that cover one thread.
pub struct Follower {
    pub key: i64,
    pub id: String,
    pub preferences: Preferences,
    pub follows: Vec<Follow>,
}

/// The most eager of the follows that want an item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Interest {
    pub pace: Pace,
    pub summary_hours: u16,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Disinterest {
    #[error("the subscriber wrote it")]
    OwnPost,
    #[error("the subscriber has muted {0}")]
    Muted(Target),
    #[error("the subscriber follows neither its thread, nor its topic, nor any of its tags")]
    NotFollowed,
    #[error("its topic is not open to the subscriber")]
    NotAllowed,
    #[error("the subscriber's follow asks only for {0}")]
    NotAskedFor(Rule),
}

impl Item {
    pub fn thread(&self) -> &ThreadInfo {
        match self {
            Self::Alert(Alert { thread, .. }) | Self::Summary(Summary { thread, .. }) => thread,
        }
    }

    fn is_all_by(&self, author: &str) -> bool {
        match self {
            Self::Alert(alert) => alert.author.as_deref() == Some(author),
            Self::Summary(summary) => {
                summary.sentences.iter().all(|quote| quote.author.as_deref() == Some(author))
            }
        }
    }

    fn suits(&self, rule: &Rule) -> bool {
        match self {
            Self::Alert(alert) => rule.alerts && rule.min_score.is_none_or(|s| alert.score >= s),
            Self::Summary(_) => rule.summaries,
        }
    }
}

impl Follower {
    pub fn interest(&self, item: &Item, policy: &Policy) -> Result<Interest, Disinterest> {
        if item.is_all_by(&self.id) {
            return Err(Disinterest::OwnPost);
        }
        if let Some(mute) = self.follows.iter().find(|follow| follow.rule.mute) {
            return Err(Disinterest::Muted(mute.target.clone()));
        }
        let thread = item.thread();
        let mut rules = self.rules(thread);
        if rules.is_empty() {
            return Err(Disinterest::NotFollowed);
        }
        // A subscriber's own list of topics also bounds what the operator made them follow.
        if !self.preferences.topics(policy).allows(thread.topic.as_deref()) {
            rules.retain(|(_, granted)| *granted && self.preferences.allowed_topics.is_none());
        }
        let (first, _) = *rules.first().ok_or(Disinterest::NotAllowed)?;
        (rules.iter().filter(|(rule, _)| item.suits(rule)))
            .map(|(rule, _)| Interest { pace: rule.pace, summary_hours: rule.summary_hours })
            .reduce(|a, b| Interest {
                pace: a.pace.min(b.pace),
                summary_hours: a.summary_hours.min(b.summary_hours),
            })
            .ok_or(Disinterest::NotAskedFor(first))
    }

    /// Each with whether it is granted, as any follow of one's own thread is.
    fn rules(&self, thread: &ThreadInfo) -> Vec<(Rule, bool)> {
        let opened_it = thread.thread_author.as_ref() == Some(&self.id);
        let of_thread = |follow: &Follow| matches!(follow.target, Target::Thread(_));
        let implied =
            opened_it && self.preferences.follow_own_threads && !self.follows.iter().any(of_thread);
        (self.follows.iter())
            .map(|follow| (follow.rule, follow.granted || (opened_it && of_thread(follow))))
            .chain(implied.then_some((Rule::DEFAULT, true)))
            .collect()
    }
}
