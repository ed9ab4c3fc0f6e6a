//! What `/metrics` reports. Counts rise only when their batch has committed.

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};

pub struct Metrics {
    pub events: Counter,
    pub records: Family<[(&'static str, &'static str); 1], Counter>,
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
        Self {
            events: add(all, "events", "Events that reached the engine"),
            records: add(all, "records", "Records made, by type"),
            rerouted: add(all, "rerouted_events", "Events passed on to their thread's partition"),
            lost: add(all, "lost_offsets", "Offsets that Kafka deleted before they were read"),
            restored: add(all, "restored_entries", "Entries read back from the changelog"),
            reconnects: add(all, "reconnects", "Fresh starts after a Kafka error"),
            threads: add(all, "threads_in_memory", "Threads held in memory"),
            thread_bytes: add(all, "thread_memory_bytes", "Estimated size of those threads"),
            registry,
        }
    }
}

impl Metrics {
    pub fn render(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("writing to a string cannot fail");
        text
    }
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
