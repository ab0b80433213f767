use std::sync::Arc;

use crate::{Error, Rows, Seed, Transform};

/// Some inputs and their targets.
#[derive(Debug, Clone, PartialEq)]
pub struct Batch<X, Y> {
    /// The inputs, one to a row.
    pub inputs: X,
    /// The target of each row.
    pub targets: Y,
}

/// Where training draws its batches from. Implement it for data that does not fit in memory.
pub trait Source: Sync {
    /// A batch of inputs.
    type Inputs: Rows;
    /// A batch of targets.
    type Targets: Rows;

    /// The number of examples.
    fn examples(&self) -> usize;

    /// The given examples. All that is random about them must come from `seed`.
    fn batch(&self, rows: &[usize], seed: Seed) -> Result<Batch<Self::Inputs, Self::Targets>, Error>;

    /// This source, with `transform` applied to the inputs of each batch.
    fn then<T: Transform<Self::Inputs>>(self, transform: T) -> Transformed<Self, T>
    where
        Self: Sized,
    {
        Transformed::new(self, transform)
    }
}

/// A data set in memory, with at least one row. Clones share the data.
#[derive(Debug)]
pub struct Dataset<X, Y = Vec<usize>> {
    inputs: Arc<X>,
    targets: Arc<Y>,
}

impl<X, Y> Clone for Dataset<X, Y> {
    fn clone(&self) -> Self {
        Self { inputs: self.inputs.clone(), targets: self.targets.clone() }
    }
}

impl<X: Rows, Y: Rows> Dataset<X, Y> {
    /// From inputs and one target for each.
    pub fn new(inputs: X, targets: Y) -> Result<Self, Error> {
        Self::from_shared(Arc::new(inputs), Arc::new(targets))
    }

    fn from_shared(inputs: Arc<X>, targets: Arc<Y>) -> Result<Self, Error> {
        match (inputs.row_count(), targets.row_count()) {
            (inputs, targets) if inputs != targets => Err(Error::Lengths { inputs, targets }),
            (0, _) => Err(Error::Empty),
            _ => Ok(Self { inputs, targets }),
        }
    }

    /// The inputs.
    pub fn inputs(&self) -> &X {
        &self.inputs
    }

    /// The inputs, for a sampler to keep without copying them.
    pub fn shared_inputs(&self) -> Arc<X> {
        self.inputs.clone()
    }

    /// The targets.
    pub fn targets(&self) -> &Y {
        &self.targets
    }

    /// A copy of the given rows.
    pub fn select(&self, rows: &[usize]) -> Result<Self, Error> {
        Self::new(self.inputs.take_rows(rows)?, self.targets.take_rows(rows)?)
    }

    /// The same targets with other inputs, such as standardised ones.
    pub fn with_inputs<Z: Rows>(&self, inputs: Z) -> Result<Dataset<Z, Y>, Error> {
        Dataset::from_shared(Arc::new(inputs), self.targets.clone())
    }
}

impl<X: Rows, Y: Rows> Source for Dataset<X, Y> {
    type Inputs = X;
    type Targets = Y;

    fn examples(&self) -> usize {
        self.inputs.row_count()
    }

    fn batch(&self, rows: &[usize], _: Seed) -> Result<Batch<X, Y>, Error> {
        Ok(Batch { inputs: self.inputs.take_rows(rows)?, targets: self.targets.take_rows(rows)? })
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
