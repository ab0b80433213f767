//! Samplers that disturb the rows of a standardised table.

use std::ops::RangeInclusive;
use std::sync::Arc;

use fseb_data::{Seed, check_finite};
use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::error::check_positive;
use crate::{Context, Error, Pool, Sampler};

type Table = Array2<f32>;

fn checked_pool(table: impl Into<Arc<Table>>) -> Result<Pool<Table>, Error> {
    let table = table.into();
    check_finite(table.view())?;
    Pool::shared(table)
}

/// Rows in which each value comes from another row: every column looks ordinary, but they do not fit together.
#[derive(Debug, Clone)]
pub struct ShuffledColumns(Pool<Table>);

impl ShuffledColumns {
    /// Draws from `table`, owned or shared.
    pub fn new(table: impl Into<Arc<Table>>) -> Result<Self, Error> {
        checked_pool(table).map(Self)
    }
}

impl Sampler<Table> for ShuffledColumns {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<Table>, Error> {
        let (table, mut stream) = (self.0.rows(), seed.stream("shuffled columns"));
        let value = |(_, column)| table[[stream.random_range(0..table.nrows()), column]];
        Ok(Context::new(Table::from_shape_fn((count, table.ncols()), value)))
    }
}

/// Rows with wide Gaussian noise on every column.
#[derive(Debug, Clone)]
pub struct Noise {
    pool: Pool<Table>,
    std: f32,
}

impl Noise {
    /// Draws from `table`, owned or shared, with noise of standard deviation `std`.
    pub fn new(table: impl Into<Arc<Table>>, std: f32) -> Result<Self, Error> {
        check_positive("the noise's std", std.into())?;
        Ok(Self { pool: checked_pool(table)?, std })
    }
}

impl Sampler<Table> for Noise {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<Table>, Error> {
        let mut stream = seed.stream("noise");
        let mut rows = self.pool.sample(count, seed)?.into_points();
        rows.mapv_inplace(|value| value + self.std * stream.sample::<f32, _>(StandardNormal));
        Ok(Context::new(rows))
    }
}

/// Rows with one or a few columns moved far up or down, as by a typing mistake or a broken sensor.
#[derive(Debug, Clone)]
pub struct Spikes {
    pool: Pool<Table>,
    columns: usize,
}

impl Spikes {
    /// How far a column moves, as powers of two: log-uniformly between 4 and 32.
    const OCTAVES: RangeInclusive<f32> = 2.0..=5.0;

    /// Draws from `table`, owned or shared, and moves from one to `columns` columns of each row by 4–32.
    pub fn new(table: impl Into<Arc<Table>>, columns: usize) -> Result<Self, Error> {
        check_positive("the number of spiked columns", columns as f64)?;
        let pool = checked_pool(table)?;
        Ok(Self { columns: columns.min(pool.rows().ncols()), pool })
    }
}

impl Sampler<Table> for Spikes {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<Table>, Error> {
        let mut stream = seed.stream("spikes");
        let mut rows = self.pool.sample(count, seed)?.into_points();
        for mut row in rows.outer_iter_mut() {
            let spikes = stream.random_range(1..=self.columns);
            for column in rand::seq::index::sample(&mut stream, row.len(), spikes) {
                let size = stream.random_range(Self::OCTAVES).exp2();
                row[column] += if stream.random() { size } else { -size };
            }
        }
        Ok(Context::new(rows))
    }
}
