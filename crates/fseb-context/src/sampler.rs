use std::sync::Arc;

use fseb_data::{Rows, Seed, Transform};

use crate::Error;

/// Names a point that never changes, so that what is computed from it can be kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct PointId {
    pub(crate) pool: u64,
    pub(crate) row: usize,
}

/// A batch of context points.
#[derive(Debug, Clone, PartialEq)]
pub struct Context<X> {
    pub(crate) points: X,
    pub(crate) ids: Vec<Option<PointId>>,
}

impl<X: Rows> Context<X> {
    /// From freshly drawn points.
    pub fn new(points: X) -> Self {
        Self { ids: vec![None; points.row_count()], points }
    }

    /// The points, one to a row.
    pub fn points(&self) -> &X {
        &self.points
    }

    /// The points, one to a row.
    pub fn into_points(self) -> X {
        self.points
    }

    /// For each point, its name if it came unchanged from a [`Pool`](crate::Pool).
    pub fn ids(&self) -> &[Option<PointId>] {
        &self.ids
    }

    /// These points, and then those of `other`.
    pub fn chain(self, other: Self) -> Result<Self, Error> {
        Ok(Self { points: self.points.chain_rows(other.points)?, ids: self.ids.chain_rows(other.ids)? })
    }
}

/// Draws context points of type `X`.
///
/// ```
/// use fseb_context::{Context, Error, Sampler};
/// use fseb_data::Seed;
/// use ndarray::Array2;
/// use rand::RngExt;
///
/// /// Sentences of eight random tokens.
/// struct Babble;
///
/// impl Sampler<Array2<i64>> for Babble {
///     fn sample(&self, count: usize, seed: Seed) -> Result<Context<Array2<i64>>, Error> {
///         let mut stream = seed.stream("babble");
///         Ok(Context::new(Array2::from_shape_simple_fn((count, 8), || stream.random_range(0..100))))
///     }
/// }
///
/// assert_eq!(Babble.sample(4, Seed::new(0))?.points().dim(), (4, 8));
/// # Ok::<(), Error>(())
/// ```
pub trait Sampler<X: Rows>: Send + Sync {
    /// `count` points. All that is random about them must come from `seed`.
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<X>, Error>;

    /// This sampler, with `transform` applied to each batch. The points lose their [`PointId`]s, so transform a
    /// pool's data beforehand if the change is always the same.
    fn then<T: Transform<X>>(self, transform: T) -> Then<Self, T>
    where
        Self: Sized,
    {
        Then { sampler: self, transform }
    }
}

impl<X: Rows, S: Sampler<X> + ?Sized> Sampler<X> for Box<S> {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<X>, Error> {
        S::sample(self, count, seed)
    }
}

impl<X: Rows, S: Sampler<X> + ?Sized> Sampler<X> for Arc<S> {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<X>, Error> {
        S::sample(self, count, seed)
    }
}

/// A sampler followed by a transform, from [`Sampler::then`].
#[derive(Debug, Clone)]
pub struct Then<S, T> {
    sampler: S,
    transform: T,
}

impl<X: Rows, S: Sampler<X>, T: Transform<X>> Sampler<X> for Then<S, T> {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<X>, Error> {
        let points = self.sampler.sample(count, seed.fork("sampler", 0))?.points;
        Ok(Context::new(self.transform.apply(points, seed.fork("transform", 0))?))
    }
}
