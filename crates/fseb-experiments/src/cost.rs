//! The time that some work takes.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::machine;
use crate::results::Scores;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Cost {
    pub seconds: f64,
    /// Summed over the threads, where the system tells. Other work on the machine changes it little.
    pub cpu_seconds: Option<f64>,
}

impl Cost {
    pub(crate) fn plus(self, other: Self) -> Self {
        let cpu_seconds = other.cpu_seconds.map(|more| more + self.cpu_seconds.unwrap_or_default());
        Self { seconds: self.seconds + other.seconds, cpu_seconds: cpu_seconds.or(self.cpu_seconds) }
    }

    /// What a thousand examples take, if this is what so many `examples` took.
    pub(crate) fn per_thousand(self, examples: usize) -> Self {
        let factor = 1000.0 / examples as f64;
        Self { seconds: self.seconds * factor, cpu_seconds: self.cpu_seconds.map(|seconds| seconds * factor) }
    }

    /// Adds `WORK_seconds` and `WORK_cpu_seconds`.
    pub(crate) fn add_to(self, scores: &mut Scores, work: &str) {
        scores.insert(format!("{work}_seconds"), self.seconds.into());
        scores.extend(self.cpu_seconds.map(|seconds| (format!("{work}_cpu_seconds"), seconds.into())));
    }
}

pub(crate) struct Stopwatch {
    start: Instant,
    cpu_start: Option<f64>,
}

impl Stopwatch {
    pub(crate) fn start() -> Self {
        Self { start: Instant::now(), cpu_start: machine::cpu_seconds() }
    }

    pub(crate) fn elapsed(&self) -> Cost {
        let cpu_seconds = machine::cpu_seconds().zip(self.cpu_start).map(|(now, start)| now - start);
        Cost { seconds: self.start.elapsed().as_secs_f64(), cpu_seconds }
    }
}
