//! This daemon as a member of the consumer group.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail};
use rdkafka::consumer::{
    BaseConsumer, Consumer, ConsumerContext, ConsumerGroupMetadata, Rebalance,
};
use rdkafka::{ClientContext, Statistics, TopicPartitionList};

use super::Interrupted;

/// Partitions of the posts topic, which stay paused until their state is restored.
pub(super) struct Assignment {
    pub partitions: TopicPartitionList,
    /// Taken with the partitions and never renewed, so that the broker refuses our transactions
    /// from the moment that it gives them to another member.
    pub generation: ConsumerGroupMetadata,
}

pub(super) enum Change {
    Assigned(Assignment),
    Revoked,
    Failed(String),
}

#[derive(Default)]
pub(super) struct Membership {
    /// The latest rebalance that has not been acted on.
    change: Mutex<Option<Change>>,
    lag: AtomicI64,
}

impl Membership {
    pub fn has_changed(&self) -> bool {
        self.slot().is_some()
    }

    /// The new assignment, if the last change was one.
    pub fn take_assignment(&self) -> Result<Option<Assignment>> {
        match self.slot().take() {
            Some(Change::Assigned(assignment)) => Ok(Some(assignment)),
            Some(Change::Failed(reason)) => bail!(Interrupted(reason)),
            Some(Change::Revoked) | None => Ok(None),
        }
    }

    /// The records that wait in our partitions, as of librdkafka's last statistics.
    pub fn lag(&self) -> i64 {
        self.lag.load(Relaxed)
    }

    fn slot(&self) -> MutexGuard<'_, Option<Change>> {
        self.change.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Membership {
    fn stats(&self, statistics: Statistics) {
        let partitions = statistics.topics.values().flat_map(|topic| topic.partitions.values());
        let ours = partitions.filter(|partition| partition.desired && partition.app_offset >= 0);
        self.lag.store(ours.map(|read| (read.ls_offset - read.app_offset).max(0)).sum(), Relaxed);
    }
}

impl ConsumerContext for Membership {
    fn post_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let change = match rebalance {
            Rebalance::Assign(partitions) => {
                match (consumer.pause(partitions), consumer.group_metadata()) {
                    (Ok(()), Some(generation)) if !consumer.assignment_lost() => {
                        Change::Assigned(Assignment {
                            partitions: (*partitions).clone(),
                            generation,
                        })
                    }
                    _ => {
                        Change::Failed("the group moved on while it assigned partitions".to_owned())
                    }
                }
            }
            Rebalance::Revoke(_) => Change::Revoked,
            Rebalance::Error(error) => Change::Failed(error.to_string()),
        };
        *self.slot() = Some(change);
    }
}
