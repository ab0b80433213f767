//! Made-up signals, which stand in for your own data.

use fseb_objectives::Seed;
use ndarray::{Array3, Axis};
use rand::RngExt;

/// The names of the network's outputs.
pub const CLASSES: [&str; 2] = ["slow", "fast"];
const LENGTH: usize = 32;

/// Noisy waves, whose values are of about unit size.
#[derive(Debug, Clone)]
pub struct Signals {
    /// Its axes are the examples, the channels and the time.
    pub values: Array3<f32>,
    /// The class of each example.
    pub labels: Vec<usize>,
}

impl Signals {
    /// Draws so many. The frequencies of the classes overlap, so that some errors cannot be avoided.
    pub fn draw(count: usize, purpose: &str) -> Self {
        let mut random = Seed::new(0).stream(purpose);
        let labels: Vec<usize> = (0..count).map(|example| example % 2).collect();
        let mut values = Array3::zeros((count, 1, LENGTH));
        for (mut signal, &label) in values.outer_iter_mut().zip(&labels) {
            let frequency = 0.3 + 0.45 * label as f32 + random.random_range(0.0..0.6);
            let phase: f32 = random.random_range(0.0..6.3);
            for (time, value) in signal.iter_mut().enumerate() {
                *value = (frequency * time as f32 + phase).sin() + random.random_range(-0.3..0.3);
            }
        }
        Self { values, labels }
    }

    /// The examples of these indices.
    pub fn select(&self, examples: &[usize]) -> Self {
        let labels = examples.iter().map(|&example| self.labels[example]).collect();
        Self { values: self.values.select(Axis(0), examples), labels }
    }

    /// The same signals from a broken sensor, which jumps between two extremes.
    pub fn broken(&self) -> Self {
        let mut random = Seed::new(0).stream("broken");
        Self { values: self.values.mapv(|_| if random.random() { 3.0 } else { -3.0 }), labels: self.labels.clone() }
    }
}
