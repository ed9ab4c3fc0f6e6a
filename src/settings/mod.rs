//! Every setting, checked. The defaults are `config/threadsift.toml`, which is built in.

mod discourse;
mod layers;
mod notify;
mod sources;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use secrecy::SecretString;

pub use discourse::{Categories, DiscourseSettings, Site};
pub use layers::Layers;
pub use notify::{MailSecurity, MailSettings, NotifySettings, Role, WebSettings};
pub use sources::{Misconfigured, Sources};
use values::{address, any, duration, fraction, kafka_name, size, switch, whole};

#[derive(Debug, Clone)]
pub struct Settings {
    pub data_dir: Option<PathBuf>,
    pub role: Role,
    pub kafka: KafkaSettings,
    pub model: ModelSettings,
    pub window_k: Option<usize>,
    pub alerts: AlertSettings,
    pub summary: SummarySettings,
    pub state: StateSettings,
    pub discourse: DiscourseSettings,
    pub notify: NotifySettings,
    pub web: WebSettings,
    pub http_listen: SocketAddr,
    pub log_level: tracing::Level,
    pub log_format: LogFormat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, Clone)]
pub struct KafkaSettings {
    pub brokers: Option<String>,
    pub group: String,
    pub topics: Topics,
    /// For a posts topic that threadsift has to create.
    pub partitions: usize,
    pub properties: BTreeMap<String, SecretString>,
}

#[derive(Debug, Clone)]
pub struct Topics {
    pub posts: String,
    pub alerts: String,
    pub summaries: String,
    pub dead_letters: String,
    pub changelog: String,
    pub rerouted: String,
}

#[derive(Debug, Clone)]
pub struct ModelSettings {
    pub helpfulness: Option<PathBuf>,
    pub summary: Option<PathBuf>,
    pub runtime: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct AlertSettings {
    pub threshold: Option<f32>,
    /// By topic in lower case, since a variable's name has no other.
    pub thresholds: BTreeMap<String, f32>,
    /// `None` lets every post alert, dated or not.
    pub max_age: Option<Duration>,
}

#[derive(Debug, Clone)]
pub struct SummarySettings {
    pub enabled: bool,
    pub interval: Duration,
    pub min_posts: usize,
    pub ratio: f32,
    pub min_words: usize,
    pub max_words: usize,
}

#[derive(Debug, Clone)]
pub struct StateSettings {
    pub memory: usize,
    pub retention: Option<Duration>,
    pub erase_within: Duration,
}

impl Settings {
    /// The defaults, changed only by `section.key=value` assignments.
    pub fn with(assignments: &[&str]) -> Result<Self> {
        let mut layers = Layers::defaults();
        for assignment in assignments {
            layers.add_assignment(assignment)?;
        }
        Self::read(layers)
    }

    pub fn read(mut layers: Layers) -> Result<Self> {
        let thresholds = layers.table("alerts.thresholds.", fraction)?;
        let settings = Self {
            data_dir: layers.optional("data_dir", any)?,
            role: layers.required("role", Role::parse)?,
            kafka: KafkaSettings::read(&mut layers)?,
            model: ModelSettings {
                helpfulness: layers.optional("model.helpfulness", any)?,
                summary: layers.optional("model.summary", any)?,
                runtime: layers.optional("model.runtime", any)?,
            },
            window_k: layers.optional("window.k", whole(1..=256))?,
            alerts: AlertSettings {
                threshold: layers.optional("alerts.threshold", fraction)?,
                thresholds: thresholds
                    .into_iter()
                    .map(|(topic, t)| (topic.to_lowercase(), t))
                    .collect(),
                max_age: Some(layers.required("alerts.max_age", duration)?),
            },
            summary: SummarySettings::read(&mut layers)?,
            state: StateSettings {
                memory: layers.required("state.memory", size)?,
                retention: layers.optional("state.retention", duration)?,
                erase_within: layers.required("state.erase_within", duration)?,
            },
            discourse: DiscourseSettings::read(&mut layers)?,
            notify: NotifySettings::read(&mut layers)?,
            web: WebSettings::read(&mut layers)?,
            http_listen: layers.required("http.listen", address)?,
            log_level: layers.required("log.level", str::parse)?,
            log_format: layers.required("log.format", |text| match text {
                "text" => Ok(LogFormat::Text),
                "json" => Ok(LogFormat::Json),
                _ => Err("expected text or json"),
            })?,
        };
        layers.reject_unknown_keys()?;
        notify::check(&settings)?;
        discourse::check(&settings)?;
        ensure!(
            settings.state.erase_within >= Duration::from_secs(4),
            "`state.erase_within` must be at least 4s"
        );
        Ok(settings)
    }
}

impl KafkaSettings {
    fn read(layers: &mut Layers) -> Result<Self> {
        let group = layers.required("kafka.group", kafka_name)?;
        let topics = Topics {
            posts: layers.required("kafka.topics.posts", kafka_name)?,
            alerts: layers.required("kafka.topics.alerts", kafka_name)?,
            summaries: layers.required("kafka.topics.summaries", kafka_name)?,
            dead_letters: layers.required("kafka.topics.dead_letters", kafka_name)?,
            changelog: format!("{group}.changelog"),
            rerouted: format!("{group}.rerouted"),
        };
        let Topics { posts, alerts, summaries, dead_letters, changelog, rerouted } = &topics;
        ensure!(
            BTreeSet::from([posts, alerts, summaries, dead_letters, changelog, rerouted]).len()
                == 6,
            "each of `kafka.topics` needs a name of its own, other than {changelog} and {rerouted}"
        );
        Ok(Self {
            brokers: layers.optional("kafka.brokers", any)?,
            partitions: layers.required("kafka.partitions", whole(1..=10_000))?,
            properties: layers.table("kafka.properties.", any)?,
            group,
            topics,
        })
    }
}

impl StateSettings {
    /// Erasing takes a few steps in turn, and each may wait this long.
    pub fn erase_step(&self) -> Duration {
        self.erase_within / 4
    }
}

impl AlertSettings {
    /// The threshold set for this topic, or else for all; `None` leaves it to the model.
    pub fn threshold(&self, topic: Option<&str>) -> Option<f32> {
        let topic = topic.filter(|_| !self.thresholds.is_empty());
        topic
            .and_then(|topic| self.thresholds.get(&topic.to_lowercase()).copied())
            .or(self.threshold)
    }

    /// Whether a post is young enough to alert. One of unknown age is not.
    pub fn is_fresh(&self, dated: Option<Timestamp>, now: Timestamp) -> bool {
        self.max_age.is_none_or(|max_age| {
            dated.is_some_and(|dated| {
                now.duration_since(dated).as_secs_f64() <= max_age.as_secs_f64()
            })
        })
    }
}

impl SummarySettings {
    fn read(layers: &mut Layers) -> Result<Self> {
        const MANY: usize = 1_000_000_000;
        let settings = Self {
            enabled: layers.required("summary.enabled", switch)?,
            interval: layers.required("summary.interval", duration)?,
            min_posts: layers.required("summary.min_posts", whole(0..=MANY))?,
            ratio: layers.required("summary.ratio", fraction)?,
            min_words: layers.required("summary.min_words", whole(0..=MANY))?,
            max_words: layers.required("summary.max_words", whole(1..=MANY))?,
        };
        ensure!(
            settings.min_words <= settings.max_words,
            "`summary.min_words` ({}) is above `summary.max_words` ({}): change either",
            settings.min_words,
            settings.max_words
        );
        Ok(settings)
    }

    pub fn wants(&self, posts: u32) -> bool {
        posts as usize >= self.min_posts
    }

    pub fn budget(&self, thread_words: u64) -> usize {
        ((thread_words as f32 * self.ratio) as usize).clamp(self.min_words, self.max_words)
    }

    /// From a change to its summary, leaving part of the interval for the work and the commit.
    pub fn delay(&self) -> Duration {
        self.interval.mul_f32(0.9)
    }
}
