//! What `/metrics` reports. Counts rise only when their batch has committed.

use std::time::Instant;

use jiff::Timestamp;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use strum::VariantNames;

use super::score_spread::ScoreSpread;
use crate::record::Record;

/// Labels are static strings, so no forum's topics or members can make their number grow.
type Counters<const LABELS: usize> = Family<[(&'static str, &'static str); LABELS], Counter>;

pub struct Metrics {
    pub events: Counter,
    pub rejected: Counter,
    pub ready: Gauge,
    pub lag: Gauge,
    pub records: Counters<1>,
    pub discourse_hooks: Counters<1>,
    pub discourse_checks: Counters<1>,
    pub deliveries: Counters<2>,
    pub score_spread: ScoreSpread,
    scores: Histogram,
    batch_seconds: Histogram,
    latency_seconds: Histogram,
    pub rerouted: Counter,
    pub lost: Counter,
    pub restored: Counter,
    pub reconnects: Counter,
    pub threads: Gauge,
    pub thread_bytes: Gauge,
    registry: Registry,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("threadsift");
        let all = &mut registry;
        let seconds = || Histogram::new(exponential_buckets(0.001, 2.5, 15));
        let twentieths = Histogram::new((1..20).map(|step| f64::from(step) / 20.0));
        let metrics = Self {
            events: add(all, "events", "Events that reached the engine"),
            rejected: add(all, "rejected_events", "Bad events that were refused over HTTP"),
            records: add(all, "records", "Records made, by type"),
            discourse_hooks: add(
                all,
                "discourse_hooks",
                "Calls of Discourse's webhook, by outcome",
            ),
            discourse_checks: add(
                all,
                "discourse_checks",
                "Looks at whether a post is public, by outcome",
            ),
            ready: add(all, "ready", "1 while state is restored and events are being read"),
            lag: add(all, "lag_events", "Events that wait in the log"),
            deliveries: add(
                all,
                "deliveries",
                "Attempts to send a message, by channel and outcome",
            ),
            score_spread: ScoreSpread::default(),
            scores: register(all, "score", "Scores of replies", twentieths),
            batch_seconds: register(
                all,
                "batch_seconds",
                "From a batch's start to its commit",
                seconds(),
            ),
            latency_seconds: register(
                all,
                "latency_seconds",
                "From a post's arrival in the log to its commit",
                seconds(),
            ),
            rerouted: add(all, "rerouted_events", "Events passed on to their thread's partition"),
            lost: add(all, "lost_offsets", "Offsets that Kafka deleted before they were read"),
            restored: add(all, "restored_entries", "Entries read back from the changelog"),
            reconnects: add(all, "reconnects", "Fresh starts after a Kafka error"),
            threads: add(all, "threads_in_memory", "Threads held in memory"),
            thread_bytes: add(all, "thread_memory_bytes", "Estimated size of those threads"),
            registry,
        };
        // Prometheus sees no increase in a counter that begins at one.
        for kind in Record::VARIANTS {
            metrics.records.get_or_create(&[("type", *kind)]).inc_by(0);
        }
        metrics
    }
}

impl Metrics {
    pub(super) fn count_records(&self, records: &[Record]) {
        for alike in records.chunk_by(|a, b| a.kind() == b.kind()) {
            self.records.get_or_create(&[("type", alike[0].kind())]).inc_by(alike.len() as u64);
        }
        for record in records {
            if let Record::Score(score) = record {
                self.scores.observe(score.score.into());
                self.score_spread.observe(score.score);
            }
        }
    }

    pub(super) fn time_batch(&self, began: Instant, arrivals: &[Timestamp]) {
        self.batch_seconds.observe(began.elapsed().as_secs_f64());
        let now = Timestamp::now();
        for &arrival in arrivals {
            self.latency_seconds.observe(now.duration_since(arrival).as_secs_f64().max(0.0));
        }
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("writing to a string cannot fail");
        text
    }
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    register(registry, name, help, M::default())
}

fn register<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}
