//! The metrics that Prometheus reads.

use std::time::Duration;

use prometheus::core::Collector;
use prometheus::{
    Gauge, Histogram, HistogramOpts, IntCounterVec, IntGauge, Opts, Registry, Result, TextEncoder, exponential_buckets,
};

use fseb::Outcome;

/// What can become of an input. All but the first are abstentions.
const OUTCOMES: [&str; 4] = ["answered", "uncertain", "unfamiliar", "unreadable"];

pub(crate) struct Metrics {
    registry: Registry,
    requests: IntCounterVec,
    seconds: Histogram,
    pub batch_sizes: Histogram,
    predictions: IntCounterVec,
    abstain_rate: Gauge,
    waiting: IntGauge,
}

impl Metrics {
    pub(crate) fn new() -> Result<Self> {
        let registry = Registry::new();
        let counters = |name: &str, help: &str, label: &str| {
            registered(&registry, IntCounterVec::new(Opts::new(name, help), &[label])?)
        };
        let histogram = |name: &str, help: &str, least: f64, buckets: usize| {
            let options = HistogramOpts::new(name, help).buckets(exponential_buckets(least, 2.0, buckets)?);
            registered(&registry, Histogram::with_opts(options)?)
        };
        let abstain_rate = Gauge::new("fseb_abstain_rate", "The share of the inputs abstained on since the start.")?;
        let waiting = IntGauge::new("fseb_waiting_requests", "The requests that wait for the model.")?;
        Ok(Self {
            requests: counters("fseb_requests_total", "Requests for predictions, by their status.", "status")?,
            seconds: histogram(
                "fseb_request_duration_seconds",
                "The time until such a request's answer begins.",
                0.000_5,
                16,
            )?,
            batch_sizes: histogram("fseb_batch_requests", "The requests that were predicted together.", 1.0, 9)?,
            predictions: counters("fseb_predictions_total", "Inputs, by what became of them.", "outcome")?,
            abstain_rate: registered(&registry, abstain_rate)?,
            waiting: registered(&registry, waiting)?,
            registry,
        })
    }

    pub(crate) fn count_request(&self, status: &str, duration: Duration) {
        self.requests.with_label_values(&[status]).inc();
        self.seconds.observe(duration.as_secs_f64());
    }

    pub(crate) fn count_outcome(&self, outcome: &Outcome) {
        let [answered, uncertain, unfamiliar, unreadable] = OUTCOMES;
        let label = match &outcome.prediction {
            Ok(prediction) if prediction.abstain.is_none() => answered,
            Ok(prediction) if prediction.is_unfamiliar() => unfamiliar,
            Ok(_) => uncertain,
            Err(_) => unreadable,
        };
        self.predictions.with_label_values(&[label]).inc();
    }

    pub(crate) fn to_text(&self, waiting: usize) -> Result<String> {
        let counts = OUTCOMES.map(|outcome| self.predictions.with_label_values(&[outcome]).get());
        let all: u64 = counts.iter().sum();
        self.abstain_rate.set((all - counts[0]) as f64 / all.max(1) as f64);
        self.waiting.set(waiting as i64);
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}

fn registered<C: Collector + Clone + 'static>(registry: &Registry, collector: C) -> Result<C> {
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}
