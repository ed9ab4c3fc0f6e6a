//! The engine on throwaway state, for every command but `run`.

mod parallel;

use anyhow::Result;
use jiff::Timestamp;

pub use parallel::replay_files;

use crate::engine::{Engine, Step};
use crate::event::{Event, Id};
use crate::models::load_engine;
use crate::record::Record;
use crate::settings::Settings;
use crate::state::{Store, Thread};
use crate::summary::{Outline, Summariser};

const SUMMARIES_PER_STEP: usize = 256;

pub struct Replay {
    engine: Engine,
    /// Written only once `state.memory` is full.
    overflow: Store,
}

impl Replay {
    /// Posts of any age can alert.
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut settings = settings.clone();
        settings.alerts.max_age = None;
        Ok(Self { engine: load_engine(&settings)?, overflow: Store::temporary()? })
    }

    /// Scores, alerts and retractions. Summaries wait for [`Self::next_summaries`].
    pub fn process(&mut self, events: Vec<Event>) -> Result<Vec<Record>> {
        Ok(self.step(|engine, step| engine.process(events, step))?.0)
    }

    /// Some of the summaries of changed threads, or `None` when there are no more.
    pub fn next_summaries(&mut self) -> Result<Option<Vec<Record>>> {
        let summarise = |engine: &mut Engine, step: &mut Step<'_>| {
            engine.summarise(Timestamp::MAX, SUMMARIES_PER_STEP, step)
        };
        self.engine.next_due().map(|_| Ok(self.step(summarise)?.0)).transpose()
    }

    /// See [`Engine::study`].
    pub fn study<T>(
        &mut self,
        id: &Id,
        look: impl FnOnce(&mut Summariser, &Thread, &Outline<'_>) -> Result<T>,
    ) -> Result<T> {
        let seen = self.engine.study(id, &self.overflow, look)?;
        // An empty step makes room for the thread that was brought into memory.
        self.step(|_, _| Ok(()))?;
        Ok(seen)
    }

    /// Back to empty state, with the same models.
    pub fn reset(&mut self) -> Result<()> {
        self.engine.clear();
        self.overflow = Store::temporary()?;
        Ok(())
    }

    pub fn engine(&mut self) -> &mut Engine {
        &mut self.engine
    }

    fn step<T>(
        &mut self,
        work: impl FnOnce(&mut Engine, &mut Step<'_>) -> Result<T>,
    ) -> Result<(Vec<Record>, T)> {
        let mut out = Vec::new();
        let step = &mut Step { now: Timestamp::now(), archive: &self.overflow, out: &mut out };
        let result = work(&mut self.engine, step)?;
        if self.engine.is_full() {
            for entry in self.engine.take_entries() {
                self.overflow.put(&entry)?;
            }
            self.engine.make_room();
        }
        Ok((out, result))
    }
}
