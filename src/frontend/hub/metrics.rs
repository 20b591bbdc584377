//! The hub's Prometheus metrics.

use std::time::Duration;

use axum::response::Response;
use prometheus_client::{
    encoding::{EncodeLabelSet, text},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use super::{reply, tail::Tail};

pub struct Metrics {
    requests: Family<Labels, Counter>,
    durations: Histogram,
    pub batch_size: Histogram,
    pub connections: Gauge,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Labels {
    route: &'static str,
    status: u16,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            durations: Histogram::new(exponential_buckets(0.00025, 2.0, 16)),
            batch_size: Histogram::new(exponential_buckets(1.0, 2.0, 9)),
            connections: Gauge::default(),
        }
    }
}

impl Metrics {
    pub fn count(&self, route: &'static str, status: u16, elapsed: Duration) {
        self.requests.get_or_create(&Labels { route, status }).inc();
        self.durations.observe(elapsed.as_secs_f64());
    }

    pub fn response(&self, tail: &Tail) -> Response {
        let ((events, subscribers), mut registry) =
            (tail.extent(), Registry::with_prefix("batonlog"));
        registry.register("requests", "Requests, by route and status", self.requests.clone());
        registry.register(
            "request_duration_seconds",
            "From a request's head to its response's",
            self.durations.clone(),
        );
        registry.register("batch_size", "Writes that shared a commit", self.batch_size.clone());
        registry.register("connections", "Open connections", self.connections.clone());
        registry.register("subscribers", "Open streams", ConstGauge::new(subscribers as i64));
        registry.register("events", "Events in the log", ConstGauge::new(events.cast_signed()));
        registry.register(
            "store_up",
            "Whether the store can be read",
            ConstGauge::new(i64::from(!tail.has_fault())),
        );
        let mut body = String::new();
        text::encode(&mut body, &registry).expect("a string takes any text");
        reply::of_type("application/openmetrics-text; version=1.0.0; charset=utf-8", body.into())
    }
}
