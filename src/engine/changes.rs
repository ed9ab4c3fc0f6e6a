//! Which events take effect, and what withdrawing a post or a thread does.

use jiff::Timestamp;

use super::alerts;
use super::posts::{self, Unscored};
use crate::event::{Action, Details, Event, Id, Post, Verb, Visibility};
use crate::record::{Record, Withdrawal};
use crate::state::{Presence, Thread};

/// One event's work on one thread.
pub(super) struct Change<'a> {
    pub thread: &'a mut Thread,
    pub k: usize,
    pub out: &'a mut Vec<Record>,
    pub outcome: Outcome,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub changed: bool,
    /// Something that readers may have seen is no longer true.
    pub corrects: bool,
    pub unscored: Option<Unscored>,
}

impl<'a> Change<'a> {
    pub fn new(thread: &'a mut Thread, k: usize, out: &'a mut Vec<Record>) -> Self {
        Self { thread, k, out, outcome: Outcome::default() }
    }

    pub fn apply(mut self, Event { action, updated_at, .. }: Event) -> Outcome {
        match action {
            Action::Write(verb, post) if post.visibility == Some(Visibility::Private) => {
                self.make_private(verb, &post, updated_at);
            }
            Action::Write(Verb::Post, post) if self.thread.get(&post.id).is_some() => {
                self.repeat(*post);
            }
            Action::Write(verb, post) => self.write(verb, *post, updated_at),
            Action::Delete { post_id } => {
                let presence = match self.presence(&post_id) {
                    None | Some(Presence::Overtaken) => Presence::Overtaken,
                    Some(_) => Presence::Deleted,
                };
                if self.advance_post(&post_id, updated_at) {
                    self.withdraw(&post_id, presence, Withdrawal::Deleted);
                }
            }
            Action::Thread { visibility: Some(Visibility::Private), .. } => {
                self.close(Withdrawal::ThreadPrivate, updated_at);
            }
            Action::Thread { details, visibility } => {
                let open = !self.thread.head.closed || visibility.is_some();
                if open && self.advance_thread(updated_at) {
                    self.thread.head.closed = false;
                    self.restate(details);
                }
            }
            Action::DeleteThread => self.close(Withdrawal::ThreadDeleted, updated_at),
        }
        self.outcome
    }

    pub fn forget(mut self) {
        for id in self.thread.ids() {
            self.thread.release(&id);
            self.thread.mark(&id, |mark| {
                if mark.presence == Presence::Live {
                    mark.presence = Presence::Forgotten;
                }
                mark.place = None;
                if let Some(alert) = &mut mark.alert {
                    alert.quote = None;
                }
            });
        }
        self.drop_details();
        self.thread.head.schedule.active_at = None;
    }

    fn write(&mut self, verb: Verb, post: Post, updated_at: Option<Timestamp>) {
        let allowed = match self.presence(&post.id) {
            None | Some(Presence::Live | Presence::Forgotten) => true,
            Some(Presence::Deleted | Presence::Overtaken) => verb == Verb::Restore,
            // An edit that is silent about visibility must not publish a private post.
            Some(Presence::Private) => verb == Verb::Restore || post.visibility.is_some(),
        };
        if self.thread.head.closed {
            self.thread.mark(&post.id, |mark| mark.presence = Presence::Deleted);
        } else if allowed && self.advance_post(&post.id, updated_at) {
            self.outcome.corrects = verb != Verb::Post;
            self.publish(verb, post, updated_at);
        }
    }

    /// A `post` with a known id. If its delete came first, the thread still gets its title.
    fn repeat(&mut self, post: Post) {
        if self.presence(&post.id) == Some(Presence::Overtaken) {
            self.thread.mark(&post.id, |mark| mark.presence = Presence::Deleted);
            if !self.thread.head.closed && posts::opens_thread(self.thread, &post).is_some() {
                self.fill_blanks(post.details);
                self.outcome.changed = true;
            }
        }
    }

    fn make_private(&mut self, verb: Verb, post: &Post, updated_at: Option<Timestamp>) {
        let was_private = self.thread.get(&post.id).is_some_and(|mark| mark.was_private);
        let repeated = verb == Verb::Post && was_private;
        let opens = post.original == Some(true) || posts::opens_thread(self.thread, post).is_some();
        let deleted =
            matches!(self.presence(&post.id), Some(Presence::Deleted | Presence::Overtaken));
        if repeated || !self.advance_post(&post.id, updated_at) {
            return;
        }
        self.thread.mark(&post.id, |mark| mark.was_private = true);
        let presence =
            if deleted || self.thread.head.closed { Presence::Deleted } else { Presence::Private };
        self.withdraw(&post.id, presence, Withdrawal::Private);
        if opens {
            // A later change of the thread outranks only a repeat, since it may be about its tags.
            let latest = updated_at.max(self.thread.head.changed_at);
            self.close(Withdrawal::ThreadPrivate, if was_private { updated_at } else { latest });
        }
    }

    fn withdraw(&mut self, id: &Id, presence: Presence, reason: Withdrawal) {
        self.thread.release(id);
        self.thread.mark(id, |mark| mark.presence = presence);
        self.out.extend(alerts::retract(self.thread, id, reason).map(Record::Retraction));
        self.outcome.corrects = true;
    }

    fn close(&mut self, reason: Withdrawal, updated_at: Option<Timestamp>) {
        if !self.advance_thread(updated_at) || self.thread.head.closed {
            return;
        }
        for id in self.thread.ids() {
            self.withdraw(&id, Presence::Deleted, reason);
        }
        self.drop_details();
        self.thread.head.closed = true;
    }

    /// Which post opens the thread stays known.
    fn drop_details(&mut self) {
        self.thread.describe(Details::default());
        let head = &mut self.thread.head;
        (head.restated, head.last_post_at) = (false, None);
        if let Some(opening) = &mut head.opening {
            opening.author = None;
        }
    }

    /// Applies a new title, topic or tags, in the thread's alerts too.
    pub fn restate(&mut self, details: Details) {
        self.thread.head.restated |= details != Details::default();
        if self.thread.describe(details.or(self.thread.head.details.clone())) {
            self.outcome.corrects = true;
            let ids = self.thread.ids();
            let standing = ids.iter().filter_map(|id| alerts::standing(self.thread, id));
            self.out.extend(standing.map(Record::AlertUpdated));
        }
    }

    pub fn fill_blanks(&mut self, details: Details) {
        if posts::adds_details(self.thread, &details) {
            self.thread.describe(self.thread.head.details.clone().or(details));
        }
    }

    fn presence(&self, id: &str) -> Option<Presence> {
        self.thread.get(id).map(|mark| mark.presence)
    }

    fn advance_post(&mut self, id: &Id, updated_at: Option<Timestamp>) -> bool {
        self.outcome.changed =
            self.thread.mark(id, |mark| advance(&mut mark.changed_at, updated_at));
        self.outcome.changed
    }

    fn advance_thread(&mut self, updated_at: Option<Timestamp>) -> bool {
        let current = advance(&mut self.thread.head.changed_at, updated_at);
        self.outcome.changed |= current;
        current
    }
}

/// Notes a change's time, unless a later change was applied already.
fn advance(applied: &mut Option<Timestamp>, updated_at: Option<Timestamp>) -> bool {
    let current = updated_at.is_none() || updated_at >= *applied;
    *applied = updated_at.max(*applied);
    current
}
