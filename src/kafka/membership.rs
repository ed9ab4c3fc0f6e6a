//! This daemon as a member of the consumer group.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, bail};
use rdkafka::consumer::{
    BaseConsumer, Consumer, ConsumerContext, ConsumerGroupMetadata, Rebalance,
};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::BorrowedMessage;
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

    fn slot(&self) -> std::sync::MutexGuard<'_, Option<Change>> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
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

/// The next record that is at hand. librdkafka mends a single broken connection by itself.
pub(super) fn poll<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
) -> Result<Option<BorrowedMessage<'_>>> {
    match consumer.poll(Duration::ZERO).transpose() {
        Err(KafkaError::MessageConsumption(Code::BrokerTransportFailure | Code::Resolve)) => {
            Ok(None)
        }
        polled => Ok(polled?),
    }
}
