//! Takes records from a consumer in batches.

use std::time::Duration;

use anyhow::Result;
use rdkafka::consumer::{BaseConsumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::BorrowedMessage;

use crate::log::{BATCH_BYTES, BATCH_EVENTS};

/// Waits up to `wait` for the first record, then hands over records until a batch is full or none
/// is at hand, which a rebalance also causes. Returns how many there were.
pub(super) fn drain<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
    wait: Duration,
    mut take: impl FnMut(&BorrowedMessage<'_>) -> Result<()>,
) -> Result<usize> {
    // With no time at all, a poll serves one log line or statistic and reports an empty queue.
    let mut wait = wait.max(Duration::from_millis(1));
    let (mut records, mut bytes) = (0, 0);
    while records < BATCH_EVENTS && bytes < BATCH_BYTES {
        let record = match consumer.poll(std::mem::take(&mut wait)) {
            // librdkafka mends a single broken connection by itself.
            Some(Err(KafkaError::MessageConsumption(
                Code::BrokerTransportFailure | Code::Resolve,
            )))
            | None => break,
            Some(polled) => polled?,
        };
        (records, bytes) = (records + 1, bytes + record.payload_len());
        take(&record)?;
    }
    Ok(records)
}
