//! The marks of a thread's posts, found by id or by the key that a reply holds of its parent.

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use super::marks::Mark;
use crate::event::Id;

/// What stands for a post's id, or an author's name, in a stored place.
pub fn key_of(name: &str) -> u64 {
    xxh3_64(name.as_bytes())
}

#[derive(Debug, Default)]
pub(super) struct Roster(HashTable<(Id, Mark)>);

impl Roster {
    pub fn get(&self, id: &str) -> Option<&Mark> {
        self.0.find(key_of(id), |(known, _)| **known == *id).map(|(_, mark)| mark)
    }

    pub fn by_key(&self, key: u64) -> Option<&Mark> {
        self.0.find(key, |(id, _)| key_of(id) == key).map(|(_, mark)| mark)
    }

    pub fn get_or_add(&mut self, id: &Id) -> &mut Mark {
        let entry = self.0.entry(key_of(id), |(known, _)| known == id, |(id, _)| key_of(id));
        &mut entry.or_insert_with(|| (id.clone(), Mark::default())).into_mut().1
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Id, Mark)> {
        self.0.iter()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn heap_bytes(&self) -> usize {
        self.0.allocation_size()
    }
}
