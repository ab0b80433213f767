use crate::{Error, Seed};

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
