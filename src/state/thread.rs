//! One thread in memory: a mark for every post, and the text of a bounded few.

use std::iter::successors;
use std::sync::Arc;

use super::entry::{Entry, Unreadable, decode, encode};
use super::marks::{Head, Mark};
use super::roster::Roster;
use super::tally::Tally;
use crate::event::{Content, Details, Id};
use crate::helpfulness::{Passage, Place};
use crate::summary::{CANDIDATE_REPLIES, Sentences};

/// Typical sizes of what is too numerous to measure one by one, allocator overhead included.
const ID_BYTES: usize = 48;
const ALERT_BYTES: usize = 600;
const CONTENT_BYTES: usize = 256;
const HEAD_BYTES: usize = 384;

/// Few chains are longer, and ids can form a circle.
const MAX_ANCESTORS: usize = 12;

#[derive(Debug)]
pub struct Thread {
    pub id: Id,
    pub head: Head,
    marks: Roster,
    /// By position: the opening post, the best-scored replies and the window.
    kept: Vec<Kept>,
    tally: Tally,
    /// The title and the opening post as one passage.
    opening: Option<Arc<Passage>>,
    unsaved: Vec<Id>,
}

/// A live post whose text we hold.
#[derive(Debug)]
pub struct Kept {
    pub id: Id,
    pub place: Place,
    pub score: Option<f32>,
    pub content: Content,
    pub passage: Arc<Passage>,
    pub sentences: Sentences,
}

impl Thread {
    /// Rebuilds a thread from all of its entries; with none, it is new.
    pub fn from_entries(id: Id, entries: Vec<Entry>) -> Result<Self, Unreadable> {
        let mut thread = Self {
            id,
            head: Head::default(),
            marks: Roster::default(),
            kept: Vec::new(),
            tally: Tally::default(),
            opening: None,
            unsaved: Vec::new(),
        };
        for Entry { post_id, value, .. } in entries {
            let Some(post_id) = post_id else {
                thread.head = decode(&value)?;
                continue;
            };
            let (mark, content): (Mark, Option<Content>) = decode(&value)?;
            thread.mark(&post_id, |stored| *stored = mark);
            if let Some(content) = content {
                let passage = Passage::new(content.text.clone());
                thread.keep(&post_id, content, passage);
            }
        }
        if thread.marks.len() != thread.head.marks as usize {
            return Err(Unreadable::Damaged("a thread lacks some of its entries"));
        }
        thread.unsaved = Vec::new();
        Ok(thread)
    }

    /// The head, and the posts that changed since the last call.
    pub fn take_entries(&mut self, entries: &mut Vec<Entry>) {
        let mut unsaved = std::mem::take(&mut self.unsaved);
        unsaved.sort_unstable();
        unsaved.dedup();
        self.head.marks = self.marks.len() as u32;
        let entry = |post_id, value| Entry { thread_id: self.id.clone(), post_id, value };
        entries.push(entry(None, encode(&self.head)));
        for id in unsaved {
            let mark = self.marks.get(&id).expect("marks are never removed");
            let value = encode(&(mark, self.kept_post(&id).map(|kept| &kept.content)));
            entries.push(entry(Some(id), value));
        }
    }

    pub fn get(&self, id: &str) -> Option<&Mark> {
        self.marks.get(id)
    }

    /// The replies above one whose parent is at `parent`, nearest first.
    pub fn ancestors(&self, parent: Option<Place>) -> impl Iterator<Item = Place> {
        successors(parent, |place| self.marks.by_key(place.parent?)?.place)
            .take_while(|place| place.position > 0)
            .take(MAX_ANCESTORS)
    }

    /// Every post's id, in thread order.
    pub fn ids(&self) -> Vec<Id> {
        let position = |mark: &Mark| mark.place.map(|place| place.position);
        let mut ids: Vec<_> = self.marks.iter().map(|(id, mark)| (position(mark), id)).collect();
        ids.sort_unstable();
        ids.into_iter().map(|(_, id)| id.clone()).collect()
    }

    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// Changes a post's mark, creating it if need be.
    pub fn mark<T>(&mut self, id: &Id, change: impl FnOnce(&mut Mark) -> T) -> T {
        let mark = self.marks.get_or_add(id);
        self.tally.remove(mark);
        let result = change(mark);
        self.tally.add(mark);
        if let Some(Ok(index)) = mark.place.map(|place| find(&self.kept, place)) {
            self.kept[index].score = mark.verdict.map(|verdict| verdict.score);
        }
        if self.unsaved.last() != Some(id) {
            self.unsaved.push(id.clone());
        }
        result
    }

    pub fn kept(&self) -> &[Kept] {
        &self.kept
    }

    pub fn kept_post(&self, id: &str) -> Option<&Kept> {
        Some(&self.kept[find(&self.kept, self.marks.get(id)?.place?).ok()?])
    }

    /// Holds, or replaces, the text of a post that has a place.
    pub fn keep(&mut self, id: &Id, content: Content, passage: Arc<Passage>) {
        let Some(&Mark { place: Some(place), verdict, .. }) = self.marks.get(id) else { return };
        let kept = Kept {
            id: id.clone(),
            place,
            score: verdict.map(|verdict| verdict.score),
            passage,
            sentences: Sentences::default(),
            content,
        };
        match find(&self.kept, place) {
            Ok(index) => self.kept[index] = kept,
            Err(index) => self.kept.insert(index, kept),
        }
        if place.position == 0 {
            self.opening = None;
        }
    }

    /// Drops a post's text, and returns it.
    pub fn release(&mut self, id: &Id) -> Option<Content> {
        let kept = self.kept.remove(find(&self.kept, self.marks.get(id)?.place?).ok()?);
        if kept.place.position == 0 {
            self.opening = None;
        }
        self.unsaved.push(kept.id);
        Some(kept.content)
    }

    /// What remains of the last `k` replies.
    pub fn window(&self, k: usize) -> &[Kept] {
        let before = (self.head.replies as usize).saturating_sub(k);
        &self.kept[self.kept.partition_point(|kept| kept.place.position as usize <= before)..]
    }

    /// Drops the vectors of replies that have left the window, and the text of all but the best.
    pub fn prune(&mut self, k: usize) {
        let before_window = self.kept.len() - self.window(k).len();
        for kept in self.kept[..before_window].iter_mut().filter(|kept| kept.passage.is_encoded()) {
            kept.passage = Passage::new(kept.content.text.clone());
        }
        let replies = &self.kept[self.kept.partition_point(|kept| kept.place.position == 0)..];
        if replies.len() <= CANDIDATE_REPLIES {
            return;
        }
        let mut ranked: Vec<_> = replies.iter().collect();
        ranked.sort_by(|a, b| b.score.unwrap_or(0.0).total_cmp(&a.score.unwrap_or(0.0)));
        let window_start = self.window(k).first().map_or(u32::MAX, |kept| kept.place.position);
        // Scores fall with position, so the best of each fourfold stretch of the thread stays too.
        let mut seen = [false; 16];
        let mut leads_stretch =
            |kept: &Kept| !std::mem::replace(&mut seen[kept.place.position.ilog(4) as usize], true);
        let unwanted: Vec<Id> = (ranked.into_iter().enumerate())
            .filter(|(rank, kept)| !leads_stretch(kept) && *rank >= CANDIDATE_REPLIES)
            .map(|(_, kept)| kept)
            .filter(|kept| kept.place.position < window_start)
            .map(|kept| kept.id.clone())
            .collect();
        for id in unwanted {
            self.release(&id);
        }
        self.kept.shrink_to(CANDIDATE_REPLIES + k + 2);
    }

    /// What a reply's relevance is measured against.
    pub fn opening_passage(&mut self) -> Option<Arc<Passage>> {
        if self.opening.is_none() {
            let body = self.kept.first().filter(|kept| kept.place.position == 0);
            let body = body.map(|kept| kept.content.text.clone());
            let text = match &self.head.details.title {
                Some(title) => Arc::new(body.unwrap_or_default().under_title(title)),
                None => body?,
            };
            self.opening = Some(Passage::new(text));
        }
        self.opening.clone()
    }

    /// Replaces the details, and says whether they differ.
    pub fn describe(&mut self, details: Details) -> bool {
        if details.title != self.head.details.title {
            self.opening = None;
        }
        std::mem::replace(&mut self.head.details, details) != self.head.details
    }

    /// An estimate of the memory held. Its cost does not grow with the thread.
    pub fn weight(&self) -> usize {
        let kept = self.kept.iter().map(|kept| {
            let caches = kept.passage.heap_bytes() + kept.sentences.heap_bytes();
            CONTENT_BYTES + kept.content.text.heap_bytes() + caches
        });
        let opening =
            self.opening.iter().map(|p| CONTENT_BYTES + p.text.heap_bytes() + p.heap_bytes());
        let tallies =
            self.tally.posts_by_author.capacity() + self.tally.replies_by_parent.capacity();
        size_of::<Self>()
            + HEAD_BYTES
            + self.marks.heap_bytes()
            + self.marks.len() * ID_BYTES
            + self.tally.alerts as usize * ALERT_BYTES
            + tallies * 32
            + self.kept.capacity() * size_of::<Kept>()
            + self.unsaved.capacity() * size_of::<Id>()
            + kept.chain(opening).sum::<usize>()
    }
}

fn find(kept: &[Kept], place: Place) -> Result<usize, usize> {
    kept.binary_search_by_key(&place.position, |kept| kept.place.position)
}
