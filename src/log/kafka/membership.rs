//! This daemon as a member of the consumer group.

use std::collections::BTreeMap;
use std::ops::Range;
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
    /// By partition, as of librdkafka's last statistics. An unknown bound is negative.
    unread: Mutex<BTreeMap<i32, Range<i64>>>,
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

    /// The records that wait in a partition, from `next` on.
    pub fn lag(&self, partition: i32, next: i64) -> i64 {
        let unread = self.unread.lock().ok().and_then(|unread| unread.get(&partition).cloned());
        // librdkafka's position is ahead of ours only by transactions' markers.
        unread.map_or(0, |unread| (unread.end - unread.start.max(next)).max(0))
    }

    fn slot(&self) -> MutexGuard<'_, Option<Change>> {
        self.change.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Membership {
    fn stats(&self, statistics: Statistics) {
        let partitions = statistics.topics.values().flat_map(|topic| topic.partitions.values());
        if let Ok(mut unread) = self.unread.lock() {
            *unread = partitions.map(|p| (p.partition, p.app_offset..p.ls_offset)).collect();
        }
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
