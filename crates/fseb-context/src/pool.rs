use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fseb_data::{Corrupt, Images, Rows, Scramble, Seed, ShufflePixels};
use rand::RngExt;

use crate::{Context, Error, PointId, Sampler, Then};

/// Rows of a fixed set, drawn with replacement. The paper uses another data set in this way.
#[derive(Debug, Clone)]
pub struct Pool<X> {
    rows: Arc<X>,
    id: u64,
}

impl<X: Rows> Pool<X> {
    /// A pool of `rows`.
    pub fn new(rows: X) -> Result<Self, Error> {
        Self::shared(Arc::new(rows))
    }

    /// A pool of rows that something else holds too, such as a training set.
    pub fn shared(rows: Arc<X>) -> Result<Self, Error> {
        static POOLS: AtomicU64 = AtomicU64::new(0);
        if rows.row_count() == 0 {
            return Err(fseb_data::Error::Empty.into());
        }
        Ok(Self { rows, id: POOLS.fetch_add(1, Ordering::Relaxed) })
    }

    pub(crate) fn rows(&self) -> &X {
        &self.rows
    }
}

impl<X: Rows> Sampler<X> for Pool<X> {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<X>, Error> {
        let mut stream = seed.stream("pool");
        let rows: Vec<_> = (0..count).map(|_| stream.random_range(0..self.rows.row_count())).collect();
        let ids = rows.iter().map(|&row| Some(PointId { pool: self.id, row })).collect();
        Ok(Context { points: self.rows.take_rows(&rows)?, ids })
    }
}

/// The training images, in `[0, 1]`, with the mild changes of [`Corrupt`].
pub fn corrupted(images: impl Into<Arc<Images>>) -> Result<Then<Pool<Images>, Corrupt>, Error> {
    Ok(Pool::shared(images.into())?.then(Corrupt::new()))
}

/// The training images, in `[0, 1]`, with their class destroyed by [`Scramble`].
pub fn scrambled(images: impl Into<Arc<Images>>) -> Result<Then<Pool<Images>, Scramble>, Error> {
    Ok(Pool::shared(images.into())?.then(Scramble::new()))
}

/// The training images, each turned into noise by [`ShufflePixels`].
pub fn shuffled(images: impl Into<Arc<Images>>) -> Result<Then<Pool<Images>, ShufflePixels>, Error> {
    Ok(Pool::shared(images.into())?.then(ShufflePixels::new()))
}
