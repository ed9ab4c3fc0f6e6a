//! Each thread has one home partition, and each home has a local copy of its changelog.

use std::collections::BTreeMap;
use std::fs::{self, DirEntry};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::changelog::Position;
use crate::daemon::Stores;
use crate::event::Id;
use crate::state::{Archive, Durability, Entry, Store, decode, encode};

/// The partition to which a Java producer sends this key.
pub fn home_of(thread_id: &str, homes: i32) -> i32 {
    let hash = murmur2::murmur2(thread_id.as_bytes(), murmur2::KAFKA_SEED);
    (hash & 0x7fff_ffff).cast_signed() % homes
}

/// The position record up to which a local copy is complete.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub lineage: u64,
    pub offset: i64,
}

pub(super) struct Home {
    pub store: Store,
    pub position: Position,
    pub checkpoint: Option<Checkpoint>,
    saved: Option<Checkpoint>,
}

/// The homes that this daemon holds.
pub(super) struct Homes {
    pub count: i32,
    pub held: BTreeMap<i32, Home>,
}

impl Homes {
    pub fn of(&mut self, partition: i32) -> Result<&mut Home> {
        self.held.get_mut(&partition).with_context(|| format!("partition {partition} is not held"))
    }

    pub fn save(&mut self) -> Result<()> {
        for home in self.held.values_mut().filter(|home| home.checkpoint != home.saved) {
            if let Some(checkpoint) = home.checkpoint {
                home.store.save(&encode(&checkpoint))?;
                home.saved = home.checkpoint;
            }
        }
        Ok(())
    }
}

impl Archive for Homes {
    fn load(&self, thread_id: &Id) -> Result<Vec<Entry>> {
        let home = self.held.get(&home_of(thread_id, self.count));
        home.context("an event reached a partition that is not its thread's home")?
            .store
            .load(thread_id)
    }
}

impl Stores for Homes {
    fn all(&self) -> impl Iterator<Item = &Store> {
        self.held.values().map(|home| &home.store)
    }
}

/// The files of the local copies, named after their partitions.
pub(super) struct LocalCopies {
    directory: PathBuf,
}

impl LocalCopies {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    /// Opens those of `partitions` that are homes. Their positions are as for an empty changelog.
    pub fn open(&self, partitions: &[i32], count: i32, posts_topic: &str) -> Result<Homes> {
        let mut held = BTreeMap::new();
        for &partition in partitions.iter().filter(|&&partition| partition < count) {
            let path = self.directory.join(format!("{partition}.sqlite"));
            let store = Store::open(&path, Store::CACHE_BYTES / partitions.len(), Durability::Copy)
                .with_context(|| format!("cannot open {}", path.display()))?;
            let checkpoint = store.checkpoint()?.map(|bytes| decode(&bytes)).transpose()?;
            let position = Position {
                lineage: fastrand::u64(..),
                homes: count,
                posts_topic: posts_topic.to_owned(),
                next_post: 0,
                latest_post: i64::MIN,
                next_rerouted: 0,
                added: BTreeMap::new(),
            };
            held.insert(partition, Home { store, position, checkpoint, saved: checkpoint });
        }
        Ok(Homes { count, held })
    }

    pub fn remove_all(&self) -> Result<()> {
        self.remove(|_| true)
    }

    /// Removes the copies of partitions that moved away `age` ago: deletions no longer reach them.
    pub fn remove_abandoned(&self, homes: &Homes, age: Duration) -> Result<()> {
        self.remove(|file| {
            let partition = file.path().file_stem().and_then(|stem| stem.to_str()?.parse().ok());
            let idle = file.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok());
            partition.is_some_and(|partition| !homes.held.contains_key(&partition))
                && idle > Some(age)
        })
    }

    fn remove(&self, unwanted: impl Fn(&DirEntry) -> bool) -> Result<()> {
        let remove = || {
            fs::read_dir(&self.directory)?.try_for_each(|file| {
                let file = file?;
                if unwanted(&file) { fs::remove_file(file.path()) } else { Ok(()) }
            })
        };
        remove().with_context(|| format!("cannot clear {}", self.directory.display()))
    }
}
