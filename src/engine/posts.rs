//! Gives public text its place in a thread.

use jiff::Timestamp;

use super::alerts;
use super::changes::Change;
use crate::event::{Action, Content, Details, Event, Id, Post, Verb, Visibility};
use crate::helpfulness::{Context, Passage, Place};
use crate::record::{Record, Score};
use crate::state::{Claim, Opening, Presence, Thread, key_of};

/// A reply that is in its thread and awaits its verdict.
pub(super) struct Unscored {
    pub reply: Reply,
    pub context: Context,
}

pub(super) struct Reply {
    pub thread_id: Id,
    pub post_id: Id,
    pub dated: Option<Timestamp>,
}

impl Reply {
    pub fn scored(self, score: f32, helpful: bool, context: Context) -> Record {
        let Self { thread_id, post_id, .. } = self;
        Record::Score(Score { post_id, thread_id, score, helpful, context })
    }
}

/// Whether an event can do no more than add a reply at the end of its thread.
pub(super) fn only_appends(thread: &Thread, event: &Event) -> bool {
    let Action::Write(Verb::Post, post) = &event.action else { return false };
    post.visibility != Some(Visibility::Private)
        && opens_thread(thread, post).is_none()
        && !adds_details(thread, &post.details)
}

pub(super) fn adds_details(thread: &Thread, details: &Details) -> bool {
    let known = &thread.head.details;
    (known.title.is_none() && details.title.is_some())
        || (known.topic.is_none() && details.topic.is_some())
        || (known.tags.is_none() && details.tags.is_some())
}

/// The grounds on which `post` is, or becomes, the opening post.
pub(super) fn opens_thread(thread: &Thread, post: &Post) -> Option<Claim> {
    let first = thread.head.replies == 0 && thread.head.opening.is_none();
    let claim = match post.original {
        Some(stated) => stated.then_some(Claim::Stated),
        None if post.id == thread.id => Some(Claim::SameId),
        None => (first && post.titled && post.parent_id.is_none()).then_some(Claim::FirstWithTitle),
    };
    let known_reply =
        || thread.get(&post.id).is_some_and(|m| m.place.is_some() || m.verdict.is_some());
    match &thread.head.opening {
        Some(opening) if opening.id == post.id => claim.max(Some(opening.claim)),
        opening => claim.filter(|_| claim > opening.as_ref().map(|o| o.claim) && !known_reply()),
    }
}

impl Change<'_> {
    /// Makes a post live with the given text, whether it is new, edited or restored.
    pub(super) fn publish(&mut self, verb: Verb, mut post: Post, updated_at: Option<Timestamp>) {
        let claim = opens_thread(self.thread, &post);
        let details = std::mem::take(&mut post.details);
        self.inherit_attribution(&mut post);
        let dated = post.created_at.or(post.recorded_at);
        let placed = self.thread.get(&post.id).and_then(|mark| mark.place);
        let posted_at = placed.map_or(dated, |place| place.created_at);
        self.thread.head.last_post_at = self.thread.head.last_post_at.max(posted_at);

        let Some(claim) = claim else {
            self.fill_blanks(details);
            let Post { id, content, .. } = &post;
            let requoted = verb != Verb::Post && alerts::requote(self.thread, id, content);
            let id = id.clone();
            match placed {
                Some(place) => self.replace_text(&id, place, post.content),
                None => self.append(&id, place_of(&post), post.parent_id, post.content, dated),
            }
            let updated = requoted.then(|| alerts::standing(self.thread, &id)).flatten();
            return self.out.extend(updated.map(Record::AlertUpdated));
        };

        let opening = Opening { id: post.id.clone(), claim, author: post.content.author.clone() };
        let displaced = self.thread.head.opening.replace(opening).filter(|old| old.id != post.id);
        let displaced = displaced.map(|Opening { id, .. }| {
            let content = self.thread.release(&id);
            (self.thread.mark(&id, |mark| mark.place.take()), content, id)
        });
        self.replace_text(&post.id.clone(), placed.unwrap_or(place_of(&post)), post.content);
        let outdated = updated_at.is_some() && updated_at < self.thread.head.changed_at;
        match verb {
            _ if outdated => self.fill_blanks(details),
            Verb::Edit | Verb::Restore => self.restate(details),
            Verb::Post if self.thread.head.restated => self.fill_blanks(details),
            Verb::Post => drop(self.thread.describe(details.or(self.thread.head.details.clone()))),
        }
        // The post that was wrongly guessed to open the thread is a reply after all.
        if let Some((Some(place), Some(content), id)) = displaced {
            self.append(&id, place, None, content, place.created_at);
        }
    }

    /// An edit need not repeat the author and the address.
    fn inherit_attribution(&self, post: &mut Post) {
        let kept =
            self.thread.kept_post(&post.id).map(|kept| (&kept.content.author, &kept.content.url));
        let quote = || self.thread.get(&post.id)?.alert.as_ref()?.quote.as_ref();
        if let Some((author, url)) =
            kept.or_else(|| quote().map(|quote| (&quote.author, &quote.url)))
        {
            let content = &mut post.content;
            content.author = content.author.take().or_else(|| author.clone());
            content.url = content.url.take().or_else(|| url.clone());
        }
    }

    fn replace_text(&mut self, id: &Id, place: Place, content: Content) {
        let was_kept = self.thread.kept_post(id).is_some();
        let was_live = self.settle(id, place, &content);
        // Text that was pruned stays out.
        if was_kept || !was_live {
            let passage = Passage::new(content.text.clone());
            self.thread.keep(id, content, passage);
            self.thread.prune(self.k);
        }
    }

    fn append(
        &mut self,
        id: &Id,
        place: Place,
        parent_id: Option<Id>,
        content: Content,
        dated: Option<Timestamp>,
    ) {
        let context = self.context(place, parent_id.as_deref(), &content);
        self.thread.head.replies = context.place.position;
        self.settle(id, context.place, &content);
        self.thread.keep(id, content, context.reply.clone());
        if self.thread.get(id).is_some_and(|mark| mark.verdict.is_some()) {
            self.thread.prune(self.k);
        } else {
            let reply = Reply { thread_id: self.thread.id.clone(), post_id: id.clone(), dated };
            self.outcome.unscored = Some(Unscored { reply, context });
        }
    }

    /// Marks a post as live at `place`, and says whether it was live before.
    fn settle(&mut self, id: &Id, place: Place, content: &Content) -> bool {
        self.thread.mark(id, |mark| {
            mark.place = Some(Place { words: content.text.counts().words, ..place });
            std::mem::replace(&mut mark.presence, Presence::Live) == Presence::Live
        })
    }

    /// The thread as a reply finds it.
    fn context(&mut self, place: Place, parent_id: Option<&str>, content: &Content) -> Context {
        let opening = self.thread.opening_passage();
        let thread = &*self.thread;
        let place_by_id = |id: &str| thread.get(id)?.place;
        let opening_place =
            thread.head.opening.as_ref().and_then(|opening| place_by_id(&opening.id));
        let parent_place = parent_id.map_or(opening_place, place_by_id);
        let window = thread.window(self.k);
        let parent = match parent_place.map(|parent| parent.position) {
            Some(0) => opening.clone(),
            position => (window.iter().find(|kept| Some(kept.place.position) == position))
                .map(|kept| kept.passage.clone()),
        };
        let tally = thread.tally();
        let posts_by = |place: Option<Place>| tally.posts_by_author.get(&place?.author?).copied();
        let replies_to = |parent| tally.replies_by_parent.get(&parent).copied().unwrap_or(0);
        let opening_key = thread.head.opening.as_ref().map(|opening| key_of(&opening.id));
        Context {
            reply: Passage::new(content.text.clone()),
            place: Place {
                position: thread.head.replies + 1,
                depth: parent_place.map_or(1, |parent| parent.depth + 1),
                ..place
            },
            opening,
            opening_place,
            parent,
            parent_place,
            window: window.iter().map(|kept| (kept.place, kept.passage.clone())).collect(),
            ancestors: thread.ancestors(parent_place).collect(),
            siblings: replies_to(place.parent),
            author_posts: posts_by(Some(place)).unwrap_or(0),
            parent_siblings: parent_place.map_or(0, |parent| replies_to(parent.parent)),
            parent_author_posts: posts_by(parent_place).unwrap_or(0),
            opener_posts: posts_by(opening_place).unwrap_or(0),
            participants: tally.posts_by_author.len() as u32,
            top_level: replies_to(None) + opening_key.map_or(0, |key| replies_to(Some(key))),
            mean_words: (tally.words / u64::from(tally.posts.max(1))) as u32,
        }
    }
}

/// The place that a post would have as the opening post.
fn place_of(post: &Post) -> Place {
    Place {
        position: 0,
        depth: 0,
        parent: post.parent_id.as_deref().map(key_of),
        author: post.content.author.as_deref().map(key_of),
        created_at: post.created_at,
        words: post.content.text.counts().words,
    }
}
