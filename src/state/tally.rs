//! Counts over a thread's live posts. They follow from the marks, so they are never stored.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::marks::{Mark, Presence};

#[derive(Debug, Default)]
pub struct Tally {
    pub posts: u32,
    pub words: u64,
    pub alerts: u32,
    pub posts_by_author: FxHashMap<u64, u32>,
    pub replies_by_parent: FxHashMap<Option<u64>, u32>,
}

impl Tally {
    pub(super) fn add(&mut self, mark: &Mark) {
        self.count(mark, 1);
    }

    pub(super) fn remove(&mut self, mark: &Mark) {
        self.count(mark, -1);
    }

    fn count(&mut self, mark: &Mark, by: i32) {
        let (Presence::Live, Some(place)) = (mark.presence, mark.place) else { return };
        self.posts = self.posts.saturating_add_signed(by);
        self.words = self.words.saturating_add_signed(i64::from(by) * i64::from(place.words));
        self.alerts = self.alerts.saturating_add_signed(by * i32::from(mark.alert.is_some()));
        if let Some(author) = place.author {
            shift(&mut self.posts_by_author, author, by);
        }
        if place.position > 0 {
            shift(&mut self.replies_by_parent, place.parent, by);
        }
    }
}

fn shift<K: Hash + Eq + Copy>(counts: &mut FxHashMap<K, u32>, key: K, by: i32) {
    let count = counts.entry(key).or_default();
    *count = count.saturating_add_signed(by);
    if *count == 0 {
        counts.remove(&key);
    }
}
