//! The data of one fold: what a single network trains on, and what it is stopped on.

use std::sync::Arc;

use fseb_context::{Context, Sampler};
use fseb_data::{Batch, Error, Rows, Seed, Source};
use fseb_decide::Target;
use fseb_error::Result;
use fseb_prepare::Labels;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

/// The examples and the context points of one fold, in batches of the type `X`.
pub struct FoldData<'a, X> {
    /// The examples to train on.
    pub training: Examples<'a, X>,
    /// The examples that choose the step and the temperature.
    pub held_out: Examples<'a, X>,
    /// A method without a function-space prior needs none.
    pub contexts: Option<Box<dyn Sampler<X>>>,
}

/// Makes the batch of the examples at these indices. The seed is for any augmentation.
type ReadBatch<'a, X> = dyn Fn(&[usize], Seed) -> Result<Batch<X, Vec<Target>>, Error> + Sync + 'a;

/// Labelled examples whose inputs are made a batch at a time.
pub struct Examples<'a, X> {
    /// For each example, the row of the data set that it comes from.
    pub rows: Arc<[usize]>,
    /// This makes a batch.
    pub read: Box<ReadBatch<'a, X>>,
}

impl<'a, X> Examples<'a, X> {
    /// Makes one example of each of these rows. `inputs_of` is given rows of the data set.
    pub fn of_rows(
        rows: &Arc<[usize]>,
        labels: &'a Labels,
        inputs_of: impl Fn(&[usize], Seed) -> Result<X, Error> + Sync + 'a,
    ) -> Self {
        let all_rows = rows.clone();
        let read = move |indices: &[usize], seed| {
            let rows: Vec<_> = indices.iter().map(|&index| all_rows[index]).collect();
            Ok(Batch { inputs: inputs_of(&rows, seed)?, targets: labels.of_rows(&rows) })
        };
        Self { rows: rows.clone(), read: Box::new(read) }
    }

    /// Fills each batch with examples that are drawn by the weights of their rows, whichever were asked for.
    pub(crate) fn drawn_by(self, weight: impl Fn(usize) -> f64) -> Result<Self>
    where
        X: 'a,
    {
        let Self { rows, read } = self;
        let by_weight = WeightedIndex::new(rows.iter().map(|&row| weight(row))).map_err(fseb_error::Error::other)?;
        let read_drawn = move |indices: &[usize], seed: Seed| {
            let drawn: Vec<_> = (&by_weight).sample_iter(seed.stream("by weight")).take(indices.len()).collect();
            read(&drawn, seed)
        };
        Ok(Self { rows, read: Box::new(read_drawn) })
    }
}

impl<X: Rows> Source for Examples<'_, X> {
    type Inputs = X;
    type Targets = Vec<Target>;

    fn examples(&self) -> usize {
        self.rows.len()
    }

    fn batch(&self, indices: &[usize], seed: Seed) -> Result<Batch<X, Vec<Target>>, Error> {
        (self.read)(indices, seed)
    }
}

/// Makes a sampler of context points from a function that is given their number and a seed.
pub fn sampler_from_fn<X: Rows>(
    draw: impl Fn(usize, Seed) -> Result<X, fseb_context::Error> + Send + Sync + 'static,
) -> Box<dyn Sampler<X>> {
    struct FromFn<F>(F);

    impl<X: Rows, F: Fn(usize, Seed) -> Result<X, fseb_context::Error> + Send + Sync> Sampler<X> for FromFn<F> {
        fn sample(&self, count: usize, seed: Seed) -> Result<Context<X>, fseb_context::Error> {
            self.0(count, seed).map(Context::new)
        }
    }

    Box::new(FromFn(draw))
}
