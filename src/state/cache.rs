//! The threads that are in memory, least recently used first.

use anyhow::Result;
use hashlink::LinkedHashMap;
use hashlink::linked_hash_map::RawEntryMut;

use super::{Entry, Thread};
use crate::event::Id;

/// Where the threads that are not in memory wait.
pub trait Archive {
    /// The last saved value of each of the thread's entries; none if it is new.
    fn load(&self, thread_id: &Id) -> Result<Vec<Entry>>;
}

const ENTRIES_PER_WAKING: usize = 16;

struct Slot {
    thread: Thread,
    weight: usize,
    weighed: bool,
    saved: bool,
}

#[derive(Default)]
pub struct Cache {
    slots: LinkedHashMap<Id, Slot>,
    unweighed: Vec<Id>,
    unsaved: Vec<Id>,
    bytes: usize,
    wakings: usize,
}

impl Cache {
    /// A thread to change, from memory or else from the archive.
    pub fn open(&mut self, id: &Id, archive: &dyn Archive) -> Result<&mut Thread> {
        let slot = match self.slots.raw_entry_mut().from_key(id) {
            RawEntryMut::Occupied(mut slot) => {
                slot.to_back();
                slot.into_mut()
            }
            RawEntryMut::Vacant(vacancy) => {
                let entries = archive.load(id)?;
                self.wakings += entries.len().div_ceil(ENTRIES_PER_WAKING);
                let thread = Thread::from_entries(id.clone(), entries)?;
                vacancy.insert(id.clone(), Slot { thread, weight: 0, weighed: true, saved: true }).1
            }
        };
        if std::mem::take(&mut slot.weighed) {
            self.unweighed.push(id.clone());
        }
        if std::mem::take(&mut slot.saved) {
            self.unsaved.push(id.clone());
        }
        Ok(&mut slot.thread)
    }

    /// How often a thread has come from the archive. A long one counts as several, by its cost.
    pub fn wakings(&self) -> usize {
        self.wakings
    }

    pub fn threads(&self) -> usize {
        self.slots.len()
    }

    pub fn bytes(&mut self) -> usize {
        for id in self.unweighed.drain(..) {
            if let Some(slot) = self.slots.get_mut(&id) {
                // An allocator rounds sizes up, and cannot reuse all that is freed.
                let weight = slot.thread.weight() / 5 * 6;
                self.bytes = self.bytes - slot.weight + weight;
                (slot.weight, slot.weighed) = (weight, true);
            }
        }
        self.bytes
    }

    /// What changed since the last call. The caller must put it in the archive.
    pub fn take_entries(&mut self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for id in self.unsaved.drain(..) {
            if let Some(slot) = self.slots.get_mut(&id) {
                slot.thread.take_entries(&mut entries);
                slot.saved = true;
            }
        }
        entries
    }

    /// Drops the coldest threads until `limit` bytes are left, but none with unsaved changes.
    pub fn shrink_to(&mut self, limit: usize) {
        while self.bytes() > limit && self.slots.front().is_some_and(|(_, slot)| slot.saved) {
            self.bytes -= self.slots.pop_front().map_or(0, |(_, slot)| slot.weight);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::Store;

    #[test]
    fn waking_a_long_thread_counts_for_more_and_opening_a_new_one_for_nothing() {
        let (mut cache, mut store) = (Cache::default(), Store::temporary().unwrap());
        let threads = [(Id::from("short"), 3), (Id::from("long"), 1599)];
        for (id, posts) in &threads {
            let thread = cache.open(id, &store).unwrap();
            (0..*posts).for_each(|post| thread.mark(&post.to_string().into(), |_| ()));
        }
        cache.take_entries().iter().for_each(|entry| store.put(entry).unwrap());
        cache.shrink_to(0);
        assert_eq!(cache.wakings(), 0);
        let wakings = threads.map(|(id, _)| {
            cache.open(&id, &store).unwrap();
            cache.wakings()
        });
        assert_eq!(wakings, [1, 101]);
    }
}
