//! The Kafka topics that the daemon needs: creating them, and checking those that exist.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures_executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use tracing::{info, warn};

use super::clients::{Clients, Probe, create};
use super::{Interrupted, REQUEST_TIMEOUT};
use crate::event::MAX_EVENT_BYTES;
use crate::settings::Settings;

const WEEK: Duration = Duration::from_hours(7 * 24);
const DAY: Duration = Duration::from_hours(24);
const BROKER_DEFAULT_REPLICAS: TopicReplication<'_> = TopicReplication::Fixed(-1);

pub(super) type Admin = AdminClient<DefaultClientContext>;

struct Wanted<'a> {
    name: &'a str,
    partitions: i32,
    config: Vec<(&'static str, String)>,
}

pub(super) struct Cluster<'a> {
    pub probe: Probe,
    pub admin: Admin,
    settings: &'a Settings,
}

impl<'a> Cluster<'a> {
    pub fn connect(clients: &Clients, settings: &'a Settings) -> Result<Self> {
        let probe = clients.probe()?;
        Ok(Self { probe, admin: create(&clients.plain(), DefaultClientContext)?, settings })
    }

    /// Tries the topics without changing anything, and says what it found.
    pub fn check(&self) -> Result<String> {
        let missing = self.missing()?;
        if missing.is_empty() {
            return Ok(format!("ok, state is spread over {} partitions", self.verify()?));
        }
        self.create(&missing, true)?;
        let names: Vec<_> = missing.iter().map(|topic| topic.name).collect();
        Ok(format!("ok, `run` will create {}", names.join(", ")))
    }

    /// Creates what is missing, and returns the number of partitions that hold state.
    pub fn prepare(&self) -> Result<i32> {
        let missing = self.missing()?;
        if !missing.is_empty() {
            self.create(&missing, false)?;
        }
        for topic in missing {
            info!(partitions = topic.partitions, "created the Kafka topic {}", topic.name);
            // Brokers learn of a new topic a moment after the controller has made it.
            let created = Instant::now();
            while self.partitions(topic.name)?.is_none() && created.elapsed() < REQUEST_TIMEOUT {
                thread::sleep(Duration::from_millis(20));
            }
        }
        self.verify()
    }

    fn missing(&self) -> Result<Vec<Wanted<'a>>> {
        let topics = &self.settings.kafka.topics;
        let inputs =
            self.partitions(&topics.posts)?.unwrap_or(self.settings.kafka.partitions as i32);
        let homes = self.partitions(&topics.changelog)?.unwrap_or(inputs);
        let millis = |key, duration: Duration| (key, duration.as_millis().to_string());
        let kept_a_week = vec![millis("retention.ms", WEEK), millis("segment.ms", DAY)];
        let step = self.settings.state.erase_step();
        let compacted = vec![
            ("cleanup.policy", "compact".to_owned()),
            millis("segment.ms", step),
            millis("max.compaction.lag.ms", step),
            ("segment.bytes", (128 << 20).to_string()),
        ];
        let roomy = vec![("max.message.bytes", (4 * MAX_EVENT_BYTES).to_string())];
        let mut missing = Vec::new();
        for (name, partitions, config) in [
            (&topics.posts, inputs, roomy),
            (&topics.alerts, inputs, kept_a_week.clone()),
            (&topics.summaries, inputs, compacted.clone()),
            (&topics.dead_letters, 1, kept_a_week.clone()),
            (&topics.changelog, homes, compacted),
            (&topics.rerouted, homes, kept_a_week),
        ] {
            if self.partitions(name)?.is_none() {
                missing.push(Wanted { name, partitions, config });
            }
        }
        Ok(missing)
    }

    fn create(&self, wanted: &[Wanted<'_>], dry_run: bool) -> Result<()> {
        let requests: Vec<_> = wanted.iter().map(Wanted::request).collect();
        let results =
            block_on(self.admin.create_topics(&requests, &options().validate_only(dry_run)))?;
        for (name, code) in results.into_iter().filter_map(Result::err) {
            match code {
                Code::TopicAlreadyExists => {}
                Code::RequestTimedOut | Code::NotController => bail!(KafkaError::AdminOp(code)),
                _ => {
                    let commands: Vec<_> = wanted.iter().map(Wanted::command).collect();
                    bail!(
                        "cannot create or see the Kafka topic {name}: {code}. Have these created, \
                         with the rights that docs/kafka.md lists:\n{}",
                        commands.join("\n")
                    )
                }
            }
        }
        Ok(())
    }

    fn verify(&self) -> Result<i32> {
        let topics = &self.settings.kafka.topics;
        let count = |name: &str| {
            self.partitions(name)?
                .context(Interrupted(format!("the Kafka topic {name} is not there yet")))
        };
        let homes = count(&topics.changelog)?;
        for name in [&topics.posts, &topics.rerouted] {
            let partitions = count(name)?;
            ensure!(
                partitions >= homes,
                "the partition count of {name} is {partitions}, but thread state is spread over the \
                 {homes} partitions of {}: raise it to {homes}, or start afresh with a new `kafka.group`",
                topics.changelog
            );
        }
        self.verify_compaction(&topics.changelog)?;
        Ok(homes)
    }

    fn verify_compaction(&self, changelog: &str) -> Result<()> {
        let topic = [ResourceSpecifier::Topic(changelog)];
        let described = self.admin.describe_configs(&topic, &options());
        let config = block_on(described)?.pop().and_then(Result::ok);
        let value = |key| config.as_ref()?.get(key)?.value.as_deref();
        let Some(policy) = value("cleanup.policy") else {
            warn!("may not read the configuration of {changelog}; make sure that it is compacted");
            return Ok(());
        };
        ensure!(
            policy == "compact",
            "{changelog} has cleanup.policy={policy}, which would lose thread state: set it to compact"
        );
        let step = self.settings.state.erase_step().as_millis();
        if value("max.compaction.lag.ms").and_then(|lag| lag.parse::<u128>().ok()) > Some(step) {
            warn!("to meet `state.erase_within`, set max.compaction.lag.ms={step} on {changelog}");
        }
        Ok(())
    }

    /// `None` if the topic does not exist, or is hidden from this user.
    fn partitions(&self, name: &str) -> Result<Option<i32>> {
        let metadata = self.probe.fetch_metadata(Some(name), REQUEST_TIMEOUT)?;
        let count = metadata.topics().first().map(|topic| topic.partitions().len() as i32);
        Ok(count.filter(|&count| count > 0))
    }
}

impl Wanted<'_> {
    fn request(&self) -> NewTopic<'_> {
        let topic = NewTopic::new(self.name, self.partitions, BROKER_DEFAULT_REPLICAS);
        self.config.iter().fold(topic, |topic, (key, value)| topic.set(key, value))
    }

    fn command(&self) -> String {
        let Self { name, partitions, config } = self;
        let config: String =
            config.iter().map(|(key, value)| format!(" --config {key}={value}")).collect();
        format!(
            "  kafka-topics.sh --bootstrap-server BROKER --create --topic {name} --partitions {partitions}{config}"
        )
    }
}

pub(super) fn options() -> AdminOptions {
    AdminOptions::new()
        .request_timeout(Some(REQUEST_TIMEOUT))
        .operation_timeout(Some(REQUEST_TIMEOUT / 2))
}
