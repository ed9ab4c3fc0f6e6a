//! Produces submitted events to the posts topic.

use anyhow::{Context, Result};
use futures_executor::block_on;
use rdkafka::client::DefaultClientContext;
use rdkafka::producer::{FutureProducer, FutureRecord};

use super::clients::{Clients, create};
use super::topics::Cluster;
use crate::log::Submission;
use crate::settings::Settings;

pub(super) struct Intake {
    producer: FutureProducer,
    topic: String,
}

impl Intake {
    pub fn connect(clients: &Clients, settings: &Settings) -> Result<Self> {
        Cluster::connect(clients, settings)?.prepare()?;
        let producer = create(&clients.intake(), DefaultClientContext)?;
        Ok(Self { producer, topic: settings.kafka.topics.posts.clone() })
    }

    pub fn append(&self, events: &[Submission]) -> Result<()> {
        let send = |Submission { event, json }: &Submission| {
            let record = FutureRecord::to(&self.topic).key(&*event.thread_id).payload(json);
            self.producer.send_result(record).map_err(|(error, _)| error)
        };
        let failure = || format!("cannot write to {}", self.topic);
        for delivery in
            events.iter().map(send).collect::<Result<Vec<_>, _>>().with_context(failure)?
        {
            block_on(delivery)?.map_err(|(error, _)| error).with_context(failure)?;
        }
        Ok(())
    }
}
