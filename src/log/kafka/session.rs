//! One set of Kafka clients, from connecting until a failure or a stop.

use std::collections::BTreeSet;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rdkafka::consumer::{BaseConsumer, Consumer, DefaultConsumerContext};
use rdkafka::{Offset, TopicPartitionList};
use tracing::info;

use super::Interrupted;
use super::clients::{Clients, waking};
use super::homes::{Checkpoint, Homes, LocalCopies, home_of};
use super::inbox::{Batch, Inbox};
use super::membership::{Assignment, Membership};
use super::polling::drain;
use super::restore::Restore;
use super::topics::{self, Cluster};
use super::writer::Writer;
use crate::daemon::{Control, Output, Processor};
use crate::log::{IDLE, Timer};
use crate::settings::Settings;

/// After a crash, at most this much of the changelog is read again.
const SAVE_INTERVAL: Duration = Duration::from_secs(10);

/// Leaving the group hands our partitions on at once, but blocks while the broker is down.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Session<'a> {
    settings: &'a Settings,
    copies: &'a LocalCopies,
    cluster: Cluster<'a>,
    home_count: i32,
    group: BaseConsumer<Membership>,
    reader: BaseConsumer,
    writer: Writer,
}

impl<'a> Session<'a> {
    pub fn open(
        clients: &Clients,
        settings: &'a Settings,
        instance: &str,
        copies: &'a LocalCopies,
    ) -> Result<Self> {
        let topics = &settings.kafka.topics;
        let cluster = Cluster::connect(clients, settings)?;
        let home_count = cluster.prepare()?;
        let writer = Writer::open(&clients.producer(instance), topics, home_count)?;
        let mut config = clients.consumer(instance);
        let group =
            waking(config.clone().set("statistics.interval.ms", "2000"), Membership::default())?;
        let reader = waking(config.remove("group.instance.id"), DefaultConsumerContext)?;
        group.subscribe(&[&topics.posts])?;
        Ok(Self { settings, copies, cluster, home_count, group, reader, writer })
    }

    pub fn run(self, processor: &mut Processor, control: &Control) -> Result<()> {
        let result = self.serve_assignments(processor, control);
        let Self { cluster: Cluster { probe, admin, .. }, group, reader, writer, .. } = self;
        let (left, leaving) = mpsc::channel::<()>();
        thread::spawn(move || drop((group, left, reader, writer, probe, admin)));
        let _ = leaving.recv_timeout(LEAVE_TIMEOUT);
        result
    }

    fn serve_assignments(&self, processor: &mut Processor, control: &Control) -> Result<()> {
        while control.carries_on() {
            let Some(assignment) = self.group.context().take_assignment()? else {
                self.keep_membership()?;
                self.wait();
                continue;
            };
            let mut partitions: Vec<_> =
                assignment.partitions.elements().iter().map(|p| p.partition()).collect();
            partitions.sort_unstable();
            let mut homes = self.copies.open(
                &partitions,
                self.home_count,
                &self.settings.kafka.topics.posts,
            )?;
            let started = Instant::now();
            if let Some(entries) = self.restore(&mut homes, processor, control)? {
                info!(?partitions, entries, took = ?started.elapsed(), "restored");
                self.process(&assignment, &mut homes, processor, control)?;
            }
            control.set_ready(false);
            self.reader.unassign()?;
            homes.save()?;
        }
        Ok(())
    }

    /// The number of records read, or `None` if a rebalance or a stop came first.
    fn restore(
        &self,
        homes: &mut Homes,
        processor: &Processor,
        control: &Control,
    ) -> Result<Option<u64>> {
        let changelog = &self.settings.kafka.topics.changelog;
        let mut restore = Restore::begin(&self.reader, &self.cluster.probe, changelog, homes)?;
        let mut total = 0;
        while !restore.is_done() {
            self.keep_membership()?;
            if !control.carries_on() || self.group.context().has_changed() {
                return Ok(None);
            }
            let read = restore.step(homes)? as u64;
            processor.metrics().restored.inc_by(read);
            total += read;
            if read == 0 && !restore.is_done() {
                self.wait();
            }
        }
        Ok(Some(total))
    }

    /// Runs until a rebalance or a stop.
    fn process(
        &self,
        assignment: &Assignment,
        homes: &mut Homes,
        processor: &mut Processor,
        control: &Control,
    ) -> Result<()> {
        let clients = (&self.group, &self.reader, &self.cluster.probe);
        let mut inbox = Inbox::open(
            clients,
            &self.settings.kafka.topics,
            assignment,
            homes,
            processor.metrics(),
        )?;
        processor.resume(homes)?;
        let erase_step = self.settings.state.erase_step();
        let (mut erase, mut save) =
            (Timer::every(erase_step), Timer::every(SAVE_INTERVAL.min(erase_step)));
        while control.carries_on() {
            let Some(mut batch) = inbox.read(homes, processor.metrics())? else { break };
            processor.metrics().lag.set(inbox.lag());
            let erasing = erase.is_due();
            if erasing {
                // Kafka compacts only closed segments, and closes one only when it is written to.
                batch.moved.extend(homes.held.keys());
            }
            let mut output = processor.turn(std::mem::take(&mut batch.events), homes)?;
            output.records.append(&mut batch.dead_letters);
            if batch.moved.is_empty() && output.entries.is_empty() {
                self.wait();
            } else {
                self.commit(&batch, &output, homes, &inbox.offsets()?, assignment)?;
                processor.settle(&output);
                processor.metrics().rerouted.inc_by(batch.strays.len() as u64);
            }
            if !control.is_ready() && !control.is_stopping() {
                info!("ready");
                control.set_ready(true);
            }
            if save.is_due() {
                homes.save()?;
            }
            if erasing {
                self.copies.remove_abandoned(homes, erase_step)?;
                self.purge_rerouted(homes)?;
            }
        }
        Ok(())
    }

    /// Kafka first: a local copy must never hold what was not committed.
    fn commit(
        &self,
        batch: &Batch,
        output: &Output,
        homes: &mut Homes,
        offsets: &TopicPartitionList,
        assignment: &Assignment,
    ) -> Result<()> {
        let transaction = self.writer.begin()?;
        output.records.iter().try_for_each(|record| transaction.record(record))?;
        batch.strays.iter().try_for_each(|(source, event)| transaction.reroute(*source, event))?;
        output.entries.iter().try_for_each(|entry| transaction.entry(entry))?;
        let written = output.entries.iter().map(|entry| home_of(&entry.thread_id, homes.count));
        let changed: BTreeSet<_> = written.chain(batch.moved.iter().copied()).collect();
        for (&partition, home) in
            homes.held.iter().filter(|(partition, _)| changed.contains(partition))
        {
            transaction.position(partition, &home.position)?;
        }
        let position_offsets = transaction.commit(offsets, &assignment.generation)?;

        for entry in &output.entries {
            homes.of(home_of(&entry.thread_id, self.home_count))?.store.put(entry)?;
        }
        for (partition, offset) in position_offsets {
            let home = homes.of(partition)?;
            home.checkpoint = Some(Checkpoint { lineage: home.position.lineage, offset });
        }
        Ok(())
    }

    /// Deletes rerouted events that have been applied. If that fails, retention removes them.
    fn purge_rerouted(&self, homes: &Homes) -> Result<()> {
        let mut applied = TopicPartitionList::new();
        for (&partition, home) in
            homes.held.iter().filter(|(_, home)| home.position.next_rerouted > 0)
        {
            let next = Offset::Offset(home.position.next_rerouted);
            applied.add_partition_offset(&self.settings.kafka.topics.rerouted, partition, next)?;
        }
        if applied.count() > 0 {
            // The request is sent at once; only its answer is dropped.
            drop(self.cluster.admin.delete_records(&applied, &topics::options()));
        }
        Ok(())
    }

    /// Polls the group while none of its partitions is being read.
    fn keep_membership(&self) -> Result<()> {
        let unexpected = || Interrupted("a paused partition delivered a record".to_owned());
        drain(&self.group, Duration::ZERO, |_| bail!(unexpected())).map(drop)
    }

    fn wait(&self) {
        self.writer.idle();
        self.cluster.probe.poll(Duration::ZERO);
        if !self.group.context().has_changed() {
            thread::park_timeout(IDLE);
        }
    }
}
