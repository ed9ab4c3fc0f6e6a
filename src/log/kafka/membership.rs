//! This daemon as a member of the consumer group.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail};
use rdkafka::consumer::{
    BaseConsumer, Consumer, ConsumerContext, ConsumerGroupMetadata, Rebalance,
};
use rdkafka::{ClientContext, TopicPartitionList};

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

/// The latest rebalance that has not been acted on.
#[derive(Default)]
pub(super) struct Membership(Mutex<Option<Change>>);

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

    fn slot(&self) -> MutexGuard<'_, Option<Change>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Membership {}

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
