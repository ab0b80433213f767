use std::num::NonZeroUsize;

use ndarray::s;
use rand::RngExt;

use crate::{Batch, Error, Images, Seed, Source};

/// A source of images, each of which is mirrored in every second epoch (Jordan, 2024).
///
/// With random flips, two epochs show half of the images the same way twice. This shows all of them both ways.
#[derive(Debug, Clone)]
pub struct AlternatingFlips<S> {
    source: S,
    /// Whether each image is mirrored in the first epoch.
    begins_mirrored: Vec<bool>,
    steps_per_epoch: NonZeroUsize,
}

impl<S: Source<Inputs = Images>> AlternatingFlips<S> {
    /// The epoch of a batch is the [step](Seed::step) of its seed, divided by `steps_per_epoch`.
    pub fn new(source: S, steps_per_epoch: NonZeroUsize, seed: Seed) -> Self {
        let mut stream = seed.stream("alternating flips");
        let begins_mirrored = (0..source.examples()).map(|_| stream.random()).collect();
        Self { source, begins_mirrored, steps_per_epoch }
    }
}

impl<S: Source<Inputs = Images>> Source for AlternatingFlips<S> {
    type Inputs = Images;
    type Targets = S::Targets;

    fn examples(&self) -> usize {
        self.source.examples()
    }

    fn batch(&self, rows: &[usize], seed: Seed) -> Result<Batch<Images, S::Targets>, Error> {
        let mut batch = self.source.batch(rows, seed)?;
        let is_odd_epoch = seed.step() / self.steps_per_epoch % 2 == 1;
        for (mut image, &row) in batch.inputs.outer_iter_mut().zip(rows) {
            if self.begins_mirrored[row] != is_odd_epoch {
                let mirrored = image.slice(s![.., ..;-1, ..]).to_owned();
                image.assign(&mirrored);
            }
        }
        Ok(batch)
    }
}
