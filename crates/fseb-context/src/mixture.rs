use std::fmt;

use fseb_data::{Rows, Seed};
use rand::RngExt;

use crate::error::check_positive;
use crate::{Context, Error, Sampler};

/// A weighted mixture of samplers.
///
/// Each gives its share of every batch, rounded up or down at random so that it is exact on average.
pub struct Mixture<X> {
    parts: Vec<(f64, Box<dyn Sampler<X>>)>,
}

impl<X: Rows> Mixture<X> {
    /// A mixture of one sampler. Weights are positive, and need not sum to 1.
    pub fn of(weight: f64, sampler: impl Sampler<X> + 'static) -> Result<Self, Error> {
        Self { parts: Vec::new() }.and(weight, sampler)
    }

    /// Adds a sampler.
    pub fn and(mut self, weight: f64, sampler: impl Sampler<X> + 'static) -> Result<Self, Error> {
        check_positive("a mixture weight", weight)?;
        self.parts.push((weight, Box::new(sampler)));
        Ok(self)
    }
}

impl<X: Rows> Sampler<X> for Mixture<X> {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<X>, Error> {
        let total: f64 = self.parts.iter().map(|part| part.0).sum();
        let offset: f64 = seed.stream("rounding").random();
        let (mut weight_so_far, mut drawn) = (0.0, 0);
        let mut context: Option<Context<X>> = None;
        for (index, (weight, sampler)) in self.parts.iter().enumerate() {
            weight_so_far += weight;
            let due = ((weight_so_far / total * count as f64 + offset) as usize).min(count);
            if due > drawn {
                let part = sampler.sample(due - drawn, seed.fork("mixture", index))?;
                context = Some(match context {
                    Some(context) => context.chain(part)?,
                    None => part,
                });
                drawn = due;
            }
        }
        context.map_or_else(|| self.parts[0].1.sample(0, seed), Ok)
    }
}

impl<X> fmt::Debug for Mixture<X> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let weights: Vec<_> = self.parts.iter().map(|part| part.0).collect();
        f.debug_struct("Mixture").field("weights", &weights).finish_non_exhaustive()
    }
}
