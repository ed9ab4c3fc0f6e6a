//! How each librdkafka client is configured.

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rdkafka::config::FromClientConfigAndContext;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, DefaultProducerContext};
use rdkafka::{ClientConfig, ClientContext};
use secrecy::ExposeSecret;

use super::{Interrupted, REQUEST_TIMEOUT};
use crate::settings::KafkaSettings;

type Properties = &'static [(&'static str, &'static str)];

const CONSUMER_DEFAULTS: Properties = &[
    ("session.timeout.ms", "10000"),
    ("heartbeat.interval.ms", "1000"),
    ("fetch.wait.max.ms", "250"),
    ("fetch.queue.backoff.ms", "10"),
    ("fetch.max.bytes", "1048576"),
    ("queued.max.messages.kbytes", "1024"),
];

/// Exactly-once rests on these. With the eager protocol a member gives up everything before it
/// rejoins, so no transaction spans a rebalance.
const CONSUMER_FIXED: Properties = &[
    ("enable.auto.commit", "false"),
    ("enable.partition.eof", "false"),
    ("auto.offset.reset", "earliest"),
    ("isolation.level", "read_committed"),
    ("allow.auto.create.topics", "false"),
    ("group.protocol", "classic"),
    ("partition.assignment.strategy", "range"),
];

const PRODUCER_DEFAULTS: Properties = &[
    ("transaction.timeout.ms", "15000"),
    ("compression.type", "lz4"),
    ("linger.ms", "2"),
    ("batch.size", "500000"),
    ("message.max.bytes", "16777216"),
    ("queue.buffering.max.messages", "0"),
];

const PRODUCER_FIXED: Properties = &[
    ("enable.idempotence", "true"),
    ("partitioner", "murmur2_random"),
    ("allow.auto.create.topics", "false"),
];

const DERIVED: [&str; 3] = ["bootstrap.servers", "group.id", "transactional.id"];

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) struct Clients {
    settings: KafkaSettings,
    brokers: String,
}

impl Clients {
    /// Checks every property with librdkafka, without reaching for a broker.
    pub fn new(settings: &KafkaSettings) -> Result<Self> {
        let brokers = settings.brokers.clone();
        let brokers = brokers.context("set `kafka.brokers`, for example to localhost:9092")?;
        let fixed = CONSUMER_FIXED.iter().chain(PRODUCER_FIXED).map(|(key, _)| *key);
        for key in fixed.chain(DERIVED) {
            ensure!(
                !settings.properties.contains_key(key),
                "remove `kafka.properties.{key}`: threadsift sets it, and its guarantees depend on it"
            );
        }
        let clients = Self { settings: settings.clone(), brokers };
        let mut unconnected = clients.config(CONSUMER_DEFAULTS, CONSUMER_FIXED);
        create::<BaseConsumer<_>, _>(
            unconnected.remove("bootstrap.servers"),
            LastError::default(),
        )?;
        let mut unconnected = clients.producer("check");
        create::<BaseProducer, _>(unconnected.remove("bootstrap.servers"), DefaultProducerContext)?;
        Ok(clients)
    }

    pub fn plain(&self) -> ClientConfig {
        self.config(&[], &[])
    }

    /// The client id orders a group's members, so a restarted daemon gets its partitions back.
    pub fn consumer(&self, instance: &str) -> ClientConfig {
        let mut config = self.config(CONSUMER_DEFAULTS, CONSUMER_FIXED);
        let name = config.get("client.id").unwrap_or("threadsift");
        config.set("client.id", format!("{name}-{instance}")).set("group.id", &self.settings.group);
        config
    }

    pub fn producer(&self, instance: &str) -> ClientConfig {
        let mut config = self.config(PRODUCER_DEFAULTS, PRODUCER_FIXED);
        config.set("transactional.id", format!("{}.{instance}", self.settings.group));
        config
    }

    pub fn intake(&self) -> ClientConfig {
        let mut config = self.config(PRODUCER_DEFAULTS, PRODUCER_FIXED);
        config.set("message.timeout.ms", REQUEST_TIMEOUT.as_millis().to_string());
        config
    }

    /// A connected client for metadata, whose end offsets include open transactions.
    pub fn probe(&self) -> Result<Probe> {
        let config = self.config(&[], &[("isolation.level", "read_uncommitted")]);
        let probe: Probe = create(&config, LastError::default())?;
        let Err(error) = probe.fetch_metadata(Some(&self.settings.topics.posts), CONNECT_TIMEOUT)
        else {
            return Ok(probe);
        };
        while probe.poll(Duration::from_millis(10)).is_some() {}
        let brokers = &self.brokers;
        match probe.context().0.lock().ok().and_then(|mut last| last.take()) {
            Some((Code::Authentication | Code::SSL, reason)) => {
                bail!("Kafka at {brokers} and `kafka.properties` disagree on security: {reason}")
            }
            last => {
                let reason = last.map_or(error.to_string(), |(_, reason)| reason);
                bail!(Interrupted(format!(
                    "cannot reach Kafka at {brokers} (`kafka.brokers`): {reason}"
                )))
            }
        }
    }

    fn config(&self, defaults: Properties, fixed: Properties) -> ClientConfig {
        let chosen =
            self.settings.properties.iter().map(|(key, value)| (&**key, value.expose_secret()));
        let mut config = ClientConfig::new();
        for (key, value) in defaults.iter().copied().chain(chosen).chain(fixed.iter().copied()) {
            config.set(key, value);
        }
        config.set("bootstrap.servers", &self.brokers);
        config
    }
}

pub(super) type Probe = BaseConsumer<LastError>;

/// Creates a client. rdkafka's own error repeats the rejected value, which may be a secret.
pub(super) fn create<T, C>(config: &ClientConfig, context: C) -> Result<T>
where
    T: FromClientConfigAndContext<C>,
    C: ClientContext,
{
    config.create_with_context(context).map_err(|error| match error {
        KafkaError::ClientConfig(_, reason, key, _) => {
            anyhow!("bad setting `kafka.properties.{key}`: {reason}")
        }
        other => anyhow!("bad `kafka.properties`: {other}"),
    })
}

/// A consumer that unparks this thread when it has something to poll.
pub(super) fn waking<C: ConsumerContext>(
    config: &ClientConfig,
    context: C,
) -> Result<BaseConsumer<C>> {
    let mut consumer: BaseConsumer<C> = create(config, context)?;
    let thread = thread::current();
    consumer.set_nonempty_callback(move || thread.unpark());
    Ok(consumer)
}

/// Keeps a client's last error, which says more than the time-out that it leads to.
#[derive(Default)]
pub(super) struct LastError(Mutex<Option<(Code, String)>>);

impl ClientContext for LastError {
    fn error(&self, error: KafkaError, reason: &str) {
        let code = error.rdkafka_error_code().filter(|code| *code != Code::AllBrokersDown);
        if let (Some(code), Ok(mut last)) = (code, self.0.lock()) {
            *last = Some((code, reason.to_owned()));
        }
    }
}

impl ConsumerContext for LastError {}
