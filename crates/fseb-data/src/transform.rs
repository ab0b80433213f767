use crate::{Batch, Error, Seed, Source};

/// A change to a batch of inputs, such as an augmentation. Closures of the same signature are transforms.
pub trait Transform<X>: Send + Sync {
    /// The changed rows, as many as before. All that is random about them must come from `seed`.
    fn apply(&self, inputs: X, seed: Seed) -> Result<X, Error>;
}

impl<X, F: Fn(X, Seed) -> Result<X, Error> + Send + Sync> Transform<X> for F {
    fn apply(&self, inputs: X, seed: Seed) -> Result<X, Error> {
        self(inputs, seed)
    }
}

/// A source of inputs followed by a transform, from [`Source::then`].
#[derive(Debug, Clone)]
pub struct Transformed<S, T> {
    source: S,
    transform: T,
}

impl<S, T> Transformed<S, T> {
    pub(crate) fn new(source: S, transform: T) -> Self {
        Self { source, transform }
    }
}

impl<S: Source, T: Transform<S::Inputs>> Source for Transformed<S, T> {
    type Inputs = S::Inputs;
    type Targets = S::Targets;

    fn examples(&self) -> usize {
        self.source.examples()
    }

    fn batch(&self, rows: &[usize], seed: Seed) -> Result<Batch<S::Inputs, S::Targets>, Error> {
        let Batch { inputs, targets } = self.source.batch(rows, seed.fork("source", 0))?;
        Ok(Batch { inputs: self.transform.apply(inputs, seed)?, targets })
    }
}
