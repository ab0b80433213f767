//! Samplers that disturb the rows of a standardised table, or standardised sequences of any shape.

use std::ops::RangeInclusive;
use std::sync::Arc;

use fseb_data::{Seed, check_finite};
use ndarray::{Array, Ix2, RemoveAxis};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::error::check_positive;
use crate::{Context, Error, Pool, Sampler};

/// The first axis of the data is that of its examples.
fn checked_pool<D: RemoveAxis + 'static>(data: impl Into<Arc<Array<f32, D>>>) -> Result<Pool<Array<f32, D>>, Error> {
    let mut data = data.into();
    check_finite(data.view())?;
    if !data.is_standard_layout() {
        data = data.as_standard_layout().into_owned().into();
    }
    Pool::shared(data)
}

/// The number of values in one example.
fn width<D: RemoveAxis>(data: &Array<f32, D>) -> usize {
    data.shape()[1..].iter().product()
}

/// Examples in which each value comes from the same place in another one: every value looks ordinary, but they do not fit
/// together.
#[derive(Debug, Clone)]
pub struct ShuffledColumns<D: RemoveAxis = Ix2>(Pool<Array<f32, D>>);

impl<D: RemoveAxis + 'static> ShuffledColumns<D> {
    /// Draws from `data`, owned or shared.
    pub fn new(data: impl Into<Arc<Array<f32, D>>>) -> Result<Self, Error> {
        checked_pool(data).map(Self)
    }
}

impl<D: RemoveAxis + 'static> Sampler<Array<f32, D>> for ShuffledColumns<D> {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<Array<f32, D>>, Error> {
        let (data, mut stream) = (self.0.rows(), seed.stream("shuffled columns"));
        let values = data.as_slice().expect("the pool is in the standard layout");
        let (mut shape, width) = (data.raw_dim(), width(data));
        let examples = std::mem::replace(&mut shape[0], count);
        let mut points = Array::zeros(shape);
        for (value, place) in points.iter_mut().zip((0..width).cycle()) {
            *value = values[stream.random_range(0..examples) * width + place];
        }
        Ok(Context::new(points))
    }
}

/// Examples with wide Gaussian noise on every value.
#[derive(Debug, Clone)]
pub struct Noise<D: RemoveAxis = Ix2> {
    pool: Pool<Array<f32, D>>,
    std: f32,
}

impl<D: RemoveAxis + 'static> Noise<D> {
    /// Draws from `data`, owned or shared, with noise of standard deviation `std`.
    pub fn new(data: impl Into<Arc<Array<f32, D>>>, std: f32) -> Result<Self, Error> {
        check_positive("the noise's std", std.into())?;
        Ok(Self { pool: checked_pool(data)?, std })
    }
}

impl<D: RemoveAxis + 'static> Sampler<Array<f32, D>> for Noise<D> {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<Array<f32, D>>, Error> {
        let mut stream = seed.stream("noise");
        let mut rows = self.pool.sample(count, seed)?.into_points();
        rows.mapv_inplace(|value| value + self.std * stream.sample::<f32, _>(StandardNormal));
        Ok(Context::new(rows))
    }
}

/// How far a spike moves a value, as powers of two: log-uniformly between 4 and 32.
const SPIKE_OCTAVES: RangeInclusive<f32> = 2.0..=5.0;

/// Examples with one or a few values moved far up or down, as by a typing mistake or a broken sensor.
#[derive(Debug, Clone)]
pub struct Spikes<D: RemoveAxis = Ix2> {
    pool: Pool<Array<f32, D>>,
    most: usize,
}

impl<D: RemoveAxis + 'static> Spikes<D> {
    /// Draws from `data`, owned or shared, and moves from one to `most` values of each example by 4–32.
    pub fn new(data: impl Into<Arc<Array<f32, D>>>, most: usize) -> Result<Self, Error> {
        check_positive("the number of spiked columns", most as f64)?;
        let pool = checked_pool(data)?;
        Ok(Self { most: most.min(width(pool.rows())), pool })
    }
}

impl<D: RemoveAxis + 'static> Sampler<Array<f32, D>> for Spikes<D> {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<Array<f32, D>>, Error> {
        let mut stream = seed.stream("spikes");
        let mut rows = self.pool.sample(count, seed)?.into_points();
        let width = width(&rows);
        for row in rows.as_slice_mut().expect("a copy of rows is in the standard layout").chunks_mut(width) {
            let spikes = stream.random_range(1..=self.most);
            for place in rand::seq::index::sample(&mut stream, width, spikes) {
                let size = stream.random_range(SPIKE_OCTAVES).exp2();
                row[place] += if stream.random() { size } else { -size };
            }
        }
        Ok(Context::new(rows))
    }
}
