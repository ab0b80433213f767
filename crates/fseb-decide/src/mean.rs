//! The mean of values that come one at a time.

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Mean {
    sum: f64,
    count: usize,
}

impl Mean {
    pub(crate) fn add(&mut self, value: impl Into<f64>) {
        self.sum += value.into();
        self.count += 1;
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// There is none if there are no values, or if it is not finite.
    pub(crate) fn get(&self) -> Option<f64> {
        Some(self.sum / self.count as f64).filter(|mean| mean.is_finite())
    }
}

/// Returns the mean, unless there are no values or it is not finite.
pub fn finite_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut mean = Mean::default();
    values.for_each(|value| mean.add(value));
    mean.get()
}
